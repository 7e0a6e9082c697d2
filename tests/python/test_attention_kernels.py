"""The kernels' arithmetic, which needs a GPU."""

import math

import pytest
import torch
from attention_cases import Case, exact, fused, random_case, sequences_of

import wsmodel.torch

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
FP8 = torch.float8_e4m3fn
SCHEDULES = [
    {},
    {"overlap": "no", "tile_m": 128},
    {"overlap": "yes", "tile": "128x64", "cluster_m": 2},
    {"split_k": 3},
]


def errors(outputs, expected):
    return torch.cat(
        [(o.double() - exact_o).flatten() for o, (exact_o, _) in zip(outputs, expected, strict=True)]
    )


def assert_near(case, atol=2**-6, lse_atol=2e-3):
    for (o, lse), (exact_o, exact_lse) in zip(case.run(), case.expected(), strict=True):
        torch.testing.assert_close(o.double(), exact_o, rtol=2**-7, atol=atol)
        torch.testing.assert_close(lse.double(), exact_lse, rtol=1e-6, atol=lse_atol)


@pytest.mark.parametrize("seed", range(200))
def test_the_error_is_at_most_twice_that_of_pytorchs_fused_attention(seed, record_property):
    case = random_case(seed, "cuda")
    results, expected = case.run(), case.expected()
    own = errors([o for o, _ in results], expected)
    peer = errors([fused(*each, case.causal) for each in case.sequences], expected)
    record_property(
        "errors", [float(e) for e in (own.abs().max(), peer.abs().max(), own.norm(), peer.norm())]
    )
    assert own.norm() <= 2 * peer.norm()
    assert own.abs().max() <= 2 * peer.abs().max()
    for (_, lse), (_, exact_lse) in zip(results, expected, strict=True):
        torch.testing.assert_close(lse.double(), exact_lse, rtol=1e-5, atol=1e-4)


@pytest.mark.parametrize("seed", range(24))
def test_peaked_rows_are_as_accurate_without_a_log_sum_exp(seed):
    torch.manual_seed(seed)
    dtype, length = (torch.bfloat16, torch.float16)[seed % 2], 300 + 97 * seed
    [(q, k, v)] = sequences_of([(length, length)], 4, 4, 64 << seed % 3, dtype, "cuda", spread=4)
    expected = [exact(q, k, v)]
    own = errors([wsmodel.torch.attention(q, k, v)], expected)
    assert own.abs().max() <= 2 * errors([fused(q, k, v, False)], expected).abs().max()


@pytest.mark.parametrize("seed", range(1000, 1030))
def test_fp8_keeps_its_tolerance(seed, record_property):
    case = random_case(seed, "cuda", [FP8])
    results, expected = case.run(), case.expected()
    own = errors([o for o, _ in results], expected)
    share = float(own.norm() / torch.cat([o.flatten() for o, _ in expected]).norm())
    record_property("fp8_share", share)
    assert share <= 0.04
    assert own.abs().max() <= max(v.float().abs().max() for _, _, v in case.sequences if v.numel()) / 16
    for (_, lse), (_, exact_lse) in zip(results, expected, strict=True):
        torch.testing.assert_close(lse.double(), exact_lse, rtol=0, atol=0.08)


def test_fp8_scales_apply_and_promotion_keeps_a_long_positive_sum():
    [(q, k, v)] = sequences_of([(128, 32768)], 1, 1, 128, torch.float32, "cuda", 0.25)
    q, k, v = q.to(FP8), k.to(FP8), (v.abs() + 1).to(FP8)
    scales = {
        name: torch.tensor([value], device="cuda")
        for name, value in (("scale_q", 0.5), ("scale_k", 3.0), ("scale_v", 0.25))
    }
    [(o, _)] = Case([(q, k, v)], options=scales | {"config": {"split_k": 1}}).run()
    torch.testing.assert_close(
        o.double(), exact(q.double() * 0.5, k.double() * 3, v.double() / 4)[0], rtol=0.04, atol=0
    )


@pytest.mark.parametrize("config", SCHEDULES)
def test_rows_that_see_no_key_are_zero_with_a_log_sum_exp_of_minus_infinity(config):
    case = Case(
        sequences_of([(200, 72)], 2, 2, 128, torch.bfloat16, "cuda"),
        True,
        "fixed",
        options={"config": config},
    )
    [(o, lse)] = case.run()
    assert (o[:, :128] == 0).all()
    assert (lse[:, :128] == -math.inf).all()
    assert_near(case)


@pytest.mark.parametrize("config", SCHEDULES)
def test_logits_far_from_zero_give_an_ordinary_softmax(config):
    """One row lies near -60000 throughout, and another jumps from there to zero halfway."""
    [(q, k, v)] = sequences_of([(130, 1024)], 1, 1, 64, torch.float16, "cuda")
    q[..., :2], k[..., 0], k[:, :512, 1], k[:, 512:, 1] = 0, 240, 240, 0
    q[0, 5, 0] = q[0, 77, 1] = -2000
    case = Case([(q, k, v)], options={"config": config})
    assert case.expected()[0][1][0, 5].item() == pytest.approx(-60000, abs=20)
    assert_near(case, lse_atol=0.05)


@pytest.mark.parametrize("dtype", [torch.float16, FP8])
def test_scores_that_keep_growing_move_the_base(dtype):
    [(q, k, v)] = sequences_of([(128, 2048)], 1, 1, 128, torch.float32, "cuda")
    q[..., 0], k[..., 0] = 8, torch.linspace(0, 200, 2048, device="cuda")
    case = Case([tuple(each.to(dtype) for each in (q, k, v))], options={"config": {"split_k": 1}})
    assert_near(case, *((0.2, 0.2) if dtype == FP8 else ()))


@pytest.mark.parametrize("config", SCHEDULES)
@pytest.mark.parametrize("page_size", [0, 64])
def test_nan_past_the_keys_does_not_reach_the_output(config, page_size):
    sequences = sequences_of([(40, 32), (40, 48), (40, 96), (40, 117)], 4, 2, 128, torch.bfloat16, "cuda")
    assert_near(Case(sequences, page_size=page_size, options={"config": config}))


def test_split_keys_repeat_bit_for_bit_in_a_graph_whose_lengths_change():
    [(q, k, v)] = sequences_of([(2, 5000)], 8, 2, 128, torch.bfloat16, "cuda")
    lengths = torch.tensor([5000], dtype=torch.int32, device="cuda")

    def call():
        return wsmodel.torch.ragged_attention(
            q[None], k[None], v[None], kv_lengths=lengths, config={"split_k": 8}
        )[0]

    first = call()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        o = call()
    for _ in range(100):
        graph.replay()
        assert torch.equal(o, first)
    lengths.fill_(333)
    graph.replay()
    torch.testing.assert_close(o[0].double(), exact(q, k[:, :333], v[:, :333])[0], rtol=2**-7, atol=2**-8)
