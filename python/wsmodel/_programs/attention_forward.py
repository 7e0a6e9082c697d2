"""Attention's forward pass, for what the built-in family lacks. A program walks the keys of its rows."""

from typing import Any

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

#: The top of a row that has seen no key. It is finite, so that a masked score is infinitely far below it.
_LOWEST = -3.4028234663852886e38
#: The softmax's scale, the soft cap, and the scales of Q, K and V. All but the first may be None.
Scales = tuple[Any, Any, Any, Any, Any]


def padded(columns: int) -> int:
    """A tile's width. Rows of less than 64 B would move slowly."""
    return (columns + 31) // 32 * 32


def tiles_for(rows: int, D: int, DV: int, page: int, window: int, is_fp8: bool) -> tuple[int, int]:
    """A tile's rows and its keys."""
    # Half of a larger tile would lie outside the window.
    if 0 < window <= 256:
        return 64, 64
    is_wide = padded(D) + padded(DV) > 320 or padded(DV) > 128
    # An SM then holds two programs, and one widens its keys while the other multiplies.
    is_paired = is_fp8 and rows <= 64
    keys = 64 if is_wide or is_paired or page % 128 == 64 else 128
    # Narrow heads are bound by the softmax, and leave the registers for a third warpgroup.
    if max(D, DV) <= 64 and rows >= 2048 and not (window or is_fp8):
        return 192, keys
    return 64 if rows <= 64 else 128, keys


def lift_of(dtype: Any) -> int:
    """The logarithm of a row's largest weight. FP16's would underflow after a sink if that were 1."""
    return 15 if dtype == tl.float16 else 0


@jit
def factors_of(scales: Scales) -> tuple[Value, Value]:
    """From a dot to the argument of the cap, and from a score to its logit."""
    scale, cap, scale_q, scale_k, _ = scales
    if scale_q is not None:
        scale *= tl.load(scale_q)
    if scale_k is not None:
        scale *= tl.load(scale_k)
    # Tensors of zeros may have the scale zero, whose product with a masked score would be NaN.
    if scale_q is not None or scale_k is not None:
        scale = tl.where(scale == 0, 1e-30, scale)
    if cap is None:
        return None, scale
    return scale / cap, cap


@jit
def normalized(
    top: Value, total: Value, sinks: Value, head: Value, scales: Scales, LIFT: tl.constexpr
) -> tuple[Value, Value]:
    """The factor for a row's sums, and its log-sum-exp."""
    kept: Value = 1.0
    logit = top * factors_of(scales)[1]
    if sinks is not None:
        sink = tl.load(sinks + head).to(tl.float32)
        excess = sink - logit
        kept, logit = tl.exp(tl.minimum(-excess, 0.0)), tl.maximum(logit, sink)
        total = total * kept + tl.exp(tl.minimum(excess, 0.0)) * 2.0**LIFT
    if scales[4] is not None:
        kept *= tl.load(scales[4])
    return tl.where(total > 0, kept / total, 0.0), logit + tl.log(total * 2.0**-LIFT)


@jit
def key_rows(
    tensor: Strided,
    table: Value,
    head: Value,
    start: Value,
    span_: Value,
    BN: tl.constexpr,
    PAGE: tl.constexpr,
) -> Value:
    first, end = span_
    keys = start + tl.arange(0, BN)
    if table is None:
        return places(tensor, head, first + keys)
    # Within one page the tile is a box, which TMA loads.
    key = start if PAGE % BN == 0 else tl.minimum(keys, end - 1)
    tokens = start % PAGE + tl.arange(0, BN) if PAGE % BN == 0 else keys % PAGE
    page = tl.load(table[0] + tl.program_id(2).to(tl.int64) * table[1] + key // PAGE)
    base, by_page, by_head, by_token = tensor
    return base + page.to(tl.int64) * by_page + head.to(tl.int64) * by_head + tokens.to(tl.int64) * by_token


@shipped("queries", "keys", "lse", "table", "kv_mask", "window", "parts")
def attend(
    q: Strided,
    k: Strided,
    v: Strided,
    o: Strided,
    lse: Any,
    parts: Value,
    queries: Side,
    keys: Side,
    table: tuple[Value, Value] | None,
    kv_mask: KeyMask,
    window: Value,
    sinks: Value,
    slopes: Value,
    scales: Scales,
    GROUP: tl.constexpr,
    PACKED: tl.constexpr,
    MASK: tl.constexpr,
    D: tl.constexpr,
    DV: tl.constexpr,
    PAGE: tl.constexpr,
    BM: tl.constexpr,
    BN: tl.constexpr,
) -> None:
    """The grid has blocks of rows, sets of `PACKED` heads, and sequences. A token has a row for each head.

    With `parts`, so many programs share a block's keys. A row of `o` then has the sums of each, and a row of
    `lse` their tops and then their totals.
    """
    block = tl.program_id(0) if parts is None else tl.program_id(0) // parts
    (first, length), (kv_first, kv_length) = span(queries), span(keys)
    if (queries[0] is not None or queries[1] is not None) and block * BM // PACKED >= length:
        return
    rows = block * BM + tl.arange(0, BM)
    tokens, kv_head = rows // PACKED, tl.program_id(1) // (GROUP // PACKED)
    heads = tl.program_id(1) if PACKED == 1 else tl.program_id(1) * PACKED + rows % PACKED
    qs = load_rows(places(q, heads, first + tokens), tokens < length, D, padded(D))
    to_cap, to_logit = factors_of(scales)
    factor = to_logit * LOG2_E
    LIFT: tl.constexpr = lift_of(qs.dtype)

    # Some row sees the keys from `begin` to `end`, and every row those from `low` to `high`.
    lag = 0 if MASK == "top_left" else kv_length - length
    earliest, latest = block * BM // PACKED + lag, min((block * BM + BM - 1) // PACKED, length - 1) + lag
    begin: Value = 0
    end = high = kv_length
    if MASK != "none":
        end, high = min(latest + 1, kv_length), min(earliest + 1, kv_length)
    if window is not None:
        begin, low = max(earliest - window + 1, 0), latest - window + 1
    if table is not None and PAGE % BN == 0:
        begin = begin // BN * BN
    if parts is not None:
        part, share = tl.program_id(0) % parts, tl.cdiv(max(end - begin, 0), BN * parts) * BN
        begin += part * share
        end = min(end, begin + share)
    positions, columns = tokens + lag, tl.arange(0, BN)[None, :]
    if slopes is not None:
        decay = tl.load(slopes + heads + 0 * rows).to(tl.float32) / to_logit

    top, total = tl.full((BM,), _LOWEST, tl.float32), tl.zeros((BM,), tl.float32)
    sums, peak = tl.zeros((BM, padded(DV)), tl.float32), top
    for start in range(begin, end, BN):
        inside = start + tl.arange(0, BN) < end
        ks = load_rows(key_rows(k, table, kv_head, start, (kv_first, end), BN, PAGE), inside, D, padded(D))
        scores = tl.dot(qs, ks.to(qs.dtype).T)
        if to_cap is not None:
            scores = tl.math.fast_tanhf(scores * to_cap)
        own = (positions - start)[:, None]
        if slopes is not None:
            scores -= decay[:, None] * tl.abs(own.to(tl.float32) - columns.to(tl.float32))
        if kv_mask is not None:
            is_shown = are_shown(kv_mask, start + tl.arange(0, BN), inside)
            scores = tl.where(is_shown[None, :], scores, -float("inf"))
        # Only the tiles on an edge pay for a mask.
        if start + BN > high:
            last = kv_length - 1 - start if MASK == "none" else tl.minimum(own, kv_length - 1 - start)
            scores = tl.where(columns <= last, scores, -float("inf"))
        if window is not None and start < low:
            scores = tl.where(columns > own - window, scores, -float("inf"))
        # Each tile has its own top, whose weight is then exact, unless that lets the sums grow too far.
        own_top = tl.max(scores, 1)
        peak = tl.maximum(peak, own_top)
        new_top = tl.where((peak - own_top) * factor < 32, own_top, top)
        # The top comes off before the factor applies, as one multiply-add rounds huge scores too coarsely.
        weights = tl.exp2((scores - new_top[:, None]) * factor + LIFT)
        kept = tl.exp2((top - new_top) * factor)
        top, total = new_top, total * kept + tl.sum(weights, 1)
        vs = load_rows(key_rows(v, table, kv_head, start, (kv_first, end), BN, PAGE), inside, DV, padded(DV))
        sums = tl.dot(weights.to(qs.dtype), vs.to(qs.dtype), sums * kept[:, None])

    outputs, inside = places(o, heads, first + tokens), tokens < length
    if parts is None:
        share, logs = normalized(top, total, sinks, heads, scales, LIFT)
        store_rows(outputs, sums * share[:, None], inside, DV)
        if lse is not None:
            tl.store(places(lse, heads, first + tokens), logs, inside)
    else:
        store_rows(outputs + part * DV, sums, inside, DV)
        tl.store(places(lse, heads, first + tokens) + part, top, inside)
        tl.store(places(lse, heads, first + tokens) + parts + part, total, inside)


@shipped("queries", "lse", "of_parts", "parts")
def combine(
    sums: Strided,
    of_parts: Strided,
    o: Strided,
    lse: Strided | None,
    parts: Value,
    queries: Side,
    sinks: Value,
    scales: Scales,
    DV: tl.constexpr,
    PARTS: tl.constexpr,
) -> None:
    """One head of one token, from what `attend` has left. `PARTS` is at least `parts`."""
    head, (first, length), own = tl.program_id(1), span(queries), tl.arange(0, PARTS)
    token, is_query = first + tl.program_id(0), tl.program_id(0) < length
    inside = (own < parts) & is_query
    tops = tl.load(places(of_parts, head, token) + own, inside, _LOWEST)
    totals = tl.load(places(of_parts, head, token) + parts + own, inside)
    tile = load_rows(places(sums, head, token) + own * DV, inside, DV, DV)
    top = tl.max(tops)
    kept = tl.exp((tops - top) * factors_of(scales)[1])
    share, logs = normalized(top, tl.sum(totals * kept), sinks, head, scales, lift_of(o[0].dtype.element_ty))
    tl.store(places(o, head, token) + tl.arange(0, DV), tl.sum(tile * kept[:, None], 0) * share, is_query)
    if lse is not None:
        tl.store(places(lse, head, token), logs, is_query)


_attend = jit(attend.fn)


@jit(do_not_specialize=["batch", "kv_heads", "group", "seq", "window"])
def on_dense_tensors(
    q: Value,
    k: Value,
    v: Value,
    o: Value,
    batch: int,
    kv_heads: Value,
    group: Value,
    seq: Value,
    window: Value,
    scale: float,
    cap: float | None,
    D: tl.constexpr,
    BM: tl.constexpr,
    BN: tl.constexpr,
) -> None:
    """`attend` as the commands know it, with no more arguments than a problem has sizes."""
    size, side = seq.to(tl.int64) * D, (None, None, seq)
    of_q, of_k = (kv_heads * group * size, size, D), (kv_heads * size, size, D)
    tensors, scales = ((q, *of_q), (k, *of_k), (v, *of_k), (o, *of_q)), (scale, cap, None, None, None)
    _attend(
        *tensors,
        None,
        None,
        side,
        side,
        None,
        None,
        window,
        None,
        None,
        scales,
        group,
        1,
        "top_left",
        D,
        D,
        0,
        BM,
        BN,
    )
