# 3DMIT that runs on a raw cloud: train it with the `--init` of a `paper` model, whose encoder and
# stage 1 decoder give the features and the objects.
extends: 3dmit
pretrained_encoder: Pointcept/Utonia
model:
  three_dmit: {precomputed: null}
