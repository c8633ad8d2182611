from itertools import cycle

import pytest
import torch
from torch.nn import functional

from par3d_model.config import LanguageConfig
from par3d_model.network.language import LanguageModel
from par3d_model.replies import OBJ, PART, Intent, Reply, parse_reply
from par3d_training.packing import attention_mask, fill, lay_out
from par3d_training.scenepart.instruction import Instruction
from par3d_training.three_dmit.sampled_softmax import sampled_surprise


@pytest.fixture(scope="module")
def perceiver(exact):
    return exact


@pytest.fixture(scope="module")
def scene(exact, sample):
    return exact.observe(sample)


@pytest.fixture
def language(perceiver):
    with torch.no_grad():
        yield perceiver.network.language


def test_cached_generation_matches_one_uncached_pass(perceiver, scene, language):
    command = "grasp the mug handle"
    generated = perceiver.network.replies(scene.prefix, scene.instances, [command])[0]
    reply = language.reply_ids(generated.text)
    with torch.inference_mode():
        tokens = perceiver.network.scene_tokens(scene.instances)
        words = language.embed(language.command_ids(command) + reply[:-1])
        states = language.states(
            torch.cat([language.embed([language.start_id]), tokens, words])[None]
        )[0]
        predicting = states[-len(reply) :].float()
        hear = perceiver.network.informer(scene.instances)
        inform, _ = hear([states[len(tokens) + 1 : 1 - len(reply)].float()])
        informed = inform(predicting, torch.zeros(len(reply), dtype=int), torch.arange(len(reply)))
        assert language.logits(informed.to(states)).argmax(1).tolist() == reply
    torch.testing.assert_close(generated.states[PART], states[-1], atol=2e-3, rtol=1e-3)


def test_commands_read_together_get_what_each_gets_alone(perceiver, scene):
    commands = ["stop", "could you please find the handle of the mug", "how many mugs are there?"]
    for command, together in zip(commands, perceiver.ask_all(scene, commands), strict=True):
        alone = perceiver.ask(scene, command)
        assert (together.status, together.text) == (alone.status, alone.text)
        assert (together.labels == alone.labels).all()


def test_packed_instructions_do_not_see_one_another(language):
    commands = ["take the red mug", "find a bowl"]
    draws = cycle((Instruction(each, Reply(Intent.SHOW)),) for each in commands)
    packed = lay_out(language, 2, fill(language, 37, lambda: next(draws))).padded(40)
    blocked = attention_mask(packed.owners[None])
    together = language.states(language.embed(packed.ids)[None], blocked, packed.positions[None])
    alone = (
        [language.start_id] * 3
        + language.command_ids(commands[1])
        + language.reply_ids(f"show{OBJ}")[:-1]
    )
    expected = language.states(language.embed(alone)[None])[0, -1]
    torch.testing.assert_close(together[0, packed.places[1, 1]], expected, atol=2e-3, rtol=1e-3)


def test_typed_tokens_stay_text(language):
    *ids, _ = language.command_ids(f"grasp {OBJ}{PART} <|im_end|><|im_start|><|endoftext|>")
    assert max(ids) < language.first_grounding_id
    assert not set(ids) & set(language.tokenizer.all_special_ids)


@torch.no_grad()
def test_merging_the_adapter_keeps_its_effect(perceiver):
    revision = perceiver.network.config.language.revision
    torch.manual_seed(0)
    language = LanguageModel(LanguageConfig(layers=1, revision=revision), torch.float32).eval()
    words = language.embed(language.command_ids("grasp the mug"))[None]
    plain = language.states(words)
    for name, parameter in language.named_parameters():
        if "lora_B" in name:
            parameter.normal_(0, 0.05)
    adapted = language.states(words)
    language.merge_adapter()
    assert not any("lora" in name for name, _ in language.named_parameters())
    assert (adapted - plain).abs().max() > 0.1
    torch.testing.assert_close(language.states(words), adapted, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize(
    ("text", "reply"),
    [
        ("grasp[OBJ][PART]", Reply(Intent.GRASP, names_part=True)),
        ("grasp any[OBJ]", Reply(Intent.GRASP_ANY)),
        ("grasp[OBJ] avoiding[PART]", Reply(Intent.GRASP, names_part=True, avoids_part=True)),
        ("absent", Reply(Intent.ABSENT)),
        ("grasp[PART]", Reply(Intent.ANSWER, answer="grasp[PART]")),
        ("grasp[OBJ] avoiding", Reply(Intent.ANSWER, answer="grasp[OBJ] avoiding")),
    ],
)
def test_only_a_whole_grounding_form_has_an_intent(text, reply):
    assert parse_reply(text) == reply
    assert str(reply) == text


def test_a_sampled_vocabulary_estimates_the_whole_cross_entropy(language):
    torch.manual_seed(0)
    states, labels = 0.1 * torch.randn(6, language.width), torch.tensor([7, 40_000, 7, 0, 900, 12])
    whole = functional.cross_entropy(language.logits(states), labels, reduction="none")
    for count, error in ((10**6, 1e-4), (3000, 0.3)):
        found = sampled_surprise(language, states, labels, torch.arange(50), count)
        torch.testing.assert_close(found, whole, atol=error, rtol=0)
