"""Attention with its roles written by hand. A block's softmax runs beside the last block's second dot."""

import wsmodel
import wsmodel.language as tl


@wsmodel.jit
def load_rows(channel, base, first, T, stride_t, ROWS: tl.constexpr, D: tl.constexpr):
    rows = first + tl.arange(0, ROWS)[:, None]
    buffer = channel.acquire()
    tl.async_load(buffer, base + rows * stride_t + tl.arange(0, D)[None, :], rows < T)
    channel.put()


@wsmodel.jit
def weigh(scores, top, total, factor):
    new_top = tl.maximum(top, tl.max(scores, 1) * factor)
    weights = tl.exp2(scores * factor - new_top[:, None])
    kept = tl.exp2(top - new_top)
    return weights, kept, new_top, total * kept + tl.sum(weights, 1)


@wsmodel.jit(knobs={"BM": [128], "BN": [64, 128, 176]})
def kernel(q, k, v, o, T, stride_h, stride_t, scale, D: tl.constexpr, BM: tl.constexpr, BN: tl.constexpr):
    first_row = tl.program_id(0) * BM
    head = tl.program_id(1).to(tl.int64)
    # The last block comes first, so that only its scores need a mask.
    blocks = max(1, tl.cdiv(T, BN))
    dtype = q.dtype.element_ty
    queries = tl.channel((BM, D), dtype=dtype)
    keys = tl.channel((BN, D), dtype=dtype)
    values = tl.channel((BN, D), dtype=dtype)

    with tl.role("dma", registers=24):
        load_rows(queries, q + head * stride_h, first_row, T, stride_t, BM, D)
        for block in range(blocks):
            load_rows(keys, k + head * stride_h, (blocks - 1 - block) * BN, T, stride_t, BN, D)
            load_rows(values, v + head * stride_h, (blocks - 1 - block) * BN, T, stride_t, BN, D)

    with tl.role("math", warps=8, registers=240):
        factor = scale * 1.44269504
        qs = queries.get()
        ks = keys.get()
        scores = tl.async_dot(qs, ks.T)
        tl.wait_for_dots(0)
        keys.consumed()
        scores = tl.where(tl.arange(0, BN)[None, :] < T - (blocks - 1) * BN, scores, -float("inf"))
        top, total = tl.full((BM,), -1e30, tl.float32), tl.zeros((BM,), tl.float32)
        weights, kept, top, total = weigh(scores, top, total, factor)
        p = weights.to(dtype)
        acc = tl.zeros((BM, D), tl.float32)
        for _ in range(1, blocks):
            ks = keys.get()
            scores = tl.async_dot(qs, ks.T)
            acc *= kept[:, None]
            vs = values.get()
            acc = tl.async_dot(p, vs, acc)
            tl.wait_for_dots(1)
            keys.consumed()
            weights, kept, top, total = weigh(scores, top, total, factor)
            tl.wait_for_dots(0)
            values.consumed()
            p = weights.to(dtype)
        queries.consumed()
        vs = values.get()
        acc = tl.async_dot(p, vs, acc * kept[:, None])
        tl.wait_for_dots(0)
        values.consumed()
        rows = first_row + tl.arange(0, BM)[:, None]
        tl.store(o + (head * T + rows) * D + tl.arange(0, D)[None, :], acc / total[:, None], rows < T)


def run(q, k, v, kernel=kernel):
    """Each is heads by tokens by columns, with the same strides."""
    heads, T, D = q.shape
    o = q.new_empty(q.shape)
    kernel[lambda meta: (tl.cdiv(T, meta["BM"]), heads)](q, k, v, o, T, q.stride(0), q.stride(1), D**-0.5, D)
    return o
