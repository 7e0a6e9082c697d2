"""Attention's backward pass. A program keeps a block of keys and their gradients, and walks the queries."""

from dataclasses import dataclass

import wsmodel.language as tl
from wsmodel._jit.kernel import jit
from wsmodel._programs.attention_parts import (
    LOG2_E,
    KeyMask,
    Side,
    Strided,
    Value,
    are_shown,
    load_rows,
    places,
    span,
    store_rows,
)
from wsmodel._programs.shipped import shipped

#: The softmax's scale, the soft cap, the window and ALiBi's slopes. All but the first may be None.
Scoring = tuple[Value, Value, Value, Value]
#: Of a program that sums dQ in a fixed order.
QUERIES = 128
#: So that another length compiles nothing.
_OF_LENGTHS = "queries", "keys", "lse", "dlse", "base", "delta", "dsinks", "kv_mask", "scoring"


@dataclass(frozen=True)
class Tiles:
    """The columns of K and V and of their tiles, the keys that a program keeps, and the queries of a trip."""

    columns: int
    value_columns: int
    width: int
    value_width: int
    keys: int
    queries: int

    @property
    def can_add_dq(self) -> bool:
        """Whether the sums of dK and dV leave the registers for a share of dQ."""
        return self.width == self.value_width <= 128


def tiles_for(D: int, DV: int) -> Tiles:
    """As many queries as leave a thread the registers for the scores and their gradients."""
    if max(D, DV) <= 128:
        return Tiles(D, DV, 64, 64, 128, 128) if max(D, DV) <= 64 else Tiles(D, DV, 128, 128, 128, 64)
    width, value_width = (-(-each // 64) * 64 for each in (D, DV))
    return Tiles(D, DV, width, value_width, *((128, 32) if width + value_width <= 320 else (64, 64)))


@jit
def sums_of(sums: Strided, head: Value, token: Value, BM: tl.constexpr) -> Value:
    """A block's sums of dQ, with its longer side down the rows, which two warpgroups then share."""
    return places(sums, head, token // BM) + tl.arange(0, 128)[:, None] * 64 + tl.arange(0, 64)[None, :]


@jit
def weigh(
    scores: Value, bases: Value, positions: Value, keys: Value, head: Value, scoring: Scoring
) -> tuple[Value, Value]:
    """The softmax's weights, and the slope of the soft cap if there is one."""
    scale, cap, _, slopes = scoring
    factor, steepness = scale * LOG2_E, None
    if cap is not None:
        scores = tl.math.fast_tanhf(scores * (scale / cap))
        factor, steepness = cap * LOG2_E, 1 - scores * scores
    logits = scores * factor - bases
    if slopes is not None:
        distances = tl.abs(positions.to(tl.float32) - keys.to(tl.float32))
        logits -= tl.load(slopes + head).to(tl.float32) * LOG2_E * distances
    return tl.exp2(logits), steepness


@shipped(*_OF_LENGTHS)
def prepare(
    o: Strided,
    do: Strided,
    lse: Strided,
    dlse: Strided | None,
    base: Strided,
    delta: Strided,
    sums: Strided | None,
    sinks: Value,
    dsinks: Value,
    queries: Side,
    T: tl.constexpr,
) -> None:
    """Each row's log-sum-exp to base 2, what the softmax takes off its gradients, and its sink's gradient."""
    BM: tl.constexpr = T.queries
    head, start = tl.program_id(1), tl.program_id(0) * BM
    first, length = span(queries)
    rows = start + tl.arange(0, BM)
    inside = rows < length
    outputs = load_rows(places(o, head, first + rows), inside, T.value_columns, T.value_width).to(tl.float32)
    taken = tl.sum(
        outputs * load_rows(places(do, head, first + rows), inside, T.value_columns, T.value_width), 1
    )
    if dlse is not None:
        taken -= tl.load(places(dlse, head, first + rows), inside)
    logs = tl.load(places(lse, head, first + rows), inside)
    tl.store(places(delta, head, first + rows), taken, inside)
    tl.store(places(base, head, first + rows), LOG2_E * logs, inside)
    if sinks is not None:
        weights = tl.where(logs > -float("inf"), tl.exp(tl.load(sinks + head).to(tl.float32) - logs), 0.0)
        tl.store(places(dsinks, head, first + rows), -weights * taken, inside)
    if sums is not None:
        tl.store(sums_of(sums, head, first + start, BM), 0.0, start < length)


@jit
def visit_queries(
    state: tuple[Value, Value],
    held: tuple[Value, ...],
    read: tuple[Strided, ...],
    sums: Strided | None,
    first_head: Value,
    span_: tuple[Value, Value],
    scoring: Scoring,
    T: tl.constexpr,
    HEADS: tl.constexpr,
    bounds: tuple[Value, Value],
    gap: tuple[Value, Value] | None,
    MASKED: tl.constexpr,
) -> tuple[Value, Value]:
    """The scores are transposed, so that they are the first operand of dK and dV as they lie.

    The queries between the `bounds` are visited, but for those in the `gap`, each block for all the heads.
    """
    BM: tl.constexpr = T.queries
    (dk, dv), (ks, vs, level, earliest), (q, do, base, delta), (first, length) = state, held, read, span_
    window = scoring[2]
    visited = bounds[1] - bounds[0] - (0 if gap is None else gap[1] - gap[0])
    # Nested loops would take more registers than there are.
    for trip in range(tl.cdiv(visited, BM) * HEADS):
        head, step = first_head + trip % HEADS, bounds[0] + trip // HEADS * BM
        start = step if gap is None else tl.where(step < gap[0], step, step + (gap[1] - gap[0]))
        rows = start + tl.arange(0, BM)
        inside = rows < length
        qs = load_rows(places(q, head, first + rows), inside, T.columns, T.width)
        # A slope may be negative, and the weights of rows beyond the end must stay finite.
        bases = tl.load(places(base, head, first + rows), inside, 0.0 if scoring[3] is None else float("inf"))
        taken = tl.load(places(delta, head, first + rows), inside)
        dos = load_rows(places(do, head, first + rows), inside, T.value_columns, T.value_width)
        scores, dweights = tl.dot(ks, qs.T), tl.dot(vs, dos.T)
        weights, steepness = weigh(
            scores, bases[None, :], tl.arange(0, BM)[None, :], (level - start)[:, None], head, scoring
        )
        if MASKED and window is None:
            weights = tl.where(rows[None, :] >= earliest[:, None], weights, 0.0)
        elif MASKED:
            distances = (rows[None, :] - earliest[:, None]).to(tl.uint32)
            weights = tl.where(distances < window.to(tl.uint32), weights, 0.0)
        # dV runs beside the lanes' work, if they have the registers for the weights in both widths.
        if T.width > BM and steepness is None:
            dv = tl.dot(weights.to(qs.dtype), dos, dv)
        dscores = weights * (dweights - taken[None, :])
        dscores = (dscores if steepness is None else dscores * steepness).to(qs.dtype)
        if T.width <= BM or steepness is not None:
            dv = tl.dot(weights.to(qs.dtype), dos, dv)
        if sums is not None:
            dq = tl.dot(ks.T, dscores) if T.width > BM else tl.dot(dscores.T, ks)
        dk = tl.dot(dscores, qs, dk)
        if sums is not None:
            tl.atomic_add(sums_of(sums, head, first + start, BM), dq)
    return dk, dv


@shipped(*_OF_LENGTHS)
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
    kv_mask: KeyMask,
    scoring: Scoring,
    GROUP: tl.constexpr,
    MASK: tl.constexpr,
    T: tl.constexpr,
    PARTS: tl.constexpr,
) -> None:
    """dK and dV of one part of a group of heads, and with `sums` this block's share of dQ."""
    BM: tl.constexpr = T.queries
    part, kv_head, start = tl.program_id(1), tl.program_id(1) // PARTS, tl.program_id(0) * T.keys
    (q_first, q_length), (first, length) = span(queries), span(keys)
    columns = start + tl.arange(0, T.keys)
    inside = columns < length
    ks = load_rows(places(k, kv_head, first + columns), inside, T.columns, T.width)
    vs = load_rows(places(v, kv_head, first + columns), inside, T.value_columns, T.value_width)

    # Each key is seen from the query that is level with it on, to the end of the window. Only the blocks of
    # queries before `edge` and from `far` on pay for a mask.
    lead, window = 0 if MASK == "top_left" else q_length - length, scoring[2]
    is_shown = inside if kv_mask is None else are_shown(kv_mask, columns, inside)
    earliest = tl.where(is_shown, 0 if MASK == "none" else columns + lead, 2**31 - 1)
    begin: Value = 0
    edge: Value = 0
    if MASK != "none":
        begin, edge = max(0, start + lead) // BM * BM, tl.cdiv(max(0, start + lead + T.keys - 1), BM) * BM
    far = end = tl.where(start < length, q_length, 0)
    if window is not None:
        end = min(end, start + lead + T.keys - 1 + window)
    edge = tl.where(start + T.keys <= length, tl.minimum(edge, end), end) if kv_mask is None else end
    if window is not None:
        far = min(max(edge, max(0, start + lead + window) // BM * BM), end)
    state = tl.zeros((T.keys, T.width), tl.float32), tl.zeros((T.keys, T.value_width), tl.float32)
    held, first_head = (ks, vs, columns + lead, earliest), part * (GROUP // PARTS)
    given = held, (q, do, base, delta), sums, first_head, (q_first, q_length), scoring, T, GROUP // PARTS
    if window is None:
        state = visit_queries(state, *given, (begin, edge), None, True)
    else:
        state = visit_queries(state, *given, (begin, end), (edge, far), True)
    if kv_mask is None:
        state = visit_queries(state, *given, (edge, far), None, False)
    store_rows(places(dv, part, first + columns), state[1], inside, T.value_columns)
    store_rows(places(dk, part, first + columns), state[0] * scoring[0], inside, T.columns)


@shipped(*_OF_LENGTHS)
def finish(sums: Strided, dq: Strided, queries: Side, scale: float, T: tl.constexpr) -> None:
    BM: tl.constexpr = T.queries
    head, start = tl.program_id(1), tl.program_id(0) * BM
    first, length = span(queries)
    rows = start + tl.arange(0, BM)
    total = tl.load(sums_of(sums, head, first + start, BM), start < length) * scale
    store_rows(places(dq, head, first + rows), total.T if T.width > BM else total, rows < length, T.columns)


@shipped(*_OF_LENGTHS)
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
    kv_mask: KeyMask,
    scoring: Scoring,
    GROUP: tl.constexpr,
    MASK: tl.constexpr,
    T: tl.constexpr,
) -> None:
    """dQ in a fixed order, for which the scores are worked out again."""
    BM: tl.constexpr = QUERIES
    BN: tl.constexpr = 128 if T.can_add_dq else 64 if T.width + T.value_width <= 384 else 32
    head, start = tl.program_id(1), tl.program_id(0) * BM
    (first, length), (kv_first, kv_length) = span(queries), span(keys)
    rows = start + tl.arange(0, BM)
    inside = rows < length
    qs = load_rows(places(q, head, first + rows), inside, T.columns, T.width)
    dos = load_rows(places(do, head, first + rows), inside, T.value_columns, T.value_width)
    bases = tl.load(places(base, head, first + rows), inside)
    taken = tl.load(places(delta, head, first + rows), inside)
    lag, window = 0 if MASK == "top_left" else kv_length - length, scoring[2]
    positions = (rows + lag)[:, None]
    begin = 0 if window is None else max(0, start + lag - window + 1)
    end = kv_length if MASK == "none" else min(start + BM + lag, kv_length)
    total = tl.zeros((BM, T.width), tl.float32)
    for column in range(begin, tl.where(start < length, end, 0), BN):
        columns = column + tl.arange(0, BN)
        ks = load_rows(places(k, head // GROUP, kv_first + columns), columns < kv_length, T.columns, T.width)
        vs = load_rows(
            places(v, head // GROUP, kv_first + columns), columns < kv_length, T.value_columns, T.value_width
        )
        scores, dweights = tl.dot(qs, ks.T), tl.dot(dos, vs.T)
        own, steps = positions - column, tl.arange(0, BN)[None, :]
        weights, steepness = weigh(scores, bases[:, None], own, steps, head, scoring)
        last = kv_length - 1 - column
        seen = steps <= (last if MASK == "none" else tl.minimum(own, last))
        if window is not None:
            seen &= steps > own - window
        if kv_mask is not None:
            seen &= are_shown(kv_mask, columns, columns < kv_length)[None, :]
        dscores = tl.where(seen, weights, 0.0) * (dweights - taken[:, None])
        total = tl.dot((dscores if steepness is None else dscores * steepness).to(ks.dtype), ks, total)
    store_rows(places(dq, head, first + rows), total * scoring[0], inside, T.columns)


_by_keys = jit(by_keys.fn)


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
    heads, tokens, size = kv_heads * group, seq.to(tl.int64), D * tiles_for(D, D).queries
    blocks = tl.cdiv(tokens, tiles_for(D, D).queries)
    of_q, of_k = (heads * tokens * D, tokens * D, D), (kv_heads * tokens * D, tokens * D, D)
    of_rows, side = (heads * tokens, tokens, 1), (None, None, seq)
    inputs = (q, *of_q), (k, *of_k), (v, *of_k), (do, *of_q), (base, *of_rows), (delta, *of_rows)
    outputs = (dk, *of_k), (dv, *of_k), (sums, heads * blocks * size, blocks * size, size)
    _by_keys(*inputs, *outputs, side, side, None, (scale, None, None, None), group, MASK, tiles_for(D, D), 1)
