"""The LayerNorm of each row, which a program holds whole."""

import triton
import triton.language as tl


@triton.autotune([triton.Config({}, num_warps=w) for w in (2, 4, 8, 16, 32)], ["N"])
@triton.jit
def kernel(x, gamma, beta, y, N, stride_x, stride_y, eps, BLOCK: tl.constexpr):
    row = tl.program_id(0).to(tl.int64)
    columns = tl.arange(0, BLOCK)
    inside = columns < N
    values = tl.load(x + row * stride_x + columns, mask=inside, other=0.0).to(tl.float32)
    centered = tl.where(inside, values - tl.sum(values, 0) / N, 0.0)
    scale = tl.rsqrt(tl.sum(centered * centered, 0) / N + eps)
    out = centered * scale * tl.load(gamma + columns, mask=inside) + tl.load(beta + columns, mask=inside)
    tl.store(y + row * stride_y + columns, out, mask=inside)


def run(x, gamma, beta, out=None, kernel=kernel):
    M, N = x.shape
    y = x.new_empty((M, N)) if out is None else out
    kernel[(M,)](x, gamma, beta, y, N, x.stride(0), y.stride(0), 1e-5, triton.next_power_of_2(N))
    return y
