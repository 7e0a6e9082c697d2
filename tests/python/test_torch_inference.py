"""How quantized, block-scaled and grouped products reach their kernels. It needs no GPU."""

import io

import pytest
import torch
from inference_cases import (
    activate,
    assert_close,
    dequantized,
    ends_of,
    grouped_product,
    random_checkpoint,
    random_packed,
    scaled_operands,
)
from torch import nn

import wsmodel
import wsmodel.torch as wst
from wsmodel.torch import _plans

COUNTS = [5, 0, 30, 2]


@pytest.fixture
def randn(device):
    return lambda *shape, dtype=torch.bfloat16: torch.randn(shape, dtype=dtype, device=device)


@pytest.fixture
def requests(device, monkeypatch):
    """What each kernel was asked for."""
    seen, kernel = [], _plans._native.Kernel
    monkeypatch.setattr(_plans._native, "Kernel", lambda request: seen.append(request) or kernel(request))
    monkeypatch.setattr(_plans, "known", {})
    return seen


def test_quantized_linear_takes_any_shape_and_strides(randn, device):
    packed = random_packed(128, 200, "uint3", 32, zero_points=True)
    weights, exact, bias = wst.DeviceWeights.of(packed, device), dequantized(packed, device), randn(256)[::2]
    for x in (randn(200), randn(2, 3, 200), randn(200, 6).T, randn(6, 201)[:, 1:], randn(0, 200)):
        assert_close(wst.quantized_linear(x, weights, bias), x.double() @ exact.T + bias)
    x = randn(6, 200)
    assert_close(wst.quantized_linear(x, weights, None, "swiglu"), activate(x.double() @ exact.T, "swiglu"))


def test_a_state_dict_round_trips_and_must_have_the_layers_format(randn, device):
    def model(*form):
        return nn.Sequential(wst.QuantizedLinear(random_packed(72, 256, *form), randn(72), device=device))

    saved, other, file, x = model("int4"), model("int4"), io.BytesIO(), randn(5, 256)
    torch.save(saved.state_dict(), file)
    state = torch.load(io.BytesIO(file.getvalue()), weights_only=True)
    assert not torch.equal(other(x), saved(x))
    other.load_state_dict(state)
    assert torch.equal(other(x), saved(x))
    rebuilt = wst.QuantizedLinear(wsmodel.PackedWeights(state["0.packed"]), state["0.bias"], device=device)
    assert torch.equal(rebuilt(x), saved(x))
    with pytest.raises(wsmodel.InputError, match=r"0\.packed: it holds .*'int4'.* and the layer .*'e2m1'"):
        model("e2m1").load_state_dict(state)
    for damaged in (state["0.packed"][:-16], state["0.packed"].roll(1)):
        with pytest.raises(wsmodel.InputError, match=r"0\.packed: "):
            other.load_state_dict(state | {"0.packed": damaged})
    assert torch.equal(other(x), saved(x))


@pytest.mark.parametrize("kind", ["gptq", "awq"])
def test_a_layer_from_a_checkpoint(randn, device, kind):
    tensors, weights = random_checkpoint(kind, 64, 256)
    x, bias = randn(5, 256, dtype=torch.float16), randn(64, dtype=torch.float32)
    layer = getattr(wst.QuantizedLinear, f"from_{kind}")(*tensors, bias=bias, device=device)
    assert_close(layer(x), x.double() @ weights.to(device).T + bias)


SCALE_LAYOUTS = {
    "by row": lambda scales: scales,
    "by block": lambda scales: scales.T.contiguous().T,
    "padded": lambda scales: scales.T.repeat(1, 2).T[: len(scales)],
    "every other": lambda scales: scales.repeat_interleave(2, 1)[:, ::2],
}


@pytest.mark.parametrize("layout", SCALE_LAYOUTS)
@pytest.mark.parametrize(("m", "k"), [(6, 336), (1, 336), (6, 128)])
def test_block_scales_with_any_strides(device, layout, m, k):
    (x, weights, scale_a, scale_b), a, b = scaled_operands("block", m, 200, k, device)
    result = wst.block_scaled_linear(x, weights, SCALE_LAYOUTS[layout](scale_a), scale_b.T.contiguous().T)
    assert_close(result, a @ b.T)


def test_block_scales_that_repeat_under_leading_dimensions(device):
    (x, weights, _, scale_b), _, b = scaled_operands("block", 6, 200, 336, device)
    twos = torch.full((), 2.0, device=device).expand(2, 3, 3)
    result = wst.block_scaled_linear(x.view(2, 3, 336), weights.T.contiguous().T, twos, scale_b)
    assert_close(result, (2 * x.double() @ b.T).view(2, 3, 200))


def test_grouped_weights_with_any_strides(randn, device):
    x, offs = randn(37, 64), ends_of(COUNTS, device)
    for weights in (
        randn(4, 40, 64),
        randn(4, 64, 40).mT,
        randn(40, 4, 64).transpose(0, 1),
        randn(4, 40, 128)[..., ::2],
        randn(40, 64).expand(4, 40, 64),
    ):
        assert_close(wst.grouped_linear(x, weights, offs), grouped_product(x, weights, COUNTS))


@pytest.mark.parametrize("scaling", ["tensor", "row", "block"])
def test_the_shapes_of_scales_say_their_kind(device, requests, scaling):
    (x, weights, *scales), a, b = scaled_operands(scaling, 9, 136, 256, device, groups=(4,))
    rows = torch.randint(9, (37,), dtype=torch.int32, device=device)
    result = wst.grouped_linear(x, weights, ends_of(COUNTS, device), rows, *scales)
    assert_close(result, grouped_product(a[rows], b, COUNTS))
    assert requests[0]["problem"].items() >= {"scale_a": scaling, "scale_b": scaling, "m": 37}.items()


def test_packed_experts_fill_out_up_to_the_last_end(randn, device):
    experts, x, out = [random_packed(128, 200) for _ in COUNTS], randn(40, 200), randn(40, 64)
    weights, offs, rest = wst.DeviceWeights.of(experts, device), ends_of(COUNTS, device), out[37:].clone()
    assert wst.grouped_linear(x, weights, offs, activation="swiglu", out=out) is out
    expected = grouped_product(x, [dequantized(each, device) for each in experts], COUNTS)
    assert_close(out[:37], activate(expected, "swiglu"))
    assert torch.equal(out[37:], rest)


def test_hints_and_pins_reach_the_solver_and_new_ends_do_not(randn, device, requests):
    x, weights = randn(37, 64), randn(4, 40, 64)
    for options in ({"skew": 100, "config": {"stages": 3}}, {"group_rows": [100, 0, 0, 1]}):
        for counts in (COUNTS, COUNTS[::-1]):
            result = wst.grouped_linear(x, weights, ends_of(counts, device), **options)
            assert_close(result, grouped_product(x, weights, counts))
    skewed, listed = requests
    assert (skewed["problem"]["skew"], skewed["config"], skewed["varying"]) == ("100", {"stages": "3"}, ["m"])
    assert listed["problem"]["group_rows"] == "100,0,0,1"


def test_compiles_whole_with_a_changing_token_count(randn, device):
    layer = wst.QuantizedLinear(random_packed(64, 256), randn(64), "relu", device=device)
    experts = wst.DeviceWeights.of([random_packed(128, 64, "int8", 0) for _ in COUNTS], device)
    dense = randn(4, 40, 128)

    def block(operands, offs):
        hidden = layer(wst.block_scaled_linear(*operands))
        hidden = wst.grouped_linear(hidden, experts, offs, skew=100, config={"stages": 3})
        return (
            wst.grouped_linear(hidden, dense, offs, group_rows=COUNTS, out=hidden.new_zeros(len(hidden), 40))
            + 1
        )

    compiled = torch.compile(block, fullgraph=True, dynamic=True)
    for tokens in (37, 45):
        inputs = scaled_operands("block", tokens, 256, 384, device)[0], ends_of(COUNTS, device)
        assert torch.equal(compiled(*inputs), block(*inputs))


def test_opcheck(randn, device):
    extras, call = [None] * 4 + [ends_of(COUNTS, device)], (40, 64, "", 0, False, "none", "", "")
    arguments = randn(37, 64), randn(4, 40, 64), extras, randn(37, 40), *call
    assert set(torch.library.opcheck(torch.ops.wsmodel.inference_gemm.default, arguments).values()) == {
        "SUCCESS"
    }


def assert_refused(function, usual, cases):
    function(**usual)
    for changes, message in cases:
        with pytest.raises(wsmodel.InputError, match=message):
            function(**usual | changes)


def test_bad_quantized_arguments_are_named(randn, device):
    packed = random_packed(72, 256)
    assert_refused(
        wst.quantized_linear,
        {"x": randn(5, 256), "weights": wst.DeviceWeights.of(packed, device)},
        [
            ({"x": randn(5, 128)}, "x: .* the weights have 256 columns"),
            ({"x": randn(5, 256).half()}, "x: .* packed for torch.bfloat16"),
            ({"x": randn(5, 256).requires_grad_()}, "requires_grad"),
            ({"weights": packed}, r"weights: expected DeviceWeights\.of"),
            ({"weights": wst.DeviceWeights.of([packed], device)}, "grouped_linear"),
            ({"weights": wst.DeviceWeights.of(packed, "meta")}, "weights: .* on meta"),
            ({"bias": randn(71)}, r"bias: expected the shape \(72,\)"),
            ({"bias": randn(72).float()}, "bias: expected torch.bfloat16"),
            ({"activation": "tanh"}, "activation"),
            ({"activation": "swiglu"}, "multiple of 128"),
            ({"config": {"stage": 3}}, "stage"),
        ],
    )
    with pytest.raises(wsmodel.InputError, match=r"expert 1 is .*'uint4'"):
        wst.DeviceWeights.of([packed, random_packed(72, 256, "uint4")], device)
    with pytest.raises(wsmodel.InputError, match="one or more"):
        wst.DeviceWeights.of([], device)


def test_bad_block_scaled_arguments_are_named(device):
    (x, weights, scale_a, scale_b), _, _ = scaled_operands("block", 6, 200, 384, device)
    assert_refused(
        wst.block_scaled_linear,
        {"x": x, "weights": weights, "scale_a": scale_a, "scale_b": scale_b},
        [
            ({"scale_a": scale_a.T}, "scale_a: the shape"),
            ({"scale_a": scale_a[:, :2]}, r"scale_a: expected the shape \(6, 3\)"),
            ({"scale_b": scale_b.T}, r"scale_b: expected the shape \(2, 3\)"),
            ({"scale_b": scale_b.half()}, "scale_b: expected torch.float32"),
            ({"scale_b": None}, "scale_b: expected a tensor"),
            ({"weights": weights.bfloat16()}, "weights: expected torch.float8"),
            ({"x": x.bfloat16(), "weights": weights.bfloat16()}, "only FP8 operands take scales"),
            ({"out_dtype": torch.int32}, "out_dtype"),
        ],
    )


def test_bad_grouped_arguments_are_named(randn, device):
    offs = ends_of(COUNTS, device)
    assert_refused(
        wst.grouped_linear,
        {"x": randn(37, 64), "weights": randn(4, 40, 64), "offs": offs},
        [
            ({"offs": offs[:3]}, "offs: expected an end for each of 4 groups"),
            ({"offs": offs.long()}, "offs: expected torch.int32"),
            ({"offs": COUNTS}, "offs: expected a tensor"),
            ({"rows": offs.long()}, "rows: expected torch.int32"),
            ({"rows": offs[None]}, "rows: expected a vector"),
            ({"rows": offs, "x": randn(0, 64)}, "cannot be empty"),
            ({"x": randn(1, 37, 64)}, "x: expected a matrix"),
            ({"weights": randn(40, 64)}, r"weights: expected a tensor \(groups, n, k\)"),
            ({"weights": randn(4, 41, 64), "activation": "swiglu"}, "even number"),
            ({"out": randn(36, 40)}, r"out: expected .* \(37, 40\)"),
            ({"out": randn(40, 37).T}, "out: it must be contiguous"),
            ({"group_rows": [1, 2]}, "group_rows: expected a list of 4"),
            ({"group_rows": COUNTS, "skew": 0}, "give one"),
            ({"skew": -1}, "skew"),
        ],
    )
