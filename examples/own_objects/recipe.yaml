# Fine-tunes `mini` on its own scenes, with a library's objects among them. The rates are a quarter
# of its own, to keep what it knows.
extends: mini
scenes: 200
stage0: {steps: 6000, learning_rate: 0.0005}
inspector: {steps: 6000, layouts: 4000, learning_rate: 0.0005}
stage1: {steps: 1000, layouts: 600, learning_rate: 0.00025}
stage2: {steps: 1500, learning_rate: 0.0002}
