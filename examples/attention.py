"""Attention, with a causal mask, a sliding window and a soft cap on the scores if they are asked for."""

import triton
import triton.language as tl

TILES = [
    (128, 128, 3, 8),
    (128, 128, 2, 8),
    (128, 64, 3, 8),
    (128, 64, 4, 4),
    (64, 64, 3, 4),
    (64, 128, 3, 4),
]


@triton.jit
def attend(
    acc,
    top,
    total,
    q,
    k,
    v,
    rows,
    first,
    end,
    T,
    stride_t,
    scale,
    cap,
    MASKED: tl.constexpr,
    CAUSAL: tl.constexpr,
    WINDOW: tl.constexpr,
    D: tl.constexpr,
    BN: tl.constexpr,
):
    for start in range(first, end, BN):
        keys = start + tl.arange(0, BN)
        offsets = keys[:, None] * stride_t + tl.arange(0, D)[None, :]
        scores = tl.dot(q, tl.load(k + offsets, mask=keys[:, None] < T, other=0.0).T)
        factor = scale * 1.44269504
        if cap is not None:
            scores = 2 * tl.sigmoid(scores * (2 * scale / cap)) - 1
            factor = cap * 1.44269504
        if MASKED:
            seen = keys[None, :] < T
            if CAUSAL:
                seen &= keys[None, :] <= rows[:, None]
            if WINDOW:
                seen &= keys[None, :] > rows[:, None] - WINDOW
            scores = tl.where(seen, scores, -float("inf"))
        new_top = tl.maximum(top, tl.max(scores, 1) * factor)
        weights = tl.exp2(scores * factor - new_top[:, None])
        kept = tl.exp2(top - new_top)
        total = total * kept + tl.sum(weights, 1)
        acc = tl.dot(
            weights.to(q.dtype), tl.load(v + offsets, mask=keys[:, None] < T, other=0.0), acc * kept[:, None]
        )
        top = new_top
    return acc, top, total


@triton.autotune(
    [triton.Config({"BM": m, "BN": n}, num_stages=s, num_warps=w) for m, n, s, w in TILES],
    ["T", "CAUSAL", "WINDOW"],
)
@triton.jit
def kernel(
    q,
    k,
    v,
    o,
    T,
    stride_h,
    stride_t,
    scale,
    cap,
    CAUSAL: tl.constexpr,
    WINDOW: tl.constexpr,
    D: tl.constexpr,
    BM: tl.constexpr,
    BN: tl.constexpr,
):
    first_row = tl.program_id(0) * BM
    head = tl.program_id(1).to(tl.int64)
    rows = first_row + tl.arange(0, BM)
    ds = tl.arange(0, D)[None, :]
    qs = tl.load(q + head * stride_h + rows[:, None] * stride_t + ds, mask=rows[:, None] < T, other=0.0)
    k += head * stride_h
    v += head * stride_h
    state = tl.zeros((BM, D), tl.float32), tl.full((BM,), -1e30, tl.float32), tl.zeros((BM,), tl.float32)
    # Only the blocks on an edge pay for a mask.
    edge = (first_row if CAUSAL else T) // BN * BN
    if WINDOW:
        edge = max(0, first_row - WINDOW) // BN * BN
    else:
        state = attend(*state, qs, k, v, rows, 0, edge, T, stride_t, scale, cap, False, CAUSAL, WINDOW, D, BN)
    end = min(first_row + BM, T) if CAUSAL else T
    acc, _, total = attend(
        *state, qs, k, v, rows, edge, end, T, stride_t, scale, cap, True, CAUSAL, WINDOW, D, BN
    )
    tl.store(o + (head * T + rows[:, None]) * D + ds, acc / total[:, None], mask=rows[:, None] < T)


def run(q, k, v, causal=False, window=0, cap=None, kernel=kernel):
    """Each is heads by tokens by columns, with the same strides."""
    heads, T, D = q.shape
    o = q.new_empty(q.shape)
    kernel[lambda meta: (triton.cdiv(T, meta["BM"]), heads)](
        q, k, v, o, T, q.stride(0), q.stride(1), D**-0.5, cap, causal, window, D
    )
    return o
