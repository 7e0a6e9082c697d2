"""The programs round a model's products: masked decode, the FP8 quantizer, the experts' and SwiGLU."""

import pytest
import torch
from inference_cases import FP8, activate, assert_close, ends_of, grouped_product, scaled_operands, spread
from torch.nn.functional import scaled_dot_product_attention

import wsmodel.torch as wst
from wsmodel.torch import _plans
from wsmodel.torch._experts import combine_experts, route_tokens
from wsmodel.torch._gated import gating
from wsmodel.torch._masked_decode import masked_decode

pytestmark = pytest.mark.usefixtures("poisoned_outputs")


@pytest.mark.parametrize(
    ("heads", "keys", "columns", "cap", "has_sinks"),
    [((4, 2), 70, (64, 64), 0.0, False), ((3, 1), 600, (72, 40), 3.0, True)],
    ids=str,
)
def test_masked_decode_follows_its_formula(heads, keys, columns, cap, has_sinks, built_ins):
    device = built_ins
    q = torch.randn(3, heads[0], 1, columns[0], device=device).bfloat16()
    k, v = (
        torch.randn(3, keys, heads[1], each, device=device).bfloat16().transpose(1, 2) for each in columns
    )
    seen = torch.rand(3, keys, device=device) < 0.6
    seen[1, :65] = seen[1, -2:] = seen[2] = False
    seen[1, 65] = True
    spans = torch.tensor([[0, keys], [65, keys - 2], [0, keys]], dtype=torch.int32, device=device)
    sinks = torch.tensor([-3, 2, 7], device=device).bfloat16() if has_sinks else None
    found = masked_decode(q, k, v, seen, spans if has_sinks else None, sinks, 0.2, cap)

    k, v = (each.double().repeat_interleave(heads[0] // heads[1], 1) for each in (k, v))
    scores = q.double() @ k.mT * 0.2
    weights = ((scores / cap).tanh() * cap if cap else scores).exp() * seen[:, None, None]
    totals = weights.sum(3, keepdim=True) + (sinks.double().exp()[:, None, None] if has_sinks else 1e-300)
    torch.testing.assert_close(found.double(), (weights / totals @ v).transpose(1, 2), rtol=2**-7, atol=2**-7)


@pytest.mark.parametrize(("kind", "k"), [("row", 4200), ("block", 200), ("given", 200)])
def test_quantize_fp8_rounds_as_pytorch_does(kind, k, built_ins):
    device = built_ins
    x = (
        torch.randn(2, 9, k + 8, device=device) * torch.logspace(-3, 3, 9, device=device)[:, None]
    ).bfloat16()
    x = x[..., :k]
    x[0, 1], x[1, 0, 3] = 0, torch.nan
    sizes, largest = x.float().abs().nan_to_num(), torch.tensor(448.0, device=device)
    if kind == "block":
        sizes = torch.nn.functional.pad(sizes, (0, -k % 128)).unflatten(2, (-1, 128))
    expected = largest / 1000 if kind == "given" else (sizes.amax(-1) / largest).clamp(min=1e-30)
    y, scales = wst.quantize_fp8(x, expected if kind == "given" else kind)
    torch.testing.assert_close(scales, expected, rtol=0, atol=0)
    factors = spread(scales, x.shape, 1) if kind == "block" else scales[..., None]
    rounded = (x.float() / factors).clamp(-448, 448).to(FP8)
    torch.testing.assert_close(y.float(), rounded.float(), rtol=0, atol=0, equal_nan=True)


@pytest.mark.parametrize("scaling", ["row", "block"])
def test_fp8_linear_quantizes_its_input(scaling, built_ins):
    (_, weights, _, weight_scale), _, b = scaled_operands(scaling, 1, 136, 256, built_ins)
    x, bias = (torch.randn(shape, device=built_ins).bfloat16() for shape in ((2, 3, 256), 136))
    y, scales = wst.quantize_fp8(x, scaling)
    a = y.double() * (spread(scales, x.shape, 1) if scaling == "block" else scales[..., None])
    assert_close(wst.fp8_linear(x, weights, weight_scale, bias), a @ b.T + bias)


@pytest.mark.parametrize(
    ("config", "activation"),
    [
        ({"tile": "64x96x256", "swap": "no"}, None),
        ({"tile": "32x192x128", "swap": "yes", "cluster": "2x1"}, None),
        ({"tile": "64x192x128", "swap": "no", "scale_loader": "cp_async"}, None),
        ({"tile": "64x128x128", "swap": "no"}, "swiglu"),
    ],
    ids=str,
)
def test_block_scales_are_right_whether_or_not_they_lie_in_runs(config, activation, built_ins):
    for tokens, k, pitch in ((72, 512, 72), (70, 512, 72), (72, 384, 73), (72, 512, None)):
        (x, weights, scale_a, scale_b), a, b = scaled_operands("block", tokens, 512, k, built_ins)
        if pitch:
            scale_a = scale_a.new_empty(k // 128, pitch)[:, :tokens].copy_(scale_a.T).T
        pins = {"scale_loader": "tma", "split_k": 1} | config
        found = wst.block_scaled_linear(x, weights, scale_a, scale_b, activation=activation, config=pins)
        assert_close(found, activate(a @ b.T, activation))


@pytest.mark.parametrize("activation", [None, "gelu", "swiglu"])
def test_each_expert_adds_its_own_bias(activation, built_ins):
    counts = [5, 0, 9, 2]
    x, weights, bias = (
        torch.randn(shape, device=built_ins).bfloat16() for shape in ((19, 128), (4, 128, 128), (4, 128))
    )
    out = x.new_full((19, 64 if activation == "swiglu" else 128), 7)
    wst.grouped_linear(x / 8, weights, ends_of(counts, built_ins), activation=activation, bias=bias, out=out)
    own = bias.repeat_interleave(torch.tensor(counts, device=built_ins), 0)
    expected = activate(grouped_product(x / 8, weights, counts) + own, activation)
    torch.testing.assert_close(out[:16].double(), expected, rtol=2**-6, atol=2**-5)
    assert (out[16:] == 7).all()


def test_gating_has_the_gradients_of_its_formula(built_ins):
    # The second call of a kind takes a shorter way, and the third is of another kind.
    for count in (4112, 48, 1):
        inputs = (torch.randn(3, count, device=built_ins) * 3).bfloat16()
        results = []
        for function, dtype in (
            (gating, torch.bfloat16),
            (lambda a, b: activate(torch.cat([a, b]), "swiglu"), torch.float64),
        ):
            gate, up, grad = (each.to(dtype, copy=True).requires_grad_() for each in inputs)
            y = function(gate, up)
            results.append([each.double() for each in (y, *torch.autograd.grad(y, (gate, up), grad))])
        torch.testing.assert_close(*results, rtol=2**-7, atol=2**-12)


def test_a_growing_cache_is_attended_to_with_few_plans(built_ins):
    q, k, v = (
        torch.randn(2, *shape, 64, device=built_ins).bfloat16() for shape in ((4, 1), (2, 150), (2, 150))
    )
    _plans.known.clear()
    for length in (129, 130, 137, 144, 145, 150):
        keys, values = k[:, :, :length].contiguous(), v[:, :, :length]
        exact = scaled_dot_product_attention(
            q.double(), keys.double(), values.double(), scale=0.3, enable_gqa=True
        )
        found = wst.attention(q, keys, values, scale=0.3, enable_gqa=True)
        torch.testing.assert_close(found.double(), exact, rtol=2**-7, atol=2**-7)
    assert len(_plans.known) == 2


@pytest.mark.parametrize("tokens", [1, 50, 700])
def test_tokens_are_routed_and_a_choice_beyond_the_experts_adds_nothing(tokens, built_ins):
    choices = torch.randint(41, (tokens, 3), device=built_ins)
    ends, token_of_row, row_of_choice = route_tokens(choices, 40)
    order = choices.flatten().argsort(stable=True)
    assert ends.tolist() == choices.flatten().bincount(minlength=41).cumsum(0)[:40].tolist()
    assert (token_of_row.tolist(), row_of_choice.tolist()) == (
        (order // 3).tolist(),
        order.argsort().tolist(),
    )
    outputs, weights, bias = (
        torch.randn(shape, device=built_ins).bfloat16() for shape in ((3 * tokens, 24), (tokens, 3), (41, 24))
    )
    expected = (outputs[row_of_choice].view(tokens, 3, 24).double() + bias[choices]) * (
        weights * (choices < 40)
    )[..., None]
    outputs[int(ends[-1]) :] = torch.nan
    assert_close(combine_experts(outputs, row_of_choice, choices, weights, bias[:40], 40), expected.sum(1))


def test_another_number_of_rows_in_a_class_asks_the_library_nothing(built_ins, monkeypatch):
    weight, bias = (torch.randn(shape, device=built_ins).bfloat16() for shape in ((40, 72), (40,)))
    x = torch.randn(2, 36, 72, device=built_ins).bfloat16()
    wst.configure()
    wst.linear(x, weight, bias)
    monkeypatch.setattr(_plans, "kernel_for", None)
    for rows in (x.view(-1, 72)[:65], x.view(-1, 72)[:70].view(7, 1, 10, 72)):
        expected = torch.nn.functional.linear(rows.float(), weight.float(), bias.float())
        found = wst.linear(rows, weight, bias)
        assert found.is_contiguous()
        torch.testing.assert_close(found.float(), expected, rtol=2**-7, atol=2**-7)
