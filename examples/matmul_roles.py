"""matmul.py with its roles written by hand. A trip's dot runs on while the next is issued."""

import torch

import wsmodel
import wsmodel.language as tl


@wsmodel.jit(knobs={"BM": [128, 192, 256], "BN": range(128, 257, 16), "BK": [64, 128]})
def kernel(
    a,
    b,
    c,
    M,
    N,
    K,
    stride_am,
    stride_ak,
    stride_bk,
    stride_bn,
    stride_cm,
    stride_cn,
    BM: tl.constexpr,
    BN: tl.constexpr,
    BK: tl.constexpr,
):
    rows = tl.program_id(0) * BM + tl.arange(0, BM)[:, None]
    columns = tl.program_id(1) * BN + tl.arange(0, BN)[None, :]
    steps = tl.cdiv(K, BK)
    tiles = tl.channel((BM, BK), (BK, BN), dtype=a.dtype.element_ty)

    with tl.role("dma"):
        for step in range(steps):
            ks = step * BK + tl.arange(0, BK)
            for_a, for_b = tiles.acquire()
            tl.async_load(
                for_a, a + rows * stride_am + ks[None, :] * stride_ak, (rows < M) & (ks[None, :] < K)
            )
            tl.async_load(
                for_b, b + ks[:, None] * stride_bk + columns * stride_bn, (ks[:, None] < K) & (columns < N)
            )
            tiles.put()

    with tl.role("math"):
        acc = tl.zeros((BM, BN), tl.float32)
        for step in range(steps):
            x, y = tiles.get()
            acc = tl.async_dot(x, y, acc)
            tl.wait_for_dots(1)
            if step > 0:
                tiles.consumed()
        tl.wait_for_dots(0)
        if steps > 0:
            tiles.consumed()
        tl.store(c + rows * stride_cm + columns * stride_cn, acc, (rows < M) & (columns < N))


def run(a, b, kernel=kernel):
    (M, K), N = a.shape, b.shape[1]
    c = a.new_empty((M, N), dtype=a.dtype if a.element_size() == 2 else torch.bfloat16)
    kernel[lambda meta: (tl.cdiv(M, meta["BM"]), tl.cdiv(N, meta["BN"]))](
        a, b, c, M, N, K, *a.stride(), *b.stride(), *c.stride()
    )
    return c
