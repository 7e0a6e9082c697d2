"""The programs for attention's variants, as PyTorch calls them."""

import json
import math

import pytest
import torch
from variant_cases import FP8, assert_gradients, assert_within_rounding, case_of, formula, random_case

import wsmodel
from wsmodel._programs import attention_forward
from wsmodel.torch import _launch, attention, ragged_attention
from wsmodel.torch._attention_launch import ARRAYS, Call, run_built_in

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
pytestmark = [pytest.mark.filterwarnings("ignore:.*would run slowly"), pytest.mark.usefixtures("built_ins")]
FP16 = torch.float16
# The sequences' queries and keys, the heads, the columns, and the rest of a case.
FORWARD = {
    "window": ([(520, 560), (0, 9), (200, 72)], (2, 1), (64, 64), {"causal": True, "window": 300}),
    "narrow window": (
        [(260, 300), (70, 20)],
        (4, 1),
        (128, 128),
        {"causal": True, "window": 9, "dtype": FP16},
    ),
    "window in a program": ([(520, 560), (200, 72)], (1, 1), (72, 72), {"causal": True, "window": 300}),
    "gpt-oss": ([(150, 150), (3, 0)], (2, 1), (64, 64), {"causal": True, "window": 33, "sinks": True}),
    "tall tiles": ([(2050, 130), (193, 9)], (1, 1), (64, 56), {"sinks": True}),
    "soft cap": ([(140, 150)], (1, 1), (256, 256), {"causal": True, "softcap": 2.0, "arrangement": "fixed"}),
    "alibi": ([(70, 200), (130, 40)], (2, 2), (72, 40), {"alibi_slopes": True, "arrangement": "packed"}),
    "latent": ([(130, 130)], (1, 1), (192, 128), {"causal": True, "dtype": FP16, "heads_first": False}),
    "fp8 decode": ([(1, 900), (1, 0), (1, 70)], (6, 2), (128, 128), {"cache": FP8, "sinks": True}),
    "fp8 queries": ([(20, 100)], (2, 1), (48, 48), {"dtype": FP8, "softcap": 30.0}),
    "odd pages": ([(5, 700), (2, 1)], (4, 1), (64, 64), {"causal": True, "page_size": 7, "dtype": FP16}),
    "whole pages": ([(3, 1000), (1, 65)], (3, 1), (64, 64), {"causal": True, "page_size": 64, "window": 500}),
    "gaps": ([(330, 330), (9, 140)], (2, 1), (64, 64), {"causal": True, "window": 77, "kv_mask": True}),
    "wide gaps": ([(40, 290), (70, 3)], (1, 1), (256, 256), {"kv_mask": True, "arrangement": "packed"}),
    "split gaps": (
        [(2, 900), (1, 70)],
        (2, 1),
        (128, 128),
        {"causal": True, "page_size": 64, "kv_mask": True},
    ),
}


@pytest.fixture
def device(device, monkeypatch):
    monkeypatch.setattr(_launch, "is_on_gpu", lambda _: True)
    return device


def named_case(name, device):
    *sizes, rest = FORWARD[name]
    return case_of(*sizes, device, **rest)


@pytest.mark.parametrize("name", FORWARD)
@pytest.mark.usefixtures("poisoned_outputs")
def test_a_variant_follows_its_formula(name, device):
    assert_within_rounding(named_case(name, device))


@pytest.mark.parametrize("name", ["window", "gpt-oss", "soft cap", "alibi", "gaps", "wide gaps"])
def test_a_variant_trains(name, device):
    assert_gradients(named_case(name, device))


@pytest.mark.parametrize("name", ["gpt-oss", "odd pages"])
def test_scores_may_be_huge_or_far_below_zero(name, device):
    for size, sign in ((80, 1), (80, -1), (1e4 if name == "odd pages" else 1e17, 1)):
        case = named_case(name, device)
        # Whole numbers times a power of two keep the scores exact, and some of them equal.
        step = 2.0 ** round(math.log2(size))
        for q, k, _ in case.sequences:
            q.copy_(q.round().clamp(-2, 2).abs() * step), k.copy_(k.round().clamp(-2, 2).abs() * step * sign)
        assert_within_rounding(case)


def test_keys_may_have_the_scale_zero(device):
    case = named_case("fp8 decode", device)
    case.options["scale_k"].zero_()
    assert_within_rounding(case)


def test_fp16_keeps_the_weights_after_a_high_key(device):
    q, k, v = torch.zeros(3, 1, 1, 384, 8, device=device, dtype=FP16)
    q[..., 0], k[:, :, 0, 0], v[:, :, 1:] = 1, 18, 1000
    expected = formula(q[0, :, :1].double(), k[0].double(), v[0].double(), 0, False, 1.0)[0]
    found = attention(q[:, :, :1], k, v, scale=1.0)[0]
    torch.testing.assert_close(found.double(), expected, rtol=2**-10, atol=0)


@pytest.mark.parametrize(
    ("queries", "keys", "window", "config"),
    [
        (400, 128, 128, {"tile": "128x96", "overlap": "no", "split_k": 1}),
        (400, 128, 30, {"tile": "192x32", "overlap": "yes", "packed_heads": 2, "cluster_m": 2, "split_k": 2}),
        (130, 400, 90, {}),
    ],
)
def test_a_window_may_run_past_the_last_key(queries, keys, window, config, device):
    q, k, v = (
        torch.randn(1, *shape, 64, device=device).bfloat16() for shape in ((2, queries), *[(1, keys)] * 2)
    )
    behind = torch.arange(queries, device=device)[:, None] - torch.arange(keys, device=device)
    scores = (q.double() @ k.double().mT / 8).masked_fill((behind < 0) | (behind >= window), -torch.inf)
    expected = scores.softmax(-1).nan_to_num() @ v.double()
    call = Call(queries, keys, "top_left", 0.0, False, json.dumps(config), window)
    found, _ = run_built_in(q, k, v, [None] * len(ARRAYS), call)
    torch.testing.assert_close(found.double(), expected, rtol=2**-7, atol=2**-7)


@pytest.mark.parametrize("columns", [64, 40], ids=["built in", "program"])
def test_what_lies_before_the_window_is_not_read(columns, device):
    q, k, v = torch.randn(3, 1, 1, 700, columns, device=device, dtype=torch.bfloat16)
    expected = ragged_attention(q[:, :, :2], k, v, causal=True, window=100)
    k[:, :, :599] = v[:, :, :599] = torch.nan
    torch.testing.assert_close(
        ragged_attention(q[:, :, :2], k, v, causal=True, window=100), expected, rtol=0, atol=0
    )


def test_a_repeated_launch_follows_its_tensors_alignment(device):
    memory = torch.randn(3, 70 * 48 + 8, device=device, dtype=torch.bfloat16)
    for start, pitch in ((0, 48), (8, 48), (1, 48), (0, 41), (0, 48)):
        q, k, v = memory.as_strided((3, 1, 70, 40), (memory.stride(0), 0, pitch, 1), start)
        expected = formula(q.double(), k.double(), v.double(), 0, False)[0]
        torch.testing.assert_close(attention(q, k, v).double(), expected, rtol=2**-7, atol=2**-7)


def test_skipped_tiles_are_predicted_to_cost_nothing():
    def predicted_us(kv_heads, seq, window):
        sizes = {"batch": 1, "kv_heads": kv_heads, "group": 1, "seq": seq, "window": window}
        return wsmodel.predict({"kernel": "attention_window_128", **sizes}).predicted_us

    # Both have as many tiles of queries, and the second has four times the keys before their windows.
    short, long = predicted_us(8, 8192, 512), predicted_us(2, 32768, 512)
    assert long == pytest.approx(short, rel=0.1)
    assert predicted_us(8, 8192, 8192) > 4 * short


def test_the_longest_programs_may_come_first_under_lengths_on_the_device(device, monkeypatch):
    q = torch.empty(1, 8, 4096, 64, device=device, dtype=torch.bfloat16)
    found = []
    monkeypatch.setattr(
        type(attention_forward.attend),
        "__getitem__",
        lambda kernel, grid: lambda *given, **named: found.append(kernel.predict[grid](*given, **named)),
    )
    lengths = torch.full((1,), 4096, dtype=torch.int32, device=device)
    ragged_attention(q, q, q, causal=True, kv_lengths=lengths, softcap=30.0)
    assert found[0].config["order"] != "in_rows"


@needs_gpu
@pytest.mark.parametrize("seed", range(100, 160))
def test_random_variants(seed, device):
    assert_within_rounding(random_case(seed, device))


@needs_gpu
@pytest.mark.parametrize("seed", range(200, 216))
def test_random_variants_train(seed, device):
    assert_gradients(random_case(seed, device, trains=True))


@needs_gpu
@pytest.mark.parametrize("way", ["captured", "compiled"])
def test_a_graph_follows_the_lengths_on_the_device(way):
    q, k, v = (torch.randn(2, *shape, 64, device="cuda").bfloat16() for shape in ((8, 1), *[(2, 5000)] * 2))
    lengths, sinks = torch.full((2,), 5000, dtype=torch.int32, device="cuda"), torch.randn(8, device="cuda")

    def decode(q):
        return ragged_attention(q, k, v, causal=True, kv_lengths=lengths, window=3000, sinks=sinks)[0]

    decode(q)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        captured = decode(q)
    compiled = torch.compile(decode, fullgraph=True, mode="reduce-overhead")
    for own in ([4000, 0], [1, 5000], [77, 3001], [2999, 640]):
        lengths.copy_(torch.tensor(own))
        graph.replay()
        assert torch.equal(captured if way == "captured" else compiled(q), decode(q))


def test_the_heads_of_small_pages_are_predicted_to_share_nothing(device, monkeypatch):
    q = torch.empty(16, 32, 1, 128, device=device, dtype=torch.bfloat16)
    cache = q.new_empty((16 * 4096, 1, 8, 128)).transpose(1, 2)
    table = torch.arange(16 * 4096, dtype=torch.int32, device=device).view(16, -1)
    lengths, found = torch.full((16,), 4096, dtype=torch.int32, device=device), []
    monkeypatch.setattr(
        type(attention_forward.attend),
        "__getitem__",
        lambda kernel, grid: lambda *given, **named: found.append(kernel.predict[grid](*given, **named)),
    )
    ragged_attention(q, cache, torch.empty_like(cache), kv_lengths=lengths, block_table=table)
    assert found[0].predicted_us > 2 * cache.nbytes / 3400e3
