"""First picks of wsmodel.torch.block_scaled_linear, beside torch._scaled_mm and, if installed, DeepGEMM.

All promote their sums. `per_tensor` has one scale for each operand, and so less to do. `blockwise` has the
same scales as wsmodel, and needs CUDA 12.9 or later.

Usage: python benchmarks/block_scaled.py
"""

import importlib
import importlib.util

import torch
from torch import Tensor

import wsmodel.torch
from comparison import Contender, Trial, compare

BLOCK = 128
#: N and K of DeepSeek-V3's layers.
LAYERS = [(2112, 7168), (24576, 1536), (32768, 512), (7168, 16384), (4096, 7168), (7168, 2048)]
ROWS = [(m, n, k) for m in (64, 128, 4096) for n, k in LAYERS]
PEERS = ["per_tensor", "blockwise"] + ["deep_gemm"] * bool(importlib.util.find_spec("deep_gemm"))


def trial(m: int, n: int, k: int) -> Trial:
    x, weights = (torch.randn(rows, k, device="cuda").to(torch.float8_e4m3fn) for rows in (m, n))
    scale_a = (torch.rand(k // BLOCK, m, device="cuda") + 0.5).T
    scale_b = torch.rand(-(-n // BLOCK), k // BLOCK, device="cuda") + 0.5
    one = torch.ones((), device="cuda")

    def expected() -> Tensor:
        a = x.float() * scale_a.repeat_interleave(BLOCK, 1)
        return a @ (weights.float() * scale_b.repeat_interleave(BLOCK, 0)[:n].repeat_interleave(BLOCK, 1)).T

    def scaled_mm(of_a: Tensor, of_b: Tensor) -> Tensor:
        return torch._scaled_mm(x, weights.T, of_a, of_b, out_dtype=torch.bfloat16, use_fast_accum=False)

    def deep_gemm() -> Tensor:
        y = x.new_empty((m, n), dtype=torch.bfloat16)
        importlib.import_module("deep_gemm").fp8_gemm_nt((x, scale_a), (weights, scale_b), y)
        return y

    peers = {
        "per_tensor": Contender(lambda: scaled_mm(one, one), lambda: x.float() @ weights.float().T),
        "blockwise": Contender(lambda: scaled_mm(scale_a, scale_b.T), expected),
        "deep_gemm": Contender(deep_gemm, expected),
    }
    ours = Contender(lambda: wsmodel.torch.block_scaled_linear(x, weights, scale_a, scale_b), expected)
    return Trial(2 * m * n * k, ours, {name: peers[name] for name in PEERS})


if __name__ == "__main__":
    compare(("m", "n", "k"), PEERS, trial, ROWS)
