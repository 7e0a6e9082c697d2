"""The first picks of wsmodel.torch.grouped_linear beside torch._grouped_mm, in bfloat16.

Usage: python benchmarks/experts.py
"""

import itertools

import torch
from torch import Tensor

import wsmodel.torch
from comparison import Contender, Trial, compare

#: The experts, their gate or up and their down projection as (n, k), and the rows of prefill and of decode.
MODELS = {
    "mixtral": (8, [(14336, 4096), (4096, 14336)], (8192, 128)),
    "qwen3": (128, [(1536, 2048), (2048, 768)], (32768, 1024)),
}
ROWS = [
    (model, groups, m, n, k, skew)
    for model, (groups, shapes, counts) in MODELS.items()
    for m, (n, k), skew in itertools.product(counts, shapes, (0, 100))
]


def ends_of(groups: int, m: int, skew: int) -> list[int]:
    """The setting `skew`'s shares, dealt to the experts in a random order, as a router would."""
    shares = (torch.randperm(groups).double() + 1) ** (-skew / 100)
    return (shares.cumsum(0) / shares.sum() * m).round().int().tolist()


def trial(_model: str, groups: int, m: int, n: int, k: int, skew: int) -> Trial:
    x = torch.randn(m, k, device="cuda", dtype=torch.bfloat16)
    weights = torch.randn(groups, n, k, device="cuda", dtype=torch.bfloat16)
    ends = ends_of(groups, m, skew)
    offs = torch.tensor(ends, device="cuda", dtype=torch.int32)

    def expected() -> Tensor:
        parts = x.float().tensor_split(ends[:-1])
        return torch.cat([part @ weight.float().T for part, weight in zip(parts, weights, strict=True)])

    return Trial(
        2 * m * n * k,
        Contender(lambda: wsmodel.torch.grouped_linear(x, weights, offs, skew=skew), expected),
        {"grouped_mm": Contender(lambda: torch._grouped_mm(x, weights.mT, offs=offs), expected)},
    )


if __name__ == "__main__":
    compare(("model", "groups", "m", "n", "k", "skew"), ["grouped_mm"], trial, ROWS)
