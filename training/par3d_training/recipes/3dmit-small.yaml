# 3DMIT for a CPU, over the bundled model's frozen encoder: train it with `--init bundled`.
# docs/3dmit.md gives the reasons for its departures from the paper.
extends: mini
model:
  language: {layers: 5, readout_gain: 0.3, lora_rank: 32, lora_alpha: 64, max_reply_tokens: 48, reader_width: null}
  three_dmit:
    scene_groups: 4
    width: 256
    dropout: 0.1
    from_viewpoint: true
    labels_objects: true
    marks_neighbours: true
    object_gain: 60
    writes_boxes: false

scenes: 300
stage2:
  steps: 5400
  tokens_per_scene: 272
  learning_rate: 0.0015
  warmup_steps: 20
  decay_share: 0.85
  gradient_clip: 1
  guide_weight: 2
  sampled_tokens: 3000
