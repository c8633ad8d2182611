# The paper's encoder and LLM, with the bundled model's two grids, voxel masks and grasp commands,
# for a robot with a large GPU. Stage 0 trains only the neck. Utonia is for non-commercial use only.
extends: mini
pretrained_encoder: Pointcept/Utonia
model:
  neck_channels: [128, 128, 192, 256]
  decoder: {width: 256, heads: 8}
  language:
    base: llava-hf/llava-1.5-7b-hf
    revision: null
    layers: null
    lora_rank: 32
    lora_alpha: 64

scenes: 8000
stage0: {steps: 40000, batches: 4, voxels_per_step: 60000, reuse: 4, learning_rate: 0.001}
stage1: {steps: 20000, batches: 4, layouts: 20000}
stage2: {steps: 10000, batches: 8, scenes_per_step: 2, tokens_per_scene: 512, optimizer: adamw, learning_rate: 0.0002, checkpointing: true, save_seconds: 600}
