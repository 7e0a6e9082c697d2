"""LayerNorm(X Wᵀ + bias + residual). A program has whole rows, so nothing is read twice."""

import triton
import triton.language as tl

TILES = [(64, 64, 3, 8), (64, 32, 4, 8), (128, 64, 3, 8), (128, 32, 4, 8), (64, 64, 4, 4), (32, 64, 3, 4)]


@triton.autotune(
    [triton.Config({"BM": m, "BK": k}, num_stages=s, num_warps=w) for m, k, s, w in TILES], ["M", "N", "K"]
)
@triton.jit
def kernel(
    x,
    w,
    bias,
    residual,
    gamma,
    beta,
    y,
    M,
    N,
    K,
    stride_x,
    stride_w,
    stride_r,
    eps,
    BN: tl.constexpr,
    BM: tl.constexpr,
    BK: tl.constexpr,
):
    rows = tl.program_id(0) * BM + tl.arange(0, BM)[:, None]
    columns = tl.arange(0, BN)[None, :]
    acc = tl.zeros((BM, BN), tl.float32)
    for k in range(0, K, BK):
        ks = k + tl.arange(0, BK)
        xs = tl.load(x + rows * stride_x + ks[None, :], mask=(rows < M) & (ks[None, :] < K), other=0.0)
        ws = tl.load(w + columns * stride_w + ks[:, None], mask=(columns < N) & (ks[:, None] < K), other=0.0)
        acc += tl.dot(xs, ws)
    inside = (rows < M) & (columns < N)
    acc += tl.load(bias + columns, mask=columns < N, other=0.0).to(tl.float32)
    acc += tl.load(residual + rows * stride_r + columns, mask=inside, other=0.0).to(tl.float32)
    centered = tl.where(columns < N, acc - tl.sum(acc, 1)[:, None] / N, 0.0)
    scale = tl.rsqrt(tl.sum(centered * centered, 1) / N + eps)[:, None]
    out = centered * scale * tl.load(gamma + columns, mask=columns < N) + tl.load(
        beta + columns, mask=columns < N
    )
    tl.store(y + rows * N + columns, out, mask=inside)


def run(x, w, bias, residual, gamma, beta, kernel=kernel):
    (M, K), N = x.shape, w.shape[0]
    y = x.new_empty((M, N))
    strides = x.stride(0), w.stride(0), residual.stride(0)
    kernel[lambda meta: (triton.cdiv(M, meta["BM"]),)](
        x, w, bias, residual, gamma, beta, y, M, N, K, *strides, 1e-5, max(16, triton.next_power_of_2(N))
    )
    return y
