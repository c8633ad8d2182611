from itertools import product
from math import e, exp, log
from statistics import fmean

import numpy as np
import pytest
import torch

from par3d_training.losses import (
    instance_losses,
    mask_loss,
    part_contrastive_loss,
    preservation_loss,
)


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


def cosine(a, b):
    return float(a @ b / a.norm() / b.norm())


def slow_mask_loss(logits, targets):
    pairs = [(1 / (1 + exp(-x)), t) for x, t in zip(logits.tolist(), targets.tolist(), strict=True)]
    entropy = -sum(log(p if t else 1 - p) for p, t in pairs) / len(pairs)
    return entropy + 1 - (2 * sum(p * t for p, t in pairs) + 1) / (sum(map(sum, pairs)) + 1)


@pytest.mark.parametrize("seed", range(5))
def test_equations_4_and_5_term_by_term(seed):
    torch.manual_seed(seed)
    decoded, encoded, parts = torch.randn(12, 5), torch.randn(12, 5), torch.randint(-1, 4, (12,))
    terms, labelled = [], [i for i in range(12) if parts[i] >= 0]
    for i in labelled:
        likeness = {j: exp(cosine(decoded[i], decoded[j]) / 0.2) for j in labelled if j != i}
        if positives := [each for j, each in likeness.items() if parts[j] == parts[i]]:
            terms.append(-log(sum(positives) / sum(likeness.values())))
    assert part_contrastive_loss(decoded, parts, 0.2).item() == pytest.approx(fmean(terms), 1e-5)
    expected = 1 - fmean(map(cosine, decoded, encoded))
    assert preservation_loss(decoded, encoded).item() == pytest.approx(expected, 1e-5)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("count", [0, 3])
def test_equation_8_against_every_matching(seed, count):
    torch.manual_seed(seed)
    classes, logits, categories = (
        torch.randn(9, 4),
        torch.randn(9, 9),
        torch.randint(1, 4, (count,)),
    )
    masks = torch.arange(count)[:, None] == torch.randperm(9) % 4
    chances = classes.softmax(1).tolist()

    def mask_terms(queries):
        return [slow_mask_loss(logits[query], masks[g]) for g, query in enumerate(queries)]

    def cost(queries):
        right = sum(chances[query][categories[g]] for g, query in enumerate(queries))
        return sum(mask_terms(queries)) - 0.5 * right

    best = min(product(*(mask.nonzero()[:, 0].tolist() for mask in masks)), key=cost)
    wanted = [categories[best.index(query)] if query in best else 0 for query in range(9)]
    entropy = np.average(
        [-log(row[label]) for row, label in zip(chances, wanted, strict=True)],
        weights=[1 if label else 0.1 for label in wanted],
    )
    found = [each.item() for each in instance_losses(classes, logits, categories, masks)]
    assert found == pytest.approx([0.5 * entropy, fmean(mask_terms(best) or [0])], 1e-5)
