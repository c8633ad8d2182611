# Table 3, row 1, "3D-LLaVA".
extends: ablation-2-scenepart
stage2: {mix: {scenepart: 0}}
