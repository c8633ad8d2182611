# With multi-view image tokens: CLIP ViT-L/14's patch features, through LLaVA's own projector.
extends: 3dmit
model:
  three_dmit: {image_width: 1024}
