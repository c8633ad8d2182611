import pytest

from par3d_model import ModelError, Perceiver
from par3d_model.model_folder import BUNDLED, read_weights, set_weights
from par3d_model.network.par3d import Par3d
from par3d_model.network.vision import Vision
from par3d_training.evaluation.predictions import mask_iou
from par3d_training.growth import grown

COMMANDS = [
    "find the mug handle",
    "show me the leftmost mug",
    "find the hammer",
    "how many mugs are there?",
    "what colour is the mug?",
    "what colour is the handle of the mug?",
    "which object has a handle?",
]


def with_words(config, **words):
    return config.model_copy(update={"vocabulary": config.vocabulary.model_copy(update=words)})


def test_a_grown_model_answers_as_before(perceiver, scene, sample):
    config = perceiver.network.config
    known = config.vocabulary
    objects, parts = (*known.objects, "watering can", "torch"), (*known.parts, "rose")
    network = Par3d(with_words(config, objects=objects, parts=parts))
    weights = grown(read_weights(BUNDLED), known, network)
    set_weights(network, weights, BUNDLED)
    assert weights.keys() == network.own_weights().keys()

    network.language.merge_adapter()
    larger = Perceiver(network.eval().requires_grad_(False), perceiver.gripper)
    results = larger.ask_all(larger.observe(sample), COMMANDS)
    assert results[0].part_mask.any()
    for before, after in zip(perceiver.ask_all(scene, COMMANDS), results, strict=True):
        assert (after.status, after.text) == (before.status, before.text)
        assert mask_iou(after.object_mask, before.object_mask) > 0.97
        assert mask_iou(after.part_mask, before.part_mask) > 0.97


def test_no_name_is_dropped_silently(perceiver):
    config = perceiver.network.config
    network = Vision(with_words(config, objects=config.vocabulary.objects[:-1]))
    with pytest.raises(ModelError, match=config.vocabulary.objects[-1]):
        grown({}, config.vocabulary, network)
