# Table 3, row 2, "+ ScenePart Data". A small encoder, which stage 1 trains from scratch, stands in
# for 3D-LLaVA's sparse U-Net.
extends: ablation-3-encoder
pretrained_encoder: null
model:
  encoder:
    enc_channels: [36, 72, 108, 144, 180]
    enc_depths: [2, 2, 2, 2, 2]
    enc_num_head: [2, 4, 6, 8, 10]
    mask_token: false
