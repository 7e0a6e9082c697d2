"""The first picks of wsmodel.torch.attention beside cuDNN, both through PyTorch.

Usage: python benchmarks/attention.py configs/shapes/attention.csv
"""

import csv
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention
from torch.profiler import ProfilerActivity, profile

import wsmodel.torch

REPETITIONS = 11
BLOCKING_CYCLES = 1_500_000
SIZES = ("batch", "heads", "kv_heads", "seq", "head_dim")


def median_us(jobs: list[Callable[[], Tensor]], rest_s: float) -> list[float]:
    """The jobs take turns, each on a cold L2 after a rest, queued behind a blocking kernel."""
    junk = torch.zeros(64 << 20, dtype=torch.int32, device="cuda")
    with profile(activities=[ProfilerActivity.CUDA]) as profiler:
        for job in jobs * REPETITIONS:
            torch.cuda.synchronize()
            time.sleep(rest_s)
            junk.max()
            torch.cuda._sleep(BLOCKING_CYCLES)
            job()
            torch.cuda._sleep(1)
        torch.cuda.synchronize()
    events = sorted(
        (event.time_range.start, event.time_range.end, event.name)
        for event in profiler.events()
        if event.device_type.name == "CUDA"
    )
    marks = [i for i, (_, _, name) in enumerate(events) if "spin_kernel" in name]
    if len(marks) != 2 * len(jobs) * REPETITIONS:
        raise RuntimeError("the profiler lost some kernels")
    # A dependent launch may start while the blocking kernel ends.
    spans = [
        max(end for _, end, _ in events[first + 1 : last]) - max(events[first + 1][0], events[first][1])
        for first, last in zip(marks[::2], marks[1::2], strict=True)
    ]
    return [statistics.median(spans[i :: len(jobs)]) for i in range(len(jobs))]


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
    own_us, cudnn_us = median_us([ours, cudnn], rest_s=max(1e-3, 10 * flop / 5e14))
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
