# Table 3, row 3, "+ Pretrained 3D Encoder".
extends: ablation-4-preservation
stage1: {preservation_weight: 0}
