"""softmax(X Wᵀ) along rows that fit a tile, as in the router of a mixture of experts."""

import triton
import triton.language as tl

TILES = [(64, 64, 4, 4), (128, 64, 3, 8), (128, 128, 3, 8), (64, 128, 3, 4), (256, 64, 3, 8)]


@triton.autotune(
    [triton.Config({"BM": m, "BK": k}, num_stages=s, num_warps=w) for m, k, s, w in TILES], ["M", "N", "K"]
)
@triton.jit
def kernel(x, w, y, M, N, K, stride_x, stride_w, BN: tl.constexpr, BM: tl.constexpr, BK: tl.constexpr):
    rows = tl.program_id(0) * BM + tl.arange(0, BM)
    columns = tl.arange(0, BN)
    logits = tl.zeros((BM, BN), tl.float32)
    for k in range(0, K, BK):
        ks = k + tl.arange(0, BK)[None, :]
        xs = tl.load(x + rows[:, None] * stride_x + ks, mask=(rows[:, None] < M) & (ks < K), other=0.0)
        ws = tl.load(w + columns[:, None] * stride_w + ks, mask=(columns[:, None] < N) & (ks < K), other=0.0)
        logits = tl.dot(xs, tl.trans(ws), logits)
    logits = tl.where(columns[None, :] < N, logits, -float("inf"))
    weights = tl.exp(logits - tl.max(logits, 1)[:, None])
    inside = (rows[:, None] < M) & (columns[None, :] < N)
    tl.store(y + rows[:, None] * N + columns[None, :], weights / tl.sum(weights, 1)[:, None], mask=inside)


def run(x, w, kernel=kernel):
    (M, K), N = x.shape, w.shape[0]
    y = x.new_empty((M, N))
    kernel[lambda meta: (triton.cdiv(M, meta["BM"]),)](
        x, w, y, M, N, K, x.stride(0), w.stride(0), max(16, triton.next_power_of_2(N))
    )
    return y
