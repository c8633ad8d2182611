"""What instruction tuning learns, and how its LLM is made to fit in memory."""

from __future__ import annotations

from torch import Tensor, nn
from torch.distributed.device_mesh import init_device_mesh
from torch.nn import functional
from transformers.modeling_layers import GradientCheckpointingLayer

from par3d_model.network.devices import fast_precision
from par3d_model.network.language import LanguageModel
from par3d_model.network.scene_llm import SceneLlm
from par3d_training import processes
from par3d_training.recipe import Stage2

TUNED = ("language", "projector", "reasoning", "grounding", "labels", "neighbours")


def ready_for_tuning(network: SceneLlm, stage: Stage2) -> dict[str, nn.Parameter]:
    """Freeze the visual backbone, and give the parameters that learn."""
    for name, module in network.named_children():
        if name not in TUNED:
            module.requires_grad_(False)
    llm = network.language.train().llm
    if network.device.type == "cpu":  # the fused kernel's backward pass is slow there
        llm.set_attn_implementation("eager")
    if stage.checkpointing:
        llm.gradient_checkpointing_enable({"use_reentrant": False})
    if stage.fsdp and processes.count() > 1:
        _shard(llm.get_decoder(), network.device.type)
    return {name: each for name, each in network.named_parameters() if each.requires_grad}


def reply_logits(language: LanguageModel, states: Tensor) -> Tensor:
    """In a few fixed row counts, since a CPU compiles a kernel for each."""
    with fast_precision(states.device):
        return language.logits(functional.pad(states, (0, 0, 0, -len(states) % 16)))[: len(states)]


def _shard(decoder: nn.Module, device_type: str) -> None:
    """Only the layers' frozen weights, which are nearly all of the memory. What learns stays whole
    in every process, so checkpoints are the same with and without sharding."""
    from torch.distributed.fsdp import fully_shard  # slow to import

    layers = [each for each in decoder.modules() if isinstance(each, GradientCheckpointingLayer)]
    frozen = {each for layer in layers for each in layer.parameters() if not each.requires_grad}
    whole = set(decoder.parameters()) - frozen
    mesh = init_device_mesh(device_type, (processes.count(),))
    for module in (*layers, decoder):
        fully_shard(module, mesh=mesh, ignored_params=whole)
