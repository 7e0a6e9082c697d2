"""The first picks of wsmodel.torch.attention beside cuDNN, both through PyTorch.

Usage: python benchmarks/attention.py configs/shapes/attention.csv
"""

import csv
import statistics
import sys
from pathlib import Path

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention

import wsmodel.torch
from timing import median_us, rest_for

SIZES = ("batch", "heads", "kv_heads", "seq", "head_dim")


def speedup(row: dict[str, str]) -> float:
    batch, heads, kv_heads, seq, head_dim = (int(row[name]) for name in SIZES)
    causal = row["causal"] in ("true", "yes")
    q, k, v = (
        torch.randn(batch, count, seq, head_dim, device="cuda", dtype=torch.bfloat16)
        for count in (heads, kv_heads, kv_heads)
    )

    def ours() -> Tensor:
        return wsmodel.torch.attention(q, k, v, is_causal=causal, enable_gqa=True)

    def cudnn() -> Tensor:
        with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
            return scaled_dot_product_attention(q, k, v, is_causal=causal, enable_gqa=heads != kv_heads)

    torch.testing.assert_close(ours(), cudnn(), rtol=2**-6, atol=2**-7)
    flop = 4 * batch * heads * seq * seq * head_dim / (2 if causal else 1)
    own_us, cudnn_us = median_us([ours, cudnn], rest_for(flop))
    print(
        *row.values(),
        f"{own_us:.1f}",
        f"{cudnn_us:.1f}",
        f"{flop / own_us / 1e6:.0f}",
        f"{cudnn_us / own_us:.3f}",
        sep=",",
    )
    return cudnn_us / own_us


def main() -> None:
    torch.manual_seed(0)
    wsmodel.torch.configure(regime="burst")
    rows = list(csv.DictReader(Path(sys.argv[1]).read_text().splitlines()))
    print(*rows[0], "wsmodel_us", "cudnn_us", "tflops", "speedup", sep=",")
    ratios = [speedup(row) for row in rows]
    print(f"geometric mean {statistics.geometric_mean(ratios):.3f}, worst {min(ratios):.3f}", file=sys.stderr)


if __name__ == "__main__":
    main()
