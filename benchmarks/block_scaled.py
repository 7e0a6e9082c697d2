"""The first picks of wsmodel.torch.block_scaled_linear beside torch._scaled_mm, with promoted accumulation.

`per_tensor` has one scale for each operand, and so less to do. `blockwise` has the same scales as wsmodel,
and needs CUDA 12.9 or later.

Usage: python benchmarks/block_scaled.py
"""

import torch
from torch import Tensor

import wsmodel.torch
from comparison import Contender, Trial, compare

BLOCK = 128
#: Layers of DeepSeek-V3, in prefill and in decode, and a cube.
ROWS = [
    (4096, 7168, 16384),
    (4096, 24576, 1536),
    (4096, 4096, 7168),
    (4096, 7168, 2048),
    (128, 7168, 16384),
    (64, 4096, 7168),
    (4096, 4096, 4096),
]


def trial(m: int, n: int, k: int) -> Trial:
    x, weights = (torch.randn(rows, k, device="cuda").to(torch.float8_e4m3fn) for rows in (m, n))
    scale_a = (torch.rand(k // BLOCK, m, device="cuda") + 0.5).T
    scale_b = torch.rand(n // BLOCK, k // BLOCK, device="cuda") + 0.5
    one = torch.ones((), device="cuda")

    def expected() -> Tensor:
        a = x.float() * scale_a.repeat_interleave(BLOCK, 1)
        return a @ (weights.float() * scale_b.repeat_interleave(BLOCK, 0).repeat_interleave(BLOCK, 1)).T

    def scaled_mm(of_a: Tensor, of_b: Tensor) -> Tensor:
        return torch._scaled_mm(x, weights.T, of_a, of_b, out_dtype=torch.bfloat16, use_fast_accum=False)

    return Trial(
        2 * m * n * k,
        Contender(lambda: wsmodel.torch.block_scaled_linear(x, weights, scale_a, scale_b), expected),
        {
            "per_tensor": Contender(lambda: scaled_mm(one, one), lambda: x.float() @ weights.float().T),
            "blockwise": Contender(lambda: scaled_mm(scale_a, scale_b.T), expected),
        },
    )


if __name__ == "__main__":
    compare(("m", "n", "k"), ["per_tensor", "blockwise"], trial, ROWS)
