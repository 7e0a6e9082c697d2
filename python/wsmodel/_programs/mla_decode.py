"""Multi-head latent attention for one new token of each sequence. A tile of the cache is both K and V."""

from typing import Any

import wsmodel.language as tl
from wsmodel._jit.kernel import jit

Value = Any

LATENT, ROTARY = 512, 64
#: Of a program, and of a trip of its loop.
HEADS, KEYS = 64, 64
LOG2_E = 1.4426950408889634
MOST_WEIGHT = 16.0
#: It is finite, so that a row with no keys gets zeros and not NaN.
LOWEST = -3.4e38


@jit(do_not_specialize=["table_stride", "pages"])
def attend(
    q: Value,
    cache: Value,
    table: Value,
    lengths: Value,
    o: Value,
    lse: Value,
    heads: tl.constexpr,
    q_strides: tuple[Value, Value],
    cache_strides: tuple[Value, Value],
    table_stride: int,
    pages: int,
    scale: float,
    PAGE: tl.constexpr,
) -> None:
    """The grid has blocks of heads, parts of the keys, and sequences. Each part has results of its own."""
    rows = tl.program_id(0) * HEADS + tl.arange(0, HEADS)
    part, parts, sequence = tl.program_id(1), tl.num_programs(1), tl.program_id(2).to(tl.int64)
    latent, rotary = tl.arange(0, LATENT)[None, :], LATENT + tl.arange(0, ROTARY)[None, :]
    q += sequence * q_strides[0] + rows[:, None].to(tl.int64) * q_strides[1]
    q_latent, q_rotary = (
        tl.load(q + latent, rows[:, None] < heads),
        tl.load(q + rotary, rows[:, None] < heads),
    )
    length = pages * PAGE if lengths is None else tl.minimum(tl.load(lengths + sequence), pages * PAGE)
    share = tl.cdiv(length, KEYS * parts) * KEYS

    # The weights are summed along the rows only once, as two warpgroups share each row.
    base, totals = tl.full((HEADS,), LOWEST, tl.float32), tl.zeros((HEADS, KEYS), tl.float32)
    sums = tl.zeros((HEADS, LATENT), tl.float32)
    for start in range(part * share, tl.minimum(length, (part + 1) * share), KEYS):
        keys = start + tl.arange(0, KEYS)
        inside = keys < length
        # Within one page the tile is a box, which TMA loads.
        token = start if PAGE % KEYS == 0 else tl.minimum(keys, length - 1)
        tokens = start % PAGE + tl.arange(0, KEYS) if PAGE % KEYS == 0 else keys % PAGE
        page = sequence * table_stride + token // PAGE
        if table is not None:
            page = tl.load(table + page)
        entries = (cache + page.to(tl.int64) * cache_strides[0] + tokens.to(tl.int64) * cache_strides[1])[
            :, None
        ]
        values = tl.load(entries + latent, inside[:, None])
        scores = tl.dot(q_latent, values.T, tl.dot(q_rotary, tl.load(entries + rotary, inside[:, None]).T))
        scores *= scale * LOG2_E
        if start + KEYS > length:
            scores = tl.where(inside[None, :], scores, -float("inf"))
        weights = tl.exp2(scores - base[:, None])
        # Until a weight grows large, the warpgroups need not compare their scores, nor scale their sums.
        if tl.max(weights > MOST_WEIGHT):
            new_base = tl.maximum(base, tl.max(scores, 1))
            weights, kept = tl.exp2(scores - new_base[:, None]), tl.exp2(base - new_base)[:, None]
            base, totals, sums = new_base, totals * kept, sums * kept
        sums = tl.dot(weights.to(values.dtype), values, sums)
        totals += weights
    total = tl.sum(totals, 1)
    place = (sequence * parts + part) * heads + rows
    tl.store(lse + place, (base + tl.log2(total)) / LOG2_E, rows < heads)
    tl.store(
        o + place[:, None] * LATENT + latent,
        sums * tl.where(total > 0, 1 / total, 0.0)[:, None],
        rows[:, None] < heads,
    )


@jit(do_not_specialize=["heads", "parts"])
def combine(
    parts_o: Value, parts_lse: Value, o: Value, lse: Value, heads: int, parts: int, PARTS: tl.constexpr
) -> None:
    """One head of one sequence. `PARTS` is at least `parts`."""
    head, sequence, own = tl.program_id(0), tl.program_id(1).to(tl.int64), tl.arange(0, PARTS)
    places, columns = (sequence * parts + own) * heads + head, tl.arange(0, LATENT)
    logs = tl.load(parts_lse + places, own < parts, -float("inf"))
    top = tl.maximum(tl.max(logs), LOWEST)
    weights = tl.exp(logs - top)
    total = tl.sum(weights)
    sums = tl.sum(
        weights[:, None]
        * tl.load(parts_o + places[:, None] * LATENT + columns[None, :], own[:, None] < parts),
        0,
    )
    tl.store(o + (sequence * heads + head) * LATENT + columns, sums * tl.where(total > 0, 1 / total, 0.0))
    tl.store(lse + sequence * heads + head, top + tl.log(total))


@jit(do_not_specialize=["batch", "heads", "pages"])
def on_dense_tensors(
    q: Value, cache: Value, o: Value, lse: Value, batch: int, heads: Value, pages: int, scale: float
) -> None:
    """`attend` as the commands know it: each sequence has as many full pages, which lie in order."""
    width: tl.constexpr = LATENT + ROTARY
    attend(
        q,
        cache,
        None,
        None,
        o,
        lse,
        heads,
        (heads * width, width),
        (KEYS * width, width),
        pages,
        pages,
        scale,
        KEYS,
    )
