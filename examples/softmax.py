"""The softmax of each row, which a program holds whole."""

import triton
import triton.language as tl


@triton.autotune([triton.Config({}, num_warps=w) for w in (2, 4, 8, 16, 32)], ["N"])
@triton.jit
def kernel(x, y, N, stride_x, stride_y, BLOCK: tl.constexpr):
    row = tl.program_id(0).to(tl.int64)
    columns = tl.arange(0, BLOCK)
    values = tl.load(x + row * stride_x + columns, mask=columns < N, other=-float("inf")).to(tl.float32)
    weights = tl.exp(values - tl.max(values, 0))
    tl.store(y + row * stride_y + columns, weights / tl.sum(weights, 0), mask=columns < N)


def run(x, out=None, kernel=kernel):
    M, N = x.shape
    y = x.new_empty((M, N)) if out is None else out
    kernel[(M,)](x, y, N, x.stride(0), y.stride(0), triton.next_power_of_2(N))
    return y
