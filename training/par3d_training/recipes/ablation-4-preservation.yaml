# Table 3, row 4, "+ Representation-Preserving Loss".
extends: ablation-5-contrastive
stage1: {contrastive_weight: 0}
