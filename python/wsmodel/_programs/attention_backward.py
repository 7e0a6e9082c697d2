"""Attention's backward pass. A program keeps a block of keys and their gradients, and walks the queries."""

from typing import Any

import wsmodel.language as tl
from wsmodel._jit.kernel import jit

#: A tensor, and its strides between sequences, heads and tokens.
Strided = tuple[Any, Any, Any, Any]
#: Of the queries or the keys: their starts and their lengths, or None for either, and the longest.
Side = tuple[Any, Any, Any]
Value = Any

LOG2_E = 1.4426950408889634
KEYS = 128
#: So that another length compiles nothing.
_OF_LENGTHS = "queries", "keys", "lse", "dlse", "base", "delta"


def queries_in_block(head_dim: int) -> int:
    """As many as leave a thread the registers for the scores and their gradients."""
    return 8192 // head_dim


@jit
def span(side: Side) -> tuple[Value, Value]:
    """The first token of this program's sequence, and its length."""
    starts, lengths, most = side
    first: Value = 0
    length = most
    if starts is not None:
        first = tl.load(starts + tl.program_id(2))
        length = tl.load(starts + tl.program_id(2) + 1) - first
    if lengths is not None:
        length = tl.load(lengths + tl.program_id(2))
    return first, min(length, most)


@jit
def places(tensor: Strided, head: Value, tokens: Value) -> Value:
    base, by_sequence, by_head, by_token = tensor
    start = base + tl.program_id(2).to(tl.int64) * by_sequence + head.to(tl.int64) * by_head
    return start + tokens.to(tl.int64) * by_token


@jit
def rows_of(tensor: Strided, head: Value, first: Value, tokens: Value, D: tl.constexpr) -> Value:
    return places(tensor, head, first + tokens)[:, None] + tl.arange(0, D)[None, :]


@jit
def sums_of(sums: Strided, head: Value, first: Value, start: Value, D: tl.constexpr) -> Value:
    """A block's sums of dQ, with its longer side down the rows, which two warpgroups then share."""
    block = places(sums, head, (first + start) // queries_in_block(D))
    return block + tl.arange(0, 128)[:, None] * 64 + tl.arange(0, 64)[None, :]


@jit(do_not_specialize=_OF_LENGTHS)
def prepare(
    o: Strided,
    do: Strided,
    lse: Strided,
    dlse: Strided | None,
    base: Strided,
    delta: Strided,
    sums: Strided | None,
    queries: Side,
    D: tl.constexpr,
) -> None:
    """Each row's log-sum-exp to base 2, and what the softmax takes off its gradients."""
    BM: tl.constexpr = queries_in_block(D)
    head, start = tl.program_id(1), tl.program_id(0) * BM
    first, length = span(queries)
    rows = start + tl.arange(0, BM)
    inside = rows < length
    outputs = tl.load(rows_of(o, head, first, rows, D), inside[:, None]).to(tl.float32)
    taken = tl.sum(outputs * tl.load(rows_of(do, head, first, rows, D), inside[:, None]), 1)
    if dlse is not None:
        taken -= tl.load(places(dlse, head, first + rows), inside)
    tl.store(places(delta, head, first + rows), taken, inside)
    tl.store(
        places(base, head, first + rows), LOG2_E * tl.load(places(lse, head, first + rows), inside), inside
    )
    if sums is not None:
        tl.store(sums_of(sums, head, first, start, D), 0.0, start < length)


@jit
def visit_queries(
    state: tuple[Value, Value],
    held: tuple[Value, ...],
    read: tuple[Strided, ...],
    sums: Strided | None,
    head: Value,
    bounds: tuple[Value, Value],
    span_: tuple[Value, Value],
    scale: Value,
    MASKED: tl.constexpr,
    D: tl.constexpr,
) -> tuple[Value, Value]:
    """The scores are transposed, so that they are the first operand of dK and dV as they lie."""
    BM: tl.constexpr = queries_in_block(D)
    (dk, dv), (ks, vs, earliest), (q, do, base, delta), (first, length) = state, held, read, span_
    for start in range(bounds[0], bounds[1], BM):
        rows = start + tl.arange(0, BM)
        inside = rows < length
        qs = tl.load(rows_of(q, head, first, rows, D), inside[:, None])
        bases = tl.load(places(base, head, first + rows), inside)
        taken = tl.load(places(delta, head, first + rows), inside)
        dos = tl.load(rows_of(do, head, first, rows, D), inside[:, None])
        scores, dweights = tl.dot(ks, qs.T), tl.dot(vs, dos.T)
        weights = tl.exp2(scores * (scale * LOG2_E) - bases[None, :])
        if MASKED:
            weights = tl.where(rows[None, :] >= earliest[:, None], weights, 0.0)
        # dV runs beside the lanes' work, if they have the registers for the weights in both widths.
        if D > BM:
            dv = tl.dot(weights.to(qs.dtype), dos, dv)
        dscores = (weights * (dweights - taken[None, :])).to(qs.dtype)
        if D <= BM:
            dv = tl.dot(weights.to(qs.dtype), dos, dv)
        if sums is not None:
            dq = tl.dot(ks.T, dscores) if D > BM else tl.dot(dscores.T, ks)
        dk = tl.dot(dscores, qs, dk)
        if sums is not None:
            tl.atomic_add(sums_of(sums, head, first, start, D), dq)
    return dk, dv


@jit(do_not_specialize=_OF_LENGTHS)
def by_keys(
    q: Strided,
    k: Strided,
    v: Strided,
    do: Strided,
    base: Strided,
    delta: Strided,
    dk: Strided,
    dv: Strided,
    sums: Strided | None,
    queries: Side,
    keys: Side,
    scale: float,
    GROUP: tl.constexpr,
    MASK: tl.constexpr,
    D: tl.constexpr,
    PARTS: tl.constexpr,
) -> None:
    """dK and dV of one part of a group of heads, and with `sums` this block's share of dQ."""
    BM: tl.constexpr = queries_in_block(D)
    part, kv_head, start = tl.program_id(1), tl.program_id(1) // PARTS, tl.program_id(0) * KEYS
    (q_first, q_length), (first, length) = span(queries), span(keys)
    columns = start + tl.arange(0, KEYS)
    inside = columns[:, None] < length
    ks = tl.load(rows_of(k, kv_head, first, columns, D), inside)
    vs = tl.load(rows_of(v, kv_head, first, columns, D), inside)

    # Each key is seen from one query on. Only the blocks of queries before `edge` pay for a mask.
    lead = q_length - length if MASK == "bottom_right" else 0
    earliest = tl.where(columns < length, 0 if MASK == "none" else columns + lead, 2**31 - 1)
    begin: Value = 0
    edge: Value = 0
    if MASK != "none":
        begin, edge = max(0, start + lead) // BM * BM, tl.cdiv(max(0, start + lead + KEYS - 1), BM) * BM
    end = tl.where(start < length, q_length, 0)
    edge = tl.where(start + KEYS <= length, tl.minimum(edge, end), end)
    state = tl.zeros((KEYS, D), tl.float32), tl.zeros((KEYS, D), tl.float32)
    for member in range(GROUP // PARTS):
        given = (ks, vs, earliest), (q, do, base, delta), sums, part * (GROUP // PARTS) + member
        state = visit_queries(state, *given, (begin, edge), (q_first, q_length), scale, True, D)
        state = visit_queries(state, *given, (edge, end), (q_first, q_length), scale, False, D)
    tl.store(rows_of(dv, part, first, columns, D), state[1], inside)
    tl.store(rows_of(dk, part, first, columns, D), state[0] * scale, inside)


@jit(do_not_specialize=_OF_LENGTHS)
def finish(sums: Strided, dq: Strided, queries: Side, scale: float, D: tl.constexpr) -> None:
    BM: tl.constexpr = queries_in_block(D)
    head, start = tl.program_id(1), tl.program_id(0) * BM
    first, length = span(queries)
    rows = start + tl.arange(0, BM)
    total = tl.load(sums_of(sums, head, first, start, D), start < length) * scale
    tl.store(rows_of(dq, head, first, rows, D), total.T if D > BM else total, rows[:, None] < length)


@jit(knobs={"BN": [64, 128]}, do_not_specialize=_OF_LENGTHS)
def by_queries(
    q: Strided,
    k: Strided,
    v: Strided,
    do: Strided,
    base: Strided,
    delta: Strided,
    dq: Strided,
    queries: Side,
    keys: Side,
    scale: float,
    GROUP: tl.constexpr,
    MASK: tl.constexpr,
    D: tl.constexpr,
    BN: tl.constexpr,
) -> None:
    """dQ in a fixed order, for which the scores are worked out again."""
    head, start = tl.program_id(1), tl.program_id(0) * KEYS
    (first, length), (kv_first, kv_length) = span(queries), span(keys)
    rows = start + tl.arange(0, KEYS)
    inside = rows < length
    qs = tl.load(rows_of(q, head, first, rows, D), inside[:, None])
    dos = tl.load(rows_of(do, head, first, rows, D), inside[:, None])
    bases = tl.load(places(base, head, first + rows), inside)
    taken = tl.load(places(delta, head, first + rows), inside)
    lag = kv_length - length if MASK == "bottom_right" else kv_length if MASK == "none" else 0
    seen = tl.minimum(rows + lag + 1, kv_length)
    total = tl.zeros((KEYS, D), tl.float32)
    for column in range(0, min(start + KEYS + lag, kv_length), BN):
        columns = column + tl.arange(0, BN)
        ks = tl.load(rows_of(k, head // GROUP, kv_first, columns, D), columns[:, None] < kv_length)
        vs = tl.load(rows_of(v, head // GROUP, kv_first, columns, D), columns[:, None] < kv_length)
        scores, dweights = tl.dot(qs, ks.T), tl.dot(dos, vs.T)
        weights = tl.where(
            columns[None, :] < seen[:, None], tl.exp2(scores * (scale * LOG2_E) - bases[:, None]), 0.0
        )
        total = tl.dot((weights * (dweights - taken[:, None])).to(ks.dtype), ks, total)
    tl.store(rows_of(dq, head, first, rows, D), total * scale, inside[:, None])


@jit(do_not_specialize=["batch", "kv_heads", "group", "seq"])
def on_dense_tensors(
    q: Value,
    k: Value,
    v: Value,
    do: Value,
    base: Value,
    delta: Value,
    dk: Value,
    dv: Value,
    sums: Value,
    batch: int,
    kv_heads: Value,
    group: Value,
    seq: Value,
    scale: float,
    MASK: tl.constexpr,
    D: tl.constexpr,
) -> None:
    """`by_keys` as the commands know it, with no more arguments than a problem has sizes."""
    heads, tokens, size = kv_heads * group, seq.to(tl.int64), D * queries_in_block(D)
    blocks = tl.cdiv(tokens, queries_in_block(D))
    of_q, of_k = (heads * tokens * D, tokens * D, D), (kv_heads * tokens * D, tokens * D, D)
    of_rows, side = (heads * tokens, tokens, 1), (None, None, seq)
    inputs = (q, *of_q), (k, *of_k), (v, *of_k), (do, *of_q), (base, *of_rows), (delta, *of_rows)
    outputs = (dk, *of_k), (dv, *of_k), (sums, heads * blocks * size, blocks * size, size)
    by_keys(*inputs, *outputs, side, side, scale, group, MASK, D, 1)
