"""SiLU(X Gᵀ) ⊙ X Uᵀ: two GEMMs that share each tile of X."""

import triton
import triton.language as tl

TILES = [
    (128, 128, 64, 3, 8),
    (128, 128, 64, 4, 8),
    (128, 64, 64, 4, 4),
    (256, 64, 64, 3, 8),
    (64, 128, 64, 4, 4),
    (64, 64, 128, 3, 4),
]


@triton.jit
def silu(x):
    return x * tl.sigmoid(x)


@triton.autotune(
    [triton.Config({"BM": m, "BN": n, "BK": k}, num_stages=s, num_warps=w) for m, n, k, s, w in TILES],
    ["M", "N", "K"],
)
@triton.jit
def kernel(x, gate, up, y, M, N, K, stride_x, stride_w, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    rows = tl.program_id(0) * BM + tl.arange(0, BM)[:, None]
    columns = tl.program_id(1) * BN + tl.arange(0, BN)[None, :]
    g = tl.zeros((BM, BN), tl.float32)
    u = tl.zeros((BM, BN), tl.float32)
    for k in range(0, K, BK):
        ks = k + tl.arange(0, BK)
        xs = tl.load(x + rows * stride_x + ks[None, :], mask=(rows < M) & (ks[None, :] < K), other=0.0)
        offsets, inside = columns * stride_w + ks[:, None], (columns < N) & (ks[:, None] < K)
        g += tl.dot(xs, tl.load(gate + offsets, mask=inside, other=0.0))
        u += tl.dot(xs, tl.load(up + offsets, mask=inside, other=0.0))
    tl.store(y + rows * N + columns, silu(g) * u, mask=(rows < M) & (columns < N))


def run(x, gate, up, kernel=kernel):
    (M, K), N = x.shape, gate.shape[0]
    y = x.new_empty((M, N))
    kernel[lambda meta: (triton.cdiv(M, meta["BM"]), triton.cdiv(N, meta["BN"]))](
        x, gate, up, y, M, N, K, x.stride(0), gate.stride(0)
    )
    return y
