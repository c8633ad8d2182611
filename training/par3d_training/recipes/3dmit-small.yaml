# 3DMIT for two CPU cores, over the bundled model's frozen encoder: train it with `--init bundled`.
extends: mini
model:
  language: {readout_gain: 1, lora_rank: 32, lora_alpha: 32, max_reply_tokens: 48, reader_width: null}
  three_dmit:
    scene_groups: 4
    width: 256
    dropout: 0.1
    from_viewpoint: true
    labels_objects: true
    writes_boxes: false

scenes: 400
stage2: {steps: 6000, scenes_per_step: 2, tokens_per_scene: 300, learning_rate: 0.001, gradient_clip: 1}
