"""X Wᵀ + scale · (X Aᵀ) Bᵀ, where A and B have a small rank."""

import triton
import triton.language as tl

TILES = [
    (128, 256, 64, 3, 8),
    (128, 128, 64, 4, 8),
    (128, 128, 64, 4, 4),
    (256, 128, 64, 3, 8),
    (64, 128, 64, 4, 4),
]


@triton.autotune(
    [triton.Config({"BM": m, "BN": n, "BK": k}, num_stages=s, num_warps=w) for m, n, k, s, w in TILES],
    ["M", "N", "K"],
)
@triton.jit
def kernel(
    x,
    w,
    a,
    b,
    y,
    M,
    N,
    K,
    stride_x,
    stride_w,
    stride_a,
    scale,
    R: tl.constexpr,
    BM: tl.constexpr,
    BN: tl.constexpr,
    BK: tl.constexpr,
):
    rows = tl.program_id(0) * BM + tl.arange(0, BM)[:, None]
    columns = tl.program_id(1) * BN + tl.arange(0, BN)[None, :]
    ranks = tl.arange(0, R)
    acc = tl.zeros((BM, BN), tl.float32)
    low = tl.zeros((BM, R), tl.float32)
    for k in range(0, K, BK):
        ks = k + tl.arange(0, BK)
        xs = tl.load(x + rows * stride_x + ks[None, :], mask=(rows < M) & (ks[None, :] < K), other=0.0)
        ws = tl.load(w + columns * stride_w + ks[:, None], mask=(columns < N) & (ks[:, None] < K), other=0.0)
        down = tl.load(a + ranks[None, :] * stride_a + ks[:, None], mask=ks[:, None] < K, other=0.0)
        acc = tl.dot(xs, ws, acc)
        low = tl.dot(xs, down, low)
    up = tl.load(b + columns * R + ranks[:, None], mask=columns < N, other=0.0)
    acc = tl.dot((low * scale).to(up.dtype), up, acc)
    tl.store(y + rows * N + columns, acc, mask=(rows < M) & (columns < N))


def run(x, w, a, b, kernel=kernel):
    (M, K), N = x.shape, w.shape[0]
    y = x.new_empty((M, N))
    strides = x.stride(0), w.stride(0), a.stride(0)
    kernel[lambda meta: (triton.cdiv(M, meta["BM"]), triton.cdiv(N, meta["BN"]))](
        x, w, a, b.contiguous(), y, M, N, K, *strides, 0.5, a.shape[0]
    )
    return y
