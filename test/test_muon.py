import copy

import torch

from par3d_training.muon import Muon

SHAPES = [(16, 48), (48, 16), (16, 48), (24, 24), (48, 16)]


def steps(optimizer, seeds):
    """The last matrix has a gradient at every other step only."""
    matrices = optimizer.param_groups[0]["params"]
    for seed in seeds:
        torch.manual_seed(seed)
        for number, matrix in enumerate(matrices):
            matrix.grad = 10.0**-number * torch.randn_like(matrix)
        if seed % 2:
            matrices[-1].grad = None
        optimizer.step()
    return matrices


def test_it_carries_on_from_pytorchs_state_as_pytorch_does():
    theirs = torch.optim.Muon(
        [torch.ones(shape) for shape in SHAPES],
        lr=0.01,
        weight_decay=0.3,
        ns_steps=4,
        adjust_lr_fn="match_rms_adamw",
    )
    start = copy.deepcopy(steps(theirs, [1]))
    ours = Muon(copy.deepcopy(start), weight_decay=0.3)
    ours.load_state_dict(copy.deepcopy(theirs.state_dict()))
    ends = steps(ours, range(2, 6)), steps(theirs, range(2, 6))
    for before, found, expected in zip(start, *ends, strict=True):
        assert (found - expected).norm() < 0.02 * (expected - before).norm()
