"""Drafts, batches and the slot cache, against decoding token by token with no cache."""

import copy
from unittest import mock

import pytest
import torch
from transformers import AutoConfig, AutoModelForCausalLM

from par3d_model.network import kv_cache
from par3d_model.network.decoding import MAX_REPLY_TOKENS, GreedyDecoder, unaided
from par3d_model.network.packed_linear import pack_linears
from par3d_model.network.threads import all_threads, one_thread
from par3d_model.replies import FORMS, GROUNDING_TOKENS

COMMANDS = [
    "grasp the mug handle",
    "pick up the mug but do not touch its handle",
    "where is the mug?",
    "grab a giraffe",
    "what colour is the mug?",
]


@pytest.fixture(scope="module")
def perceiver(exact):
    return exact


@pytest.fixture(scope="module")
def scene(exact, sample):
    return exact.observe(sample)


@pytest.fixture(autouse=True)
def without_gradients():
    with torch.inference_mode():
        yield


def plainly(language, scene_tokens, command, informer, limit=MAX_REPLY_TOKENS):
    """The tokens, the least chance, and the state at each token."""
    start = torch.cat([language.embed([language.start_id]), scene_tokens])
    ids, tokens, chances, states = language.command_ids(command), [], [], []
    while language.end_id not in tokens and len(tokens) <= limit:
        prompt = torch.cat([start, language.embed(ids + tokens)])
        read = language.states(prompt[None])[0]
        states.append(read[-1])
        inform, _ = informer([read[len(start) : len(start) + len(ids)]])
        where = torch.tensor([[0], [len(tokens)]], device=start.device)
        chance, token = language.logits(inform(states[-1][None], *where))[0].softmax(0).max(0)
        tokens.append(int(token))
        chances.append(float(chance))
    return tokens[:-1], min(chances), states[1:]


def assert_same(language, generated, expected):
    tokens, chance, states = expected
    first = language.first_grounding_id
    assert generated.confidence == pytest.approx(chance, rel=1e-3)
    words = [token for token in tokens if token < first]
    assert generated.text.replace("[OBJ]", "").replace("[PART]", "") == language.text_of(words)
    grounded = {
        GROUNDING_TOKENS[token - first]: state
        for token, state in zip(tokens, states, strict=True)
        if token >= first
    }
    torch.testing.assert_close(generated.states, grounded, atol=2e-3, rtol=1e-3)


@pytest.fixture(scope="module")
def expected(perceiver, scene):
    network = perceiver.network
    with torch.inference_mode():
        tokens = network.scene_tokens(scene.instances)
        return [
            plainly(network.language, tokens, command, network.informer(scene.instances))
            for command in COMMANDS
        ]


@pytest.mark.parametrize("together", [1, 2, 5])
def test_drafts_and_batches_change_no_reply(perceiver, scene, expected, together):
    for start in range(0, len(COMMANDS), together):
        batch = slice(start, start + together)
        replies = perceiver.network.replies(scene.prefix, scene.instances, COMMANDS[batch])
        for generated, wanted in zip(replies, expected[batch], strict=True):
            assert_same(perceiver.network.language, generated, wanted)


def test_a_padded_cache_that_is_used_again_changes_no_reply(
    perceiver, scene, expected, monkeypatch
):
    """All of the GPU's path but the graph itself."""
    monkeypatch.setattr(kv_cache, "replays", lambda _: True)
    network = perceiver.network
    decoder = GreedyDecoder(network.language, map(str, FORMS))
    for command, wanted in zip(COMMANDS, expected, strict=True):
        (generated,) = decoder.generate(scene.prefix, [command], network.informer(scene.instances))
        assert_same(network.language, generated, wanted)


def test_a_grasp_takes_one_pass(perceiver, scene):
    language = perceiver.network.language
    with mock.patch.object(language, "states", wraps=language.states) as passes:
        (generated,) = perceiver.network.replies(scene.prefix, scene.instances, COMMANDS[:1])
    assert (generated.text, passes.call_count) == ("grasp[OBJ][PART]", 1)


def small_language(perceiver, family, device="cpu"):
    """The bundled tokenizer over a random LLM, whose replies end only at the limit."""
    torch.manual_seed(0)
    language = copy.copy(perceiver.network.language)
    language._modules, language._parameters = {"readout": torch.nn.Identity()}, {}
    language._fused = None
    sizes = {"hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 2}
    heads = {"num_attention_heads": 4, "num_key_value_heads": 2, "head_dim": 8}
    vocabulary = language.first_grounding_id
    config = AutoConfig.for_model(
        family, vocab_size=vocabulary, initializer_range=0.5, **sizes, **heads
    )
    language.llm = AutoModelForCausalLM.from_config(config)
    language.token_inputs, language.token_outputs = map(torch.nn.Parameter, torch.randn(2, 2, 32))
    return language.to(device).eval()


GPU = pytest.param(
    "llama", "cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
)


@pytest.mark.parametrize(
    ("family", "device"), [("llama", "cpu"), ("qwen3", "cpu"), ("gpt2", "cpu"), GPU]
)
def test_right_and_wrong_drafts_serve_other_llms(perceiver, family, device, caplog):
    language = small_language(perceiver, family, device)
    scene_tokens, limit = torch.randn(5, 32, device=device), 9
    decoder, prefix = GreedyDecoder(language, map(str, FORMS)), language.read_scene(scene_tokens)
    for command in COMMANDS[:2]:
        wanted = plainly(language, scene_tokens, command, unaided, limit)
        right = tuple(wanted[0])
        decoder.forms = [(*right[:2], *range(7, 14)), (5, *right[1:4]), (*right, 3, 3, 3)]
        (generated,) = decoder.generate(prefix, [command], unaided, limit)
        assert_same(language, generated, wanted)
    assert "CUDA graph" not in caplog.text


@pytest.mark.parametrize("family", ["llama", "qwen3"])
def test_a_sped_up_llm_gives_transformers_own_states(perceiver, family):
    language, scene_tokens = small_language(perceiver, family), torch.randn(5, 32)
    wanted = plainly(language, scene_tokens, COMMANDS[0], unaided, 9)
    language.speed_up()
    assert bool(language._fused) == (family == "llama" and language.is_packed)
    decoder, prefix = GreedyDecoder(language, map(str, FORMS)), language.read_scene(scene_tokens)
    assert_same(language, decoder.generate(prefix, COMMANDS[:1], unaided, 9)[0], wanted)


def test_threads_come_back_after_an_error():
    before = torch.get_num_threads()
    with pytest.raises(ZeroDivisionError), one_thread(), one_thread():
        with all_threads():
            assert torch.get_num_threads() == before
        _ = 1 / (torch.get_num_threads() - 1)
    assert torch.get_num_threads() == before


@pytest.mark.parametrize("rows", [0, 1, 13, 700])
def test_packed_layers_multiply_as_plain_ones_do(rows):
    torch.manual_seed(rows)
    layers = torch.nn.Sequential(torch.nn.Linear(70, 130), torch.nn.Linear(130, 9, bias=False))
    inputs, names = torch.randn(2, 70, rows).mT, layers.state_dict().keys()
    plain = layers(inputs)
    pack_linears(layers)
    torch.testing.assert_close(layers(inputs), plain)
    assert layers.state_dict().keys() == names
