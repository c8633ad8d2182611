from math import e, log

import pytest
import torch

from par3d_training.losses import mask_loss, part_contrastive_loss, preservation_loss


def test_mask_loss_of_an_even_guess():
    logits, targets = torch.tensor([[0.0, 0, 9]]), torch.tensor([[1.0, 0, 0]])
    loss = mask_loss(logits, targets, torch.tensor([[1.0, 1, 0]]))
    assert loss.item() == pytest.approx(log(2) + 1 - (2 * 0.5 + 1) / (1 + 1 + 1))


def test_contrastive_loss_of_two_alike_and_one_apart():
    features = torch.tensor([[2.0, 0], [1, 0], [0, 3], [1, 1]])
    loss = part_contrastive_loss(features, torch.tensor([4, 4, 7, -1]), temperature=0.5)
    assert loss.item() == pytest.approx(-log(e**2 / (e**2 + 1)), rel=1e-5)


def test_preservation_pulls_on_the_decoder_alone():
    decoded = torch.tensor([[1.0, 0], [0, 5]], requires_grad=True)
    encoded = torch.tensor([[0.0, 1], [0, 1]], requires_grad=True)
    loss = preservation_loss(decoded, encoded)
    loss.backward()
    assert loss.item() == pytest.approx(0.5)
    assert encoded.grad is None
    assert decoded.grad[0, 1] < 0
