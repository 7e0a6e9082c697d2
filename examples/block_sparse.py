"""X Wᵀ, where W is a list of dense blocks for each band of its rows, and the rows of X are gathered."""

import triton
import triton.language as tl

TILES = [(128, 3, 8), (128, 4, 4), (256, 3, 8), (64, 4, 4), (128, 5, 8)]


@triton.autotune([triton.Config({"BM": m}, num_stages=s, num_warps=w) for m, s, w in TILES], ["M", "N"])
@triton.jit
def kernel(
    x, gather, blocks, starts, places, y, M, N, stride_x, BN: tl.constexpr, BK: tl.constexpr, BM: tl.constexpr
):
    rows = tl.program_id(0) * BM + tl.arange(0, BM)
    band = tl.program_id(1)
    sources = rows
    if gather is not None:
        sources = tl.load(gather + rows, mask=rows < M, other=0)
    ns, ks = tl.arange(0, BN)[None, :], tl.arange(0, BK)
    acc = tl.zeros((BM, BN), tl.float32)
    for block in range(tl.load(starts + band), tl.load(starts + band + 1)):
        first = tl.load(places + block) * BK
        xs = tl.load(x + sources[:, None] * stride_x + first + ks[None, :], mask=rows[:, None] < M, other=0.0)
        acc += tl.dot(xs, tl.load(blocks + (block * BN + ns) * BK + ks[:, None]))
    tl.store(y + rows[:, None] * N + band * BN + ns, acc, mask=rows[:, None] < M)


def run(x, blocks, starts, places, gather=None, kernel=kernel):
    """Band i has the blocks from starts[i] up to starts[i + 1], and block j lies places[j] blocks along K."""
    M, (_, BN, BK), bands = len(x if gather is None else gather), blocks.shape, len(starts) - 1
    y = x.new_empty((M, bands * BN))
    kernel[lambda meta: (triton.cdiv(M, meta["BM"]), bands)](
        x, gather, blocks, starts, places, y, M, bands * BN, x.stride(0), BN, BK
    )
    return y
