"""The first picks of wsmodel.torch.quantized_linear, with int4 weights in groups of 128.

They run beside cuBLAS on the same weights in bfloat16 and, in decode, beside PyTorch's own int4 kernel.

Usage: python benchmarks/quantized.py
"""

import functools
from typing import NamedTuple

import torch
from torch import Tensor

import wsmodel
import wsmodel.torch
from comparison import Contender, Trial, compare

GROUP_SIZE = 128
MOST_DECODE_ROWS = 16
#: The gate and up projections of Llama 3 8B and 70B.
ROWS = [(m, n, k) for n, k in ((28672, 4096), (57344, 8192)) for m in (1, 16, 4096)]


class Weights(NamedTuple):
    """One matrix in each contender's form."""

    packed: wsmodel.torch.DeviceWeights
    dense: Tensor
    #: Codes of 0 to 15, two in a byte.
    code_pairs: Tensor
    scales_and_zeros: Tensor


@functools.cache
def random_weights(n: int, k: int) -> Weights:
    values = torch.randint(-8, 8, (n, k), device="cuda", dtype=torch.int8)
    scales = ((torch.rand(n, k // GROUP_SIZE, device="cuda") + 0.5) / 256).bfloat16()
    codes = (values + 8).view(torch.uint8)
    return Weights(
        wsmodel.torch.DeviceWeights.of(wsmodel.pack_weights(values, scales, "int4", GROUP_SIZE)),
        (values.view(n, -1, GROUP_SIZE) * scales[..., None]).view(n, k),
        codes[:, ::2] << 4 | codes[:, 1::2],
        torch.stack([scales.T, torch.zeros_like(scales.T)], -1).contiguous(),
    )


def trial(m: int, n: int, k: int) -> Trial:
    x, weights = torch.randn(m, k, device="cuda", dtype=torch.bfloat16), random_weights(n, k)

    def expected() -> Tensor:
        return x.float() @ weights.dense.float().T

    @functools.cache
    def tiled() -> Tensor:
        return torch._convert_weight_to_int4pack(weights.code_pairs, 8)

    peers = {"bf16": Contender(lambda: x @ weights.dense.T, expected)}
    if m <= MOST_DECODE_ROWS:
        peers["int4pack"] = Contender(
            lambda: torch._weight_int4pack_mm(x, tiled(), GROUP_SIZE, weights.scales_and_zeros), expected
        )
    return Trial(
        2 * m * n * k, Contender(lambda: wsmodel.torch.quantized_linear(x, weights.packed), expected), peers
    )


if __name__ == "__main__":
    compare(("m", "n", "k"), ["bf16", "int4pack"], trial, ROWS)
