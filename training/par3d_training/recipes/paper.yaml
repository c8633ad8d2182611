# PAR3D as published, for four A100s of 40 GB. Where the paper is silent, the values are
# 3D-LLaVA's or OneFormer3D's: docs/paper.md lists them. Utonia is for non-commercial use only.
pretrained_encoder: Pointcept/Utonia
model:
  draws_masks: true
  encoder:  # Utonia's as published; the config in the checkpoint takes its place
    in_channels: 9
    enc_channels: [54, 108, 216, 432, 576]
    enc_depths: [3, 3, 3, 12, 3]
    enc_num_head: [3, 6, 12, 24, 32]
    enc_patch_size: [1024, 1024, 1024, 1024, 1024]
    rope_base: 10
    mask_token: true
  voxels: {size: 0.02, budget: 400000, coordinate_scale: 0.5, inputs: utonia}
  decoder: {width: 256, layers: 3, heads: 8, masks: superpoint, max_superpoints: 5000}
  language:
    base: llava-hf/llava-1.5-7b-hf
    lora_rank: 32
    lora_alpha: 64
    lora_dropout: 0.05
    scene_tokens: 100
    max_reply_tokens: 64
    preamble: >-
      A chat between a curious user and an artificial intelligence assistant. The assistant gives
      helpful, detailed, and polite answers to the user's questions. USER:
    cue: " ASSISTANT:"

stage1:
  epochs: 256
  batches: 8
  learning_rate: 0.0003
  decay: polynomial
  warmup_steps: 0
  betas: [0.9, 0.999]
  weight_decay: 0.05
  gradient_clip: 10
  contrastive_weight: 0.1
  preservation_weight: 0.5
  temperature: 0.1
  checks: 16
stage2:
  epochs: 2
  batches: 32
  scenes_per_step: 2
  learning_rate: 0.0002
  decay: cosine
  warmup_share: 0.03
  betas: [0.9, 0.999]
  weight_decay: 0
  mask_weight: 0.1
  checkpointing: true
  save_seconds: 600
