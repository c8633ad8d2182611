# Table 3, row 5, "+ Part-Aware Contrastive Loss": the paper's model with one grounding token.
extends: paper
model: {hierarchical: false}
