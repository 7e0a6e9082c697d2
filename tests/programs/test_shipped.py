"""Attention's backward pass and MLA's decode, as PyTorch calls them."""

import functools
import itertools

import pytest
import torch

import wsmodel.torch
from wsmodel.torch import _attention_operator, attention, mla_decode, ragged_attention


def exact(q, k, v, diagonal=None, scale=None):
    """O and the log-sum-exp in the inputs' type. A row that sees no key gets zeros, and no gradient."""
    k, v = (each.repeat_interleave(q.shape[-3] // k.shape[-3], -3) for each in (k, v))
    scores = q @ k.mT * (scale or q.shape[-1] ** -0.5)
    seen = torch.ones(scores.shape[-2:], dtype=torch.bool, device=q.device)
    seen = seen if diagonal is None else seen.tril(diagonal)
    scores = scores.masked_fill(~seen & seen.any(-1, keepdim=True), -torch.inf) * seen.any(-1, keepdim=True)
    return scores.softmax(-1) * seen @ v, scores.logsumexp(-1)


@pytest.fixture
def trains(device, monkeypatch):
    """The emulator does not know the built-in kernels' tensors, and their own tests are elsewhere."""
    if device == "cuda":
        return device

    def forward(q, k, v, arrays, call):
        assert not call.window
        o, lse = _attention_operator.outputs_like(q, True, v.shape[3])
        o.fill_(torch.nan), lse.fill_(torch.nan)
        for outer, rows, kv_outer, keys in sequences(q, k, *arrays[:4]):
            own = q[outer, :, rows].double(), k[kv_outer, :, keys].double(), v[kv_outer, :, keys].double()
            diagonal = {"none": None, "top_left": 0}.get(call.mask, own[1].shape[1] - own[0].shape[1])
            o[outer, :, rows], lse[outer, :, rows] = exact(*own, diagonal, call.scale)
            lse[outer, :, rows][:, : max(0, -(diagonal or 0))] = -torch.inf
        return o, lse

    monkeypatch.setattr(_attention_operator, "run_built_in", forward)
    return device


def sequences(q, k, q_lengths, kv_lengths, q_starts, kv_starts):
    def spans(tensor, lengths, starts):
        if starts is not None:
            return [(0, slice(*each)) for each in itertools.pairwise(starts.tolist())]
        return [(i, slice(None if lengths is None else int(lengths[i]))) for i in range(len(tensor))]

    return [
        (*a, *b) for a, b in zip(spans(q, q_lengths, q_starts), spans(k, kv_lengths, kv_starts), strict=True)
    ]


@pytest.fixture(params=[False, True], ids=["atomic", "in order"])
def either_order(request):
    torch.use_deterministic_algorithms(request.param, warn_only=True)
    yield
    torch.use_deterministic_algorithms(False)


def gradients(function, inputs, dtype, weights):
    leaves = [each.to(dtype).detach().requires_grad_() for each in inputs]
    outputs = function(*leaves)[: len(weights)]
    return torch.autograd.grad(
        outputs, leaves, [each.to(own.dtype) for each, own in zip(weights, outputs, strict=True)]
    )


def assert_within_twice_pytorchs_error(function, formula, inputs, *weights):
    expected = gradients(formula, inputs, torch.float64, weights)
    found, plain = (gradients(each, inputs, inputs[0].dtype, weights) for each in (function, formula))
    for own, other, right in zip(found, plain, expected, strict=True):
        assert (own - right).abs().max() <= 2 * (other - right).abs().max()


@pytest.mark.parametrize(
    ("heads", "tokens", "keys", "columns", "causal", "dtype"),
    [
        ((2, 2), 150, 150, 128, True, torch.bfloat16),
        ((4, 2), 70, 270, 128, False, torch.float16),
        ((3, 1), 300, 140, 64, True, torch.float16),
        ((1, 1), 130, 256, 64, False, torch.bfloat16),
    ],
    ids=str,
)
@pytest.mark.usefixtures("either_order")
def test_attention_trains(heads, tokens, keys, columns, causal, dtype, trains):
    make = functools.partial(torch.randn, device=trains, dtype=dtype)
    q, k, v = make(2, tokens, heads[0], columns).transpose(1, 2), *make(2, 2, heads[1], keys, columns)
    assert_within_twice_pytorchs_error(
        lambda *own: [attention(*own, is_causal=causal, scale=0.11, enable_gqa=True)],
        functools.partial(exact, diagonal=0 if causal else None, scale=0.11),
        (q, k, v),
        make(q.shape),
    )


@pytest.mark.parametrize("columns", [64, 128])
@pytest.mark.usefixtures("either_order")
def test_a_packed_batch_trains_through_both_of_its_results(columns, trains):
    q_starts, kv_starts = (
        torch.tensor(each, dtype=torch.int32, device=trains)
        for each in ([0, 70, 70, 211, 214], [0, 200, 230, 371, 375])
    )
    make = functools.partial(torch.randn, device=trains, dtype=torch.bfloat16)
    q, k, v = make(214, 2, columns), make(375, 1, columns), make(375, 1, columns)

    def formula(q, k, v):
        parts = [
            exact(
                *(each.transpose(0, 1) for each in (q[rows], k[keys], v[keys])), len(k[keys]) - len(q[rows])
            )
            for _, rows, _, keys in sequences(q, k, None, None, q_starts, kv_starts)
        ]
        o, lse = (torch.cat(each, 1) for each in zip(*parts, strict=True))
        return o.transpose(0, 1), lse

    function = functools.partial(
        ragged_attention, causal=True, q_starts=q_starts, kv_starts=kv_starts, max_seq=141, max_seq_kv=200
    )
    assert_within_twice_pytorchs_error(function, formula, (q, k, v), make(q.shape), make(2, 214))


@pytest.mark.usefixtures("either_order")
def test_padding_and_rows_that_see_no_key_get_no_gradient(trains):
    q_lengths, kv_lengths = (
        torch.tensor(each, dtype=torch.int32, device=trains) for each in ([100, 20], [40, 0])
    )
    q, k, v, weights = torch.randn(4, 2, 1, 140, 64, device=trains, dtype=torch.bfloat16)
    q[:, :, 100:] = k[:, :, 40:] = v[:, :, 40:] = weights[:, :, 100:] = torch.nan
    function = functools.partial(ragged_attention, causal=True, q_lengths=q_lengths, kv_lengths=kv_lengths)
    found = gradients(function, (q, k, v), q.dtype, [weights])
    expected = gradients(
        lambda q, k, v: exact(q[0, :, :100], k[0, :, :40], v[0, :, :40], -60),
        (q, k, v),
        torch.float64,
        [weights[0, :, :100]],
    )
    torch.testing.assert_close([each.double() for each in found], list(expected), rtol=2**-6, atol=2**-5)


def test_deterministic_algorithms_repeat_their_bits(trains, poisoned_outputs):
    q, k, v, weights = torch.randn(4, 1, 1, 520, 64, device=trains, dtype=torch.bfloat16)
    runs = [gradients(lambda *own: [attention(*own)], (q, k, v), q.dtype, [weights]) for _ in range(2)]
    torch.testing.assert_close(*runs, rtol=0, atol=0)


@pytest.mark.parametrize(
    ("heads", "page_size", "lengths", "dtype"),
    [
        (16, 64, [130, 0, 64], torch.bfloat16),
        (70, 128, [700], torch.float16),
        (16, 16, [1, 90], torch.bfloat16),
        (8, 64, [2100, 3], torch.bfloat16),
    ],
    ids=str,
)
@pytest.mark.parametrize("growth", [0, 0.02], ids=["even", "growing"])
def test_mla_decode_follows_its_formula(heads, page_size, lengths, dtype, growth, device):
    pages = -(-max(lengths) // page_size)
    table = torch.randperm(len(lengths) * pages, device=device, dtype=torch.int32).view(-1, pages)
    q, entries = (
        torch.randn(len(lengths), rows, 576, device=device, dtype=dtype)
        for rows in (heads, pages * page_size)
    )
    entries[..., 512:] *= 1 + growth * torch.arange(pages * page_size, device=device)[:, None]
    for own, length in zip(entries, lengths, strict=True):
        own[length:] = torch.nan
    cache = (
        torch.empty_like(entries)
        .view(-1, page_size, 576)
        .index_copy(0, table.flatten().long(), entries.view(-1, page_size, 576))
    )
    o, lse = mla_decode(q, cache, table, torch.tensor(lengths, dtype=torch.int32, device=device), 0.07)
    for i, length in enumerate(lengths):
        keys = entries[i, None, :length].double()
        expected = exact(q[i, None].double(), keys, keys[..., :512], scale=0.07)
        torch.testing.assert_close(
            (o[i, None].double(), lse[i, None].double()), expected, rtol=2**-7, atol=2**-7
        )


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"query": torch.zeros(2, 16, 512).bfloat16()}, "query: expected 3 dimensions, the last of 576"),
        ({"cache": torch.zeros(4, 64, 576).half()}, "cache: expected bfloat16 or float16 like the query"),
        ({"block_table": torch.zeros(3, 2).int()}, "block_table: the shape"),
        ({"kv_lengths": torch.zeros(2).long()}, "kv_lengths: expected torch.int32"),
        ({"scale": 0.0}, "scale"),
        ({"query": torch.zeros(2, 16, 576).bfloat16().requires_grad_()}, "requires_grad"),
    ],
)
def test_mla_decode_refuses_by_name(change, cause):
    given = {"query": torch.zeros(2, 16, 576).bfloat16(), "cache": torch.zeros(4, 64, 576).bfloat16()}
    given |= {"block_table": torch.zeros(2, 2).int(), "kv_lengths": torch.zeros(2).int()}
    with pytest.raises(wsmodel.InputError, match=cause):
        mla_decode(**given | change)
