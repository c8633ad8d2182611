# 3DMIT as published, over precomputed features. Where the paper is silent, the values are those
# of its release: docs/3dmit-scannet.md lists the departures.
extends: paper
pretrained_encoder: null
model:
  language:
    base: llava-hf/llava-1.5-7b-hf  # or a folder with Vicuna-7B in safetensors
    lora_rank: 32
    lora_alpha: 32
    lora_dropout: 0.1
    lora_targets: [q_proj, k_proj, v_proj, o_proj]
    max_reply_tokens: 192
    preamble: ""
  three_dmit:
    precomputed: {scene: 1024, objects: 512}  # EPCL and ULIP-2
    labels_objects: false
    marks_neighbours: false
    writes_boxes: true
    scene_lead_in: " USER: The whole scene:"
    image_lead_in: " Views of the scene:"
    object_lead_in: " Its objects, in order from obj00:"
    system_messages:
      conversation: You are shown a 3D scan of a room and its objects. Talk with the user about them.
      question: You are shown a 3D scan of a room and its objects. Answer in a word or a phrase.
      choice: You are shown a 3D scan of a room and its objects. Give the right option and its letter.
      caption: You are shown a 3D scan of a room and its objects. Say what is there, and where.
      grounding: >-
        You are shown a 3D scan of a room and its objects. Give the id of the object that the user
        describes, and its box in metres: the centre's x, y and z, then the size along each axis.

stage2:
  epochs: 2
  batches: 256
  scenes_per_step: 1
  learning_rate: 0.0005
  decay: linear
  warmup_share: 0.1
  betas: [0.9, 0.95]
  weight_decay: 0.001
  mix: {scanrefer: 1}
