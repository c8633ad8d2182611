# The bundled model's network, with about half a day's schedule for two CPU cores. The bundled
# weights had far less: see their card. The vocabulary is the generator's.
model:
  encoder:
    in_channels: 24
    enc_channels: [16, 48, 72, 96, 96]
    enc_depths: [1, 1, 3, 4, 4]
    enc_num_head: [0, 0, 3, 4, 4]
    enc_patch_size: [128, 128, 128, 128, 128]
    mlp_ratio: 3
    rope_base: 10
  neck_channels: [64, 48, 64, 96]
  part_instances: true
  weighs_rivals: true
  voxels: {size: 0.005, coarse_size: 0.02, budget: 200000}
  decoder: {refines_classes: true}
  inspector: {width: 128, layers: 4, heads: 4}
  language:
    base: HuggingFaceTB/SmolLM2-135M-Instruct
    revision: 12fd25f77366fa6b3b4b768ec3050bf629380bac
    layers: 8
    scene_tokens: 64
    reader_width: 128

scenes: 600
stage0: {steps: 80000, voxels_per_step: 9000, optimizer: muon, learning_rate: 0.002, weight_decay: 0.03, decay_share: 0.6}
inspector: {steps: 100000, layouts: 20000, optimizer: muon, learning_rate: 0.002, decay_share: 0.7}
stage1: {steps: 7500, optimizer: muon, learning_rate: 0.001, decay_share: 0.7}
stage2: {steps: 10000, scenes_per_step: 2, tokens_per_scene: 320, optimizer: muon, learning_rate: 0.0008, weight_decay: 0.02, gradient_clip: 5, decay_share: 0.7}
