"""ReLU(X W1ᵀ) W2ᵀ for a narrow model. The hidden layer never leaves the registers."""

import triton
import triton.language as tl

TILES = [(128, 64, 3, 8), (128, 128, 2, 8), (64, 64, 3, 4), (64, 128, 3, 4), (128, 64, 4, 4), (256, 64, 2, 8)]


@triton.autotune(
    [triton.Config({"BM": m, "BH": h}, num_stages=s, num_warps=w) for m, h, s, w in TILES], ["M", "H"]
)
@triton.jit
def kernel(
    x, w1, w2, y, M, H, stride_x, stride_w1, stride_w2, D: tl.constexpr, BM: tl.constexpr, BH: tl.constexpr
):
    rows = tl.program_id(0) * BM + tl.arange(0, BM)[:, None]
    ds = tl.arange(0, D)
    xs = tl.load(x + rows * stride_x + ds[None, :], mask=rows < M, other=0.0)
    acc = tl.zeros((BM, D), tl.float32)
    for h in range(0, H, BH):
        hs = h + tl.arange(0, BH)
        first = tl.load(w1 + hs[None, :] * stride_w1 + ds[:, None], mask=hs[None, :] < H, other=0.0)
        hidden = tl.maximum(tl.dot(xs, first), 0.0).to(xs.dtype)
        second = tl.load(w2 + ds[None, :] * stride_w2 + hs[:, None], mask=hs[:, None] < H, other=0.0)
        acc = tl.dot(hidden, second, acc)
    tl.store(y + rows * D + ds[None, :], acc, mask=rows < M)


def run(x, w1, w2, kernel=kernel):
    (M, D), H = x.shape, w1.shape[0]
    y = x.new_empty((M, D))
    kernel[lambda meta: (triton.cdiv(M, meta["BM"]),)](
        x, w1, w2, y, M, H, x.stride(0), w1.stride(0), w2.stride(0), D
    )
    return y
