"""Packed batches whose sequences differ widely, which the device deals in chunks."""

import itertools
import random
from dataclasses import replace

import pytest
import torch
from variant_cases import FP8, assert_gradients, assert_within_rounding, case_of

from wsmodel import _streams
from wsmodel.torch import _attention_mixed, _attention_operator, ragged_attention
from wsmodel.torch._attention_launch import ARRAYS, Call

pytestmark = pytest.mark.filterwarnings("ignore:.*would run slowly")
#: Queries and keys: decodes, empty sequences, whole and ragged chunks, and more queries than keys.
MIX = [(1, 530), (0, 9), (150, 170), (1, 0), (16, 40), (17, 17), (64, 90), (70, 3), (0, 0), (2, 64)]
# The heads, the columns, the SMs that the host plans for, its built-in launches, and the rest of a case.
CASES = {
    "two launches": ((4, 1), 128, 132, 2, {"causal": True}),
    "one launch": ((4, 1), 128, 2, 1, {"causal": True, "page_size": 16}),
    "not causal": ((14, 1), 64, 3, 2, {"dtype": torch.float16}),
    "variant": ((3, 1), 40, 5, 0, {"causal": True, "window": 50, "sinks": True, "page_size": 7}),
}


@pytest.fixture
def launches(built_ins, monkeypatch):
    """Those of the built-in family. No call may pass the dealing by."""
    seen, own = [], _attention_mixed.launch_built_in
    monkeypatch.setattr(_attention_mixed, "launch_built_in", lambda *given: seen.append(own(*given)))
    monkeypatch.delattr(_attention_operator, "run_built_in")
    monkeypatch.delattr(_attention_operator, "run_program")
    return seen


@pytest.mark.parametrize("name", CASES)
@pytest.mark.usefixtures("poisoned_outputs")
def test_a_mixed_batch_follows_the_formula(name, built_ins, launches, monkeypatch):
    heads, columns, sms, count, rest = CASES[name]
    monkeypatch.setattr(_streams, "sms_for", lambda _: sms)
    assert_within_rounding(case_of(MIX, heads, (columns, columns), built_ins, arrangement="packed", **rest))
    assert len(launches) == count


@pytest.mark.parametrize(("heads_first", "softcap"), [(False, None), (True, None), (True, 3.0)])
@pytest.mark.usefixtures("poisoned_outputs", "launches")
def test_packed_queries_may_have_padded_keys(heads_first, softcap, built_ins):
    case = case_of(
        MIX[:3], (8, 2), (128, 128), built_ins, causal=True, heads_first=heads_first, softcap=softcap
    )
    packed = replace(case, arrangement="packed")
    packed._stored = lambda which, *_, own=packed._stored: (case._stored if which else own)(which)
    assert_within_rounding(packed)


@pytest.mark.parametrize("causal", [False, True])
def test_each_query_is_dealt_once_and_the_sms_get_equal_shares(causal, device):
    draw, chunk, short, sms = random.Random(0), _attention_mixed._chunk_for(32, 8, 128), 16, 36
    lengths = [(draw.choice([0, 1, 1, 1, 16] * 5 + [17, 95]), draw.randint(0, 3000)) for _ in range(300)]
    lengths[270] = 2000, 2500
    q_starts, kv_starts = ([0, *itertools.accumulate(each)] for each in zip(*lengths, strict=True))
    given = {"q_starts": q_starts, "kv_starts": kv_starts}
    given = {name: torch.tensor(each, dtype=torch.int32, device=device) for name, each in given.items()}
    q = torch.empty(1, 32, q_starts[-1], 0)
    call = Call(2000, 3000, "bottom_right" if causal else "none", 0, True, "{}")
    (*_, of_chunks), of_short = _attention_mixed._dealt(q, q, q, given, call, chunk, short, sms)

    assert of_short[0].tolist() == [own if own <= short else 0 for own, _ in lengths]
    assert ARRAYS[:4] == ("q_lengths", "kv_lengths", "q_starts", "kv_starts")
    chunks = list(zip(*(each.tolist() for each in of_chunks[:4]), strict=False))
    assert sorted(each for each in chunks if each[0]) == sorted(
        (min(end, 32), max(0, keys - causal * (own - end)), first + max(0, end - 32), kv_first)
        for (own, keys), first, kv_first in zip(lengths, q_starts, kv_starts, strict=False)
        for end in range(own * (own > short), 0, -32)
    )
    tiles = [keys for _, keys, _, _ in chunks for _ in range(chunk.tiles)]
    assert max(sum(tiles[sm::sms]) for sm in range(sms)) <= 1.03 * sum(tiles) / sms


@pytest.mark.parametrize(
    ("lengths", "options"),
    [
        ([(600, 600)] * 3, {}),
        ([(1, 600), (4, 600), (1, 600)], {}),
        ([(1, 50), (50, 50), (1, 50)], {}),
        (MIX, {"config": {"split_k": 1}}),
        (MIX, {"alibi_slopes": True}),
        (MIX, {"kv_mask": True}),
    ],
    ids=["even", "short", "small", "pinned", "alibi", "kv_mask"],
)
def test_some_calls_are_not_dealt(lengths, options, built_ins, monkeypatch):
    seen = []

    def run(q, _k, v, *_):
        seen.append(q)
        return _attention_operator.outputs_like(q, True, v.shape[3])

    monkeypatch.setattr(_attention_operator, "run_built_in", run)
    monkeypatch.setattr(_attention_operator, "run_program", run)
    most = max(own for own, _ in lengths)
    case_of(lengths, (4, 1), (64, 64), built_ins, arrangement="packed", max_seq=most, **options).run()
    assert len(seen) == 1


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("seed", range(12))
def test_random_mixes(seed, built_ins):
    draw = random.Random(seed)
    lengths = [(draw.choice([0, 1, 1, 1, 5, 40]), draw.randint(0, 3000)) for _ in range(draw.choice([4, 90]))]
    lengths[draw.randrange(4)] = draw.randint(200, 1500), draw.randint(600, 3000)
    heads, columns = draw.choice([(32, 8), (8, 8), (28, 4), (16, 1)]), (draw.choice([64, 128, 256]),) * 2
    rest = draw.choice([{}, {}, {"page_size": 16}, {"softcap": 30.0}, {"cache": FP8, "page_size": 64}])
    case = case_of(lengths, heads, columns, built_ins, causal=seed % 3 > 0, arrangement="packed", **rest)
    assert_within_rounding(case)
    if not rest:
        assert_gradients(case)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_graph_follows_the_mix_on_the_device():
    q, k, v = (torch.randn(1000, heads, 128, device="cuda").bfloat16() for heads in (8, 2, 2))
    starts = torch.tensor([0, 1, 2, 3, 1000], dtype=torch.int32, device="cuda")

    def attend():
        return ragged_attention(q, k, v, causal=True, q_starts=starts, kv_starts=starts)

    attend()
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        captured = attend()
    for own in ([0, 990, 990, 991, 1000], [0, 250, 500, 750, 1000]):
        starts.copy_(torch.tensor(own))
        graph.replay()
        torch.testing.assert_close(captured, attend(), rtol=0, atol=0)
