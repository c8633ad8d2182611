"""The two-layer perceptrons that the heads share."""

from collections import OrderedDict

from torch import nn


def mlp(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.GELU(), nn.Linear(hidden, outputs))


def llava_layers(inputs: int, llm_width: int) -> nn.Sequential:
    """Named so that the weights of LLaVA's projector load by key."""
    names = ("linear_1", "act", "linear_2")
    return nn.Sequential(OrderedDict(zip(names, mlp(inputs, llm_width, llm_width), strict=True)))
