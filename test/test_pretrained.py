"""Pretrained encoders and LLMs, recipes, and the model at its full size."""

from fractions import Fraction

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import (
    AutoModelForCausalLM,
    GPT2Config,
    LlamaConfig,
    LlavaForConditionalGeneration,
    Qwen2Config,
)

from par3d_model import ConfigError, ModelError
from par3d_model.config import LanguageConfig
from par3d_model.geometry.encoder_input import encoder_input
from par3d_model.geometry.voxels import voxelize
from par3d_model.network import language
from par3d_model.network.backbone import Backbone
from par3d_model.network.base_llm import llava_projector
from par3d_model.network.language import LanguageModel
from par3d_model.network.par3d import Par3d
from par3d_model.replies import parse_reply
from par3d_training import pretrained
from par3d_training.pretrained import read_encoder
from par3d_training.recipe import BUNDLED_RECIPES, read_recipe
from tiny_pretrained import tokenizer, write_encoder, write_llava


@pytest.fixture(scope="module")
def llava(tmp_path_factory):
    return write_llava(tmp_path_factory.mktemp("llava"))


@pytest.mark.parametrize(
    ("recipe", "rope_base", "scale"), [("paper", 10, 0.5), ("paper", None, 1), ("robot", 10, 2)]
)
def test_an_encoder_brings_its_own_config_and_scale(tmp_path, recipe, rope_base, scale):
    encoder = read_encoder(write_encoder(tmp_path / "a.pth", rope_base=rope_base))
    model = encoder.within(read_recipe(recipe).model)
    assert (model.encoder.enc_channels, model.encoder.rope_base) == (
        (12, 12, 12, 24, 24),
        rope_base,
    )
    assert (model.voxels.inputs, model.voxels.coordinate_scale) == ("utonia", scale)
    expected = Backbone(model).encoder.state_dict(prefix="backbone.encoder.")
    assert encoder.weights.keys() == expected.keys()


@pytest.mark.parametrize(
    ("name", "repository", "file"),
    [
        ("Pointcept/Utonia", "Pointcept/Utonia", "utonia.pth"),
        ("Pointcept/Concerto/concerto_base.pth", "Pointcept/Concerto", "concerto_base.pth"),
    ],
)
def test_a_hub_id_names_one_file(tmp_path, monkeypatch, name, repository, file):
    write_encoder(tmp_path / file)
    hub = {(repository, file): tmp_path}
    monkeypatch.setattr(pretrained, "local_folder", lambda at, _, files, needed: hub[at, files[0]])
    assert read_encoder(name).path == tmp_path / file


def test_an_encoder_that_cannot_be_used_is_refused(tmp_path):
    torch.save({"config": {"scale": Fraction(1, 2)}, "state_dict": {}}, tmp_path / "object.pth")
    for name, message in (
        (tmp_path / "object.pth", "plain tensors and values"),
        (tmp_path / "absent.pth", "no encoder at"),
        (write_encoder(tmp_path / "post.pth", pre_norm=False), "pre_norm: False"),
    ):
        with pytest.raises(ModelError, match=message):
            read_encoder(str(name))


@torch.no_grad()
def test_llavas_language_model_and_projector_are_its_own(llava):
    config, whole = LanguageConfig(base=llava), LlavaForConditionalGeneration.from_pretrained(llava)
    ours = LanguageModel(config, torch.float32)
    ids = [ours.start_id, *ours.command_ids("find the mug")]
    logits = ours.logits(ours.states(ours.embed(ids)[None]))[..., : ours.first_grounding_id]
    torch.testing.assert_close(logits, whole(torch.tensor([ids])).logits)
    expected = whole.model.multi_modal_projector.state_dict()
    torch.testing.assert_close(llava_projector(config), dict(expected))


def test_llamas_tokenizer_keeps_the_grammar(llava):
    ours = LanguageModel(LanguageConfig(base=llava), torch.float32)
    first, second = (ours.text_of(ours.text_ids(each)) for each in ("grasp", " avoiding"))
    assert parse_reply(f"{first}[OBJ]{second}[PART]").avoids_part


@pytest.mark.filterwarnings("ignore:fan_in_fan_out")
@pytest.mark.parametrize("kind", [GPT2Config, Qwen2Config])
@torch.no_grad()
def test_other_causal_lms_serve_too(tmp_path, kind):
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    sizes |= {"num_key_value_heads": 2, "intermediate_size": 16, "vocab_size": 128}
    llm = AutoModelForCausalLM.from_config(kind(**sizes, bos_token_id=None, eos_token_id=2)).eval()
    llm.save_pretrained(tmp_path)
    tokenizer().save_pretrained(tmp_path)
    ours = LanguageModel(LanguageConfig(base=str(tmp_path)), torch.float32).eval()
    ids = [ours.start_id, 7, 8, 9]
    logits = ours.logits(ours.states(ours.embed(ids)[None]))[..., :128]
    torch.testing.assert_close(logits, llm(torch.tensor([ids])).logits)
    assert llava_projector(LanguageConfig(base=str(tmp_path))) == {}


def test_an_llm_that_lacks_weights_is_refused(tmp_path):
    file = tmp_path / "model.safetensors"
    config = LanguageConfig(base=write_llava(tmp_path))
    save_file({name: each for name, each in load_file(file).items() if "up_" not in name}, file)
    with pytest.raises(ModelError, match=r"lacks .*up_proj"):
        LanguageModel(config, torch.float32)


def test_the_full_model_has_the_expected_sizes(monkeypatch):
    def llava_7b(*_):  # Llama's defaults are the 7B model's
        return AutoModelForCausalLM.from_config(LlamaConfig(vocab_size=32064)), tokenizer()

    monkeypatch.setattr(language, "load_base_llm", llava_7b)
    with torch.device("meta"):
        sizes = {
            name: each.numel()
            for name, each in Par3d(read_recipe("paper").model).named_parameters()
        }

    def count(word):
        return sum(size for name, size in sizes.items() if word in name)

    assert count("backbone.") == 137_253_744
    assert count(".llm.") - count(".lora_") == 6_738_415_616 + 2 * 64 * 4096
    assert count(".lora_") == 32 * 32 * (4 * 2 * 4096 + 3 * (4096 + 11008))
    assert count("projector.") == 257 * 1024 + 1025 * 4096 + 4097 * 4096
    assert count("grounding.") == 4097 * 1024 + 1025 * 256


@torch.no_grad()
def test_the_full_encoder_reads_a_cloud(sample):
    config = read_recipe("paper").model
    voxels = voxelize(sample.xyz, config.voxels.size, 1500)
    inputs = encoder_input(voxels, sample.rgb, np.zeros(3), config)
    features = Backbone(config).eval()(inputs.features, inputs.levels)
    assert features.shape == (len(voxels), 1386)
    assert features.isfinite().all()
    assert (features[:, :54].std(0) > 0).all()


def test_each_row_of_table_3_adds_one_thing():
    names = [*sorted(file.stem for file in BUNDLED_RECIPES.glob("ablation-*")), "paper"]
    rows = [
        [
            bool(each.stage2.mix.scenepart),
            bool(each.pretrained_encoder),
            bool(each.stage1.preservation_weight),
            bool(each.stage1.contrastive_weight),
            each.model.hierarchical,
        ]
        for each in map(read_recipe, names)
    ]
    assert rows == np.tri(6, 5, -1, bool).tolist()


def test_a_misspelt_recipe_lists_the_bundled_ones():
    with pytest.raises(ConfigError, match=r"no recipe 'papr'.*mini, paper"):
        read_recipe("papr")


def test_a_recipe_extends_one_beside_it_but_not_itself(tmp_path):
    (tmp_path / "a.yaml").write_text("extends: paper\nstage2: {epochs: 1}")
    (tmp_path / "b.yaml").write_text("extends: a.yaml\nstage2: {batches: 4}")
    stage = read_recipe(str(tmp_path / "b.yaml")).stage2.over(4000)
    assert (stage.steps, stage.warmup_steps, stage.learning_rate) == (1000, 30, 2e-4)
    (tmp_path / "a.yaml").write_text("extends: b.yaml")
    with pytest.raises(ConfigError, match="extends itself"):
        read_recipe(str(tmp_path / "b.yaml"))
