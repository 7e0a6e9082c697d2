"""The backward pass of wsmodel.torch.attention, beside cuDNN's and, if it is installed, FlashAttention-3's.

Usage: python benchmarks/attention_backward.py configs/shapes/attention.csv
"""

import csv
import functools
import importlib
import importlib.util
import statistics
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention

import wsmodel.torch
from attention import SIZES
from predicting import predicted_us
from timing import LONG_BLOCKING_CYCLES, median_us, rest_for

COLUMNS = "error_ratio,wsmodel_us,predicted_us,tflops,in_order_us,cudnn_us,speedup,flash_us"
Gradients = Callable[[], Sequence[Tensor]]


def backward_of(
    function: Callable[..., Tensor], inputs: Sequence[Tensor], weights: Tensor, causal: bool
) -> Gradients:
    leaves = [each.detach().requires_grad_() for each in inputs]
    output = function(*leaves, is_causal=causal, enable_gqa=inputs[0].shape[1] != inputs[1].shape[1])
    return functools.partial(torch.autograd.grad, output, leaves, weights.to(output.dtype), retain_graph=True)


def flash(q: Tensor, k: Tensor, v: Tensor, is_causal: bool, enable_gqa: bool) -> Tensor:
    function = importlib.import_module("flash_attn_interface").flash_attn_func
    result: Tensor = function(*(each.transpose(1, 2) for each in (q, k, v)), causal=is_causal)
    return result.transpose(1, 2)


def in_order(gradients: Gradients) -> Sequence[Tensor]:
    torch.use_deterministic_algorithms(True)
    torch.utils.deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]
    try:
        return gradients()
    finally:
        torch.use_deterministic_algorithms(False)


def speedup(row: dict[str, str]) -> float:
    batch, heads, kv_heads, seq, head_dim = (int(row[name]) for name in SIZES)
    causal = row["causal"] in ("true", "yes")
    *inputs, weights = (
        torch.randn(batch, count, seq, head_dim, device="cuda", dtype=torch.bfloat16)
        for count in (heads, kv_heads, kv_heads, heads)
    )
    ours = backward_of(wsmodel.torch.attention, inputs, weights, causal)
    with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
        cudnn = backward_of(scaled_dot_product_attention, inputs, weights, causal)
    jobs: list[Gradients] = [ours, functools.partial(in_order, ours), cudnn]
    if importlib.util.find_spec("flash_attn_interface"):
        jobs.append(backward_of(flash, inputs, weights, causal))

    def last_group(tensor: Tensor) -> Tensor:
        return tensor[-1:, -tensor.shape[1] // kv_heads :].float()

    with sdpa_kernel(SDPBackend.MATH):
        expected = backward_of(
            scaled_dot_product_attention, [*map(last_group, inputs)], last_group(weights), causal
        )()
    errors = torch.tensor(
        [[(last_group(a) - b).abs().max() for a, b in zip(job(), expected, strict=True)] for job in jobs]
    )
    if not (ratio := float((errors[:2] / errors[2]).max())) <= 2:
        raise RuntimeError(f"{row}: the error is {ratio} times cuDNN's")

    flop = 10 * batch * heads * seq * seq * head_dim / (2 if causal else 1)
    own_us, in_order_us, cudnn_us, *flash_us = median_us(jobs, rest_for(flop), LONG_BLOCKING_CYCLES)
    figures = f"{ratio:.2f},{own_us:.1f},{predicted_us(ours):.1f},{flop / own_us / 1e6:.0f},{in_order_us:.1f}"
    figures += f",{cudnn_us:.1f},{cudnn_us / own_us:.3f}"
    print(*row.values(), figures, f"{flash_us[0]:.1f}" if flash_us else "", sep=",", flush=True)
    return cudnn_us / own_us


def main() -> None:
    torch.manual_seed(0)
    rows = list(csv.DictReader(Path(sys.argv[1]).read_text().splitlines()))
    print(*rows[0], COLUMNS, sep=",")
    ratios = [speedup(row) for row in rows if row["head_dim"] in ("64", "128")]
    print(f"geometric mean {statistics.geometric_mean(ratios):.3f}, worst {min(ratios):.3f}", file=sys.stderr)


if __name__ == "__main__":
    main()
