"""C = A B in BF16, FP16 or FP8, with a grouped order of tiles. Rows past the edge wrap around."""

import torch
import triton
import triton.language as tl

TILES = [
    (128, 256, 64, 3, 8),
    (256, 128, 64, 3, 8),
    (128, 128, 64, 4, 4),
    (128, 256, 128, 3, 8),
    (128, 128, 128, 3, 8),
    (64, 128, 64, 4, 4),
    (64, 64, 128, 4, 4),
]


@triton.autotune(
    [triton.Config({"BM": m, "BN": n, "BK": k}, num_stages=s, num_warps=w) for m, n, k, s, w in TILES],
    ["M", "N", "K"],
)
@triton.jit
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
    GROUP: tl.constexpr = 8,
):
    pid = tl.program_id(0)
    in_group = GROUP * tl.cdiv(N, BN)
    first = pid // in_group * GROUP
    height = min(tl.cdiv(M, BM) - first, GROUP)
    rows = (first + pid % in_group % height) * BM + tl.arange(0, BM)
    columns = pid % in_group // height * BN + tl.arange(0, BN)
    ks = tl.arange(0, BK)
    a_ptrs = a + (rows % M)[:, None] * stride_am + ks[None, :] * stride_ak
    b_ptrs = b + ks[:, None] * stride_bk + (columns % N)[None, :] * stride_bn
    acc = tl.zeros((BM, BN), tl.float32)
    for k in range(tl.cdiv(K, BK)):
        x = tl.load(a_ptrs, mask=ks[None, :] < K - k * BK, other=0.0)
        y = tl.load(b_ptrs, mask=ks[:, None] < K - k * BK, other=0.0)
        acc = tl.dot(x, y, acc)
        a_ptrs += BK * stride_ak
        b_ptrs += BK * stride_bk
    inside = (rows[:, None] < M) & (columns[None, :] < N)
    tl.store(c + rows[:, None] * stride_cm + columns[None, :] * stride_cn, acc, mask=inside)


def run(a, b, kernel=kernel):
    (M, K), N = a.shape, b.shape[1]
    c = a.new_empty((M, N), dtype=a.dtype if a.element_size() == 2 else torch.bfloat16)
    kernel[lambda meta: (triton.cdiv(M, meta["BM"]) * triton.cdiv(N, meta["BN"]),)](
        a, b, c, M, N, K, *a.stride(), *b.stride(), *c.stride()
    )
    return c
