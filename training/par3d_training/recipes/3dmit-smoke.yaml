# `make 3dmit-smoke`: minutes of `3dmit-small`, spent mostly on multiple choice.
extends: 3dmit-small
scenes: 50
stage2:
  steps: 400
  decay_share: 0.75
  renames: false  # it pays only in a long run
  tasks: {choice: 92, grounding: 3, conversation: 3, question: 1, caption: 1}
