# `make 3dmit-smoke`: minutes of `3dmit-small`, spent mostly on multiple choice.
extends: 3dmit-small
scenes: 100
stage2:
  steps: 700
  learning_rate: 0.002
  decay_share: 0.5
  tasks: {choice: 88, grounding: 4, conversation: 4, question: 3, caption: 1}
