"""opwright.quantize and torchao's models: in eager, compiled, exported and stored."""

import copy
import io

import pytest
import torch
import transformers
from torch import nn
from torch.testing import assert_close

import opwright
from opwright.export.errors import ExportError
from opwright.quantization.layers import Quantized
from tests.compile.against_eager import EXACT, compiled, compiled_once
from tests.compile.exported import make

# Of a rounded normal weight, over its deviation: a step of 2.3 / 127 or 2.3 / 8, over sqrt(12).
NOISE = {"int8": 0.006, "int4": 0.09}
SMALL = {"hidden_size": 64, "num_hidden_layers": 1, "num_attention_heads": 2, "vocab_size": 99}
GATED = {**SMALL, "intermediate_size": 80, "num_key_value_heads": 1, "tie_word_embeddings": True}
LANGUAGE_MODELS = {
    "llama": lambda: transformers.LlamaForCausalLM(transformers.LlamaConfig(**GATED)),
    "gemma": lambda: transformers.GemmaForCausalLM(transformers.GemmaConfig(**GATED, head_dim=32)),
    "gpt2": lambda: transformers.GPT2LMHeadModel(transformers.GPT2Config(**SMALL)),
}
both = pytest.mark.parametrize("dtype", NOISE)


@pytest.fixture(autouse=True)
def inference():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


class Net(nn.Module):
    """A tied embedding, two layers on one input, and a width that is no multiple of 32."""

    def __init__(self):
        super().__init__()
        self.words, self.lm_head = nn.Embedding(50, 64), nn.Linear(64, 50, bias=False)
        self.lm_head.weight = self.words.weight
        self.gate, self.up, self.down = nn.Linear(64, 75), nn.Linear(64, 75), nn.Linear(75, 64)

    def forward(self, tokens):
        x = self.words(tokens)
        return self.lm_head(self.down(self.gate(x).relu() * self.up(x)))


def tokens(*shape):
    return torch.randint(50, shape)


def error(found, wanted):
    return float((found.float() - wanted.float()).norm() / wanted.float().norm())


def stored_bytes(model):
    return sum({x.data_ptr(): x.nbytes for x in model.state_dict().values()}.values())


def bits(model):
    return {name: m.bits for name, m in model.named_modules() if isinstance(m, Quantized)}


@both
@pytest.mark.parametrize("size", [1e-12, 1, 1e12])
@pytest.mark.parametrize("width", [1, 75, 256])
def test_weights_are_as_close_as_their_bits_allow(dtype, size, width):
    layer, x = nn.Linear(width, 300, bias=False), torch.randn(2, 5, width)
    layer.weight.normal_(std=size)[3] = 0
    weight = layer.weight.clone()
    assert opwright.quantize(layer, dtype) is layer
    assert error(layer.weight / size, weight / size) < NOISE[dtype]
    assert not layer.weight[3].any()
    assert error(layer(x) / size, x @ layer.weight.T / size) < NOISE["int8"]


@both
def test_an_embedding_gives_the_rows_of_its_weight(dtype):
    table, ids = opwright.quantize(nn.Embedding(50, 75).bfloat16(), dtype), tokens(3, 4)
    assert table(ids).dtype == torch.bfloat16
    assert_close(table(ids), table.weight[ids], **EXACT)
    assert table.float()(ids).dtype == torch.float32
    with pytest.raises(IndexError):
        table(torch.tensor([50]))


@pytest.mark.parametrize("name", LANGUAGE_MODELS)
def test_a_language_model_keeps_one_tied_weight_and_its_logits(name):
    model, ids = LANGUAGE_MODELS[name]().eval(), tokens(2, 9)
    wanted, before = model(ids).logits, stored_bytes(model)
    opwright.quantize(model, "int8")
    assert model.lm_head.qweight is model.get_input_embeddings().qweight
    assert all(weight.ndim == 1 for weight in model.parameters())
    assert stored_bytes(model) < 0.3 * before
    assert error(model(ids).logits, wanted) < 4 * NOISE["int8"]
    assert model.generate(ids, max_new_tokens=2, min_new_tokens=2).shape == (2, 11)
    torch.save(model, file := io.BytesIO())
    for twin in (copy.deepcopy(model), torch.load(io.BytesIO(file.getvalue()), weights_only=False)):
        assert_close(twin(ids).logits, model(ids).logits, **EXACT)


def test_the_head_keeps_8_bits_unless_overridden():
    usual = {"words": 8, "lm_head": 8, "gate": 4, "up": 4, "down": 4}
    assert bits(opwright.quantize(Net(), "int4")) == usual
    overrides = {"lm_head": "int4", "d*": "int8", "up": None}
    chosen = {"words": 4, "lm_head": 4, "gate": 4, "down": 8}
    assert bits(opwright.quantize(Net(), "int4", overrides=overrides)) == chosen


def test_torchs_encoder_and_a_weight_shared_with_another_kind_of_module_still_work():
    layer = nn.TransformerEncoderLayer(64, 2, 96, batch_first=True)
    model, x = nn.TransformerEncoder(layer, 1).eval(), torch.randn(2, 5, 64)
    wanted = model(x)
    model.bag = nn.EmbeddingBag(64, 96)
    model.bag.weight = model.layers[0].linear2.weight
    assert bits(opwright.quantize(model, "int8")) == {"layers.0.linear1": 8}
    assert 0 < error(model(x), wanted) < NOISE["int8"]


@both
def test_a_state_dict_loads_into_a_quantised_model_even_an_empty_one(dtype):
    model, ids = Net(), tokens(7)
    model.up.weight.mul_(1e-9)  # its scales are float32
    torch.save(opwright.quantize(model, dtype).state_dict(), file := io.BytesIO())
    for device in ("cpu", "meta"):
        with torch.device(device):
            other = opwright.quantize(Net(), dtype)
        other.load_state_dict(torch.load(io.BytesIO(file.getvalue())), assign=device == "meta")
        assert_close(other.state_dict(), model.state_dict(), **EXACT)
        assert_close(other(ids), model(ids), **EXACT)
        assert stored_bytes(other) == stored_bytes(model)


def test_bad_input_is_named_and_changes_nothing():
    model = Net()
    model.down.weight[1, 2] = torch.nan
    for error_type, message, arguments, named in [
        (ValueError, "dtype is 'int3'; supported", (model, "int3"), {}),
        (ValueError, "'dwon' matches no layer", (model, "int8"), {"overrides": {"dwon": None}}),
        (ValueError, "the weight of down has NaN", (model, "int8"), {}),
        (TypeError, "is torch.float64; supported", (Net().double(), "int8"), {}),
        (TypeError, "the model is a Tensor", (torch.ones(2, 2), "int8"), {}),
        (ValueError, "no linear layer", (nn.ReLU(), "int8"), {}),
        (ValueError, "quantised already", (opwright.quantize(Net(), "int8"), "int4"), {}),
    ]:
        with pytest.raises(error_type, match=message):
            opwright.quantize(*arguments, **named)
    assert not bits(model)


@pytest.mark.parametrize("dtype, floats", [("int8", torch.bfloat16), ("int4", torch.float32)])
def test_it_compiles_to_the_same_bits_for_any_length(dtype, floats):
    model = opwright.quantize(Net().to(floats), dtype, overrides={"words": dtype})
    fast = compiled_once(model, [tokens(7)])
    for length in (2, 3, 40):
        ids = tokens(length)
        assert_close(fast(ids), model(ids), **EXACT)


def test_it_runs_with_gradients_enabled_and_refuses_to_give_one():
    model = opwright.quantize(nn.Sequential(nn.LayerNorm(64), nn.Linear(64, 8)), "int8")
    x = torch.randn(3, 64)
    with torch.enable_grad():
        assert error(compiled(model)(x).detach(), model(x).detach()) < NOISE["int8"]
        with pytest.raises(NotImplementedError, match="no gradient for x"):
            model(x).sum().backward()


def test_layers_on_one_input_share_a_call_unless_one_needs_the_other():
    model, x = opwright.quantize(Net(), "int4"), torch.randn(1, 64)

    def chained(x):
        bias = model.gate(x)[0]
        return opwright.ops.quantized_linear(x, model.up.qweight, model.up.scales, bias)

    assert opwright.explain(model, tokens(5)).source.count("ow_quantized_gemm(") == 3
    assert_close(compiled(chained)(x), chained(x), **EXACT)


def exported_bytes(model, folder, check=True):
    shapes = ({0: torch.export.Dim("length", min=2, max=40)},)
    opwright.export_c(model, (tokens(9),), folder, dynamic_shapes=shapes)
    if check:
        make(folder, "CFLAGS=-O1", "check")
    return (folder / "model.weights").stat().st_size


def test_an_export_keeps_the_integers(tmp_path):
    model = opwright.quantize(Net(), "int4")
    assert exported_bytes(model, tmp_path) < stored_bytes(model) + 1024


def test_bfloat16_weights_are_never_widened(tmp_path):
    model = Net().bfloat16()
    assert opwright.explain(model, tokens(5), options={"pack_weights": True}).prepared_bytes == 0
    assert exported_bytes(model, tmp_path, check=False) < stored_bytes(model) + 1024


def with_torchao(kind):
    ao = pytest.importorskip("torchao.quantization")
    from torchao.prototype.quantization.int4 import inference_workflow

    int4 = {"weight_dtype": torch.int4, "granularity": ao.PerGroup(32)}
    config = {
        "int8": ao.Int8WeightOnlyConfig(),
        "grouped": ao.Int8WeightOnlyConfig(granularity=ao.PerGroup(32)),
        "dynamic": ao.Int8DynamicActivationInt8WeightConfig(),
        "intx": ao.IntxWeightOnlyConfig(**int4),
        "asymmetric": ao.IntxWeightOnlyConfig(**int4, mapping_type=ao.MappingType.ASYMMETRIC),
        "int4": inference_workflow.PrototypeInt4WeightOnlyConfig(group_size=32),
        "small groups": ao.IntxWeightOnlyConfig(torch.int4, ao.PerGroup(16)),
    }[kind]
    model = nn.Sequential(nn.Embedding(50, 64), nn.Linear(64, 128), nn.ReLU(), nn.Linear(128, 80))
    kinds = (nn.Linear, nn.Embedding) if kind in ("intx", "asymmetric") else nn.Linear
    ao.quantize_(model, config, lambda module, _: isinstance(module, kinds))
    return model


@pytest.mark.parametrize("kind", ["int8", "grouped", "dynamic", "intx", "asymmetric", "int4"])
def test_torchaos_models_reach_the_integer_kernels(kind, tmp_path):
    model, ids = with_torchao(kind), tokens(9)
    wanted, names = model(ids), list(model.state_dict())
    # Both layers round their input, and with "dynamic" so does torchao.
    assert error(compiled(model, dynamic=True)(ids), wanted) < 3 * NOISE["int8"]
    assert opwright.explain(model, ids).source.count("ow_quantized_gemm(") == 2
    size = exported_bytes(model, tmp_path, check=kind in ("dynamic", "asymmetric", "int4"))
    assert size < 4 * 50 * 64 + 1.3 * 128 * (64 + 80)
    assert list(model.state_dict()) == names
    assert_close(model(ids), wanted, **EXACT)


def test_weights_that_must_be_rearranged_are_so_once_if_they_are_frozen():
    layer, x = opwright.quantize(nn.Linear(64, 48), "int4"), torch.randn(3, 64)
    layer.forward = lambda x: opwright.ops.quantized_linear(x, layer.qweight.flip(0), layer.scales)
    assert_close(compiled(layer, pack_weights=True)(x), layer(x), **EXACT)
    assert opwright.explain(layer, x, options={"pack_weights": True}).prepared_bytes == 48 * 32


def test_other_torchao_weights_compile_in_floats_and_are_refused_by_the_export(tmp_path):
    model, ids = with_torchao("small groups"), tokens(9)
    assert_close(compiled(model)(ids), model(ids))
    with pytest.raises(ExportError, match="weight is torchao's IntxUnpackedToInt8Tensor"):
        exported_bytes(model, tmp_path)
