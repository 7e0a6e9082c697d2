"""Inputs for the kernels in examples/, and what each should give, in fp32."""

import importlib
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from types import ModuleType
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional


@dataclass(frozen=True)
class Maker:
    device: str = "cpu"
    #: Elements between one row's end and the next one's start, which hold NaN.
    gap: int = 0
    dtype: torch.dtype = torch.bfloat16

    def __call__(self, *shape: int, scale: float = 1, dtype: torch.dtype | None = None) -> Tensor:
        whole = scale * torch.randn(*shape[:-1], shape[-1] + self.gap, device=self.device)
        whole[..., shape[-1] :] = math.nan
        return whole.to(dtype or self.dtype)[..., : shape[-1]]

    def weights(self, rows: int, columns: int) -> Tensor:
        return self(rows, columns, scale=max(1, columns) ** -0.5)


class Asking:
    """Stands for a kernel in an example's `run`. It adds options, and keeps the answer."""

    def __init__(self, way: Any, **options: Any) -> None:
        self._way, self._options = way, options
        self.answer: Any = None

    def __getitem__(self, grid: Any) -> Callable[..., None]:
        def call(*arguments: Any, **named: Any) -> None:
            self.answer = self._way[grid](*arguments, **named, **self._options)

        return call


@dataclass(frozen=True)
class Case:
    example: str
    #: From a maker and the sizes to the arguments of the example's `run`.
    inputs: Callable[..., Sequence[Any]]
    reference: Callable[..., Tensor]
    #: The sizes at which it is timed.
    timed: Sequence[tuple[int, ...]]
    options: dict[str, Any] = field(default_factory=dict)
    #: Those of the sizes that a drawn shape changes.
    drawn: tuple[int, ...] = (0,)

    @property
    def module(self) -> ModuleType:
        return importlib.import_module(f"examples.{self.example}")

    def run(self, kernel: Any, inputs: Sequence[Any]) -> Tensor:
        result: Tensor = self.module.run(*inputs, **self.options, kernel=kernel)
        return result

    def expected(self, inputs: Sequence[Any]) -> Tensor:
        wide = [
            each.float() if isinstance(each, Tensor) and each.is_floating_point() else each for each in inputs
        ]
        return self.reference(*wide, **self.options)


def attention(
    q: Tensor, k: Tensor, v: Tensor, causal: bool = False, window: int = 0, cap: float | None = None
) -> Tensor:
    back = torch.arange(q.shape[1], device=q.device)[:, None] - torch.arange(q.shape[1], device=q.device)
    hidden = (back < 0) & causal | (back >= window) & (window > 0)

    def of_head(head: int) -> Tensor:
        scores = q[head] @ k[head].T / q.shape[2] ** 0.5
        return (scores if cap is None else cap * torch.tanh(scores / cap)).masked_fill(
            hidden, -math.inf
        ).softmax(-1) @ v[head]

    return torch.stack([of_head(head) for head in range(len(q))])


def sparse_inputs(make: Maker, rows: int, bands: int, places: int, *, gathers: bool) -> list[Tensor | None]:
    """A quarter of the blocks are there, but the first band has none and the second one."""
    generator = torch.Generator().manual_seed(0)
    kept = torch.rand(bands, places, generator=generator) < 0.25
    kept[:2] = False
    kept[1, -1] = True
    starts = functional.pad(kept.sum(1).cumsum(0), (1, 0))
    # A prediction needs the indices, even if it gets no other data.
    device = "cpu" if make.device == "meta" else make.device
    indices = [
        each.int().to(device)
        for each in (starts, kept.nonzero()[:, 1], torch.randperm(rows, generator=generator))
    ]
    blocks = make(int(kept.sum()), 128, 64, scale=(16 * places) ** -0.5).contiguous()
    return [make(rows, 64 * places), blocks, *indices[:2], indices[2] if gathers else None]


def sparse(x: Tensor, blocks: Tensor, starts: Tensor, places: Tensor, gather: Tensor | None) -> Tensor:
    dense = x.new_zeros(len(starts) - 1, x.shape[1] // 64, *blocks.shape[1:])
    dense[torch.repeat_interleave(starts.diff().long()), places.long()] = blocks
    return (x if gather is None else x[gather.long()]) @ dense.transpose(1, 2).flatten(2).flatten(0, 1).T


def _attention_case(timed: Sequence[tuple[int, ...]], **options: Any) -> Case:
    return Case(
        "attention", lambda make, *shape: [make(*shape) for _ in "qkv"], attention, timed, options, (1,)
    )


FP8 = torch.float8_e4m3fn
SQUARES = [(4096, 4096, 4096), (8192, 8192, 8192), (3000, 5120, 13824)]
ROWS = [(16384, 4096), (8192, 8192), (5000, 12288), (2048, 32768)]
CASES = {
    "matmul": Case(
        "matmul",
        lambda make, m, n, k: [make(m, k), make(k, n, scale=max(1, k) ** -0.5)],
        torch.matmul,
        SQUARES,
        drawn=(0, 1, 2),
    ),
    "matmul_fp8": Case(
        "matmul",
        lambda make, m, n, k: [make(m, k, dtype=FP8), make(n, k, scale=0.25, dtype=FP8).T],
        torch.matmul,
        SQUARES,
        drawn=(0, 1, 2),
    ),
    "linear_layernorm": Case(
        "linear_layernorm",
        lambda make, m, n, k: [make(m, k), make.weights(n, k), make(n), make(m, n), make(n), make(n)],
        lambda x, w, bias, residual, gamma, beta: functional.layer_norm(
            x @ w.T + bias + residual, bias.shape, gamma, beta
        ),
        [(32768, 512, 2048), (65536, 256, 1024)],
    ),
    "linear_softmax": Case(
        "linear_softmax",
        lambda make, m, n, k: [make(m, k), make.weights(n, k)],
        lambda x, w: (x @ w.T).softmax(-1),
        [(32768, 256, 7168), (50000, 128, 4096)],
    ),
    "gated": Case(
        "gated",
        lambda make, m, n, k: [make(m, k), make.weights(n, k), make.weights(n, k)],
        lambda x, gate, up: functional.silu(x @ gate.T) * (x @ up.T),
        [(4096, 14336, 4096), (1500, 8960, 1536)],
    ),
    "lora": Case(
        "lora",
        lambda make, m, n, k: [make(m, k), make.weights(n, k), make.weights(16, k), make.weights(n, 16)],
        lambda x, w, a, b: x @ w.T + 0.5 * x @ a.T @ b.T,
        [(8192, 4096, 4096), (2500, 6144, 4096)],
    ),
    "mlp": Case(
        "mlp",
        lambda make, m, h, d: [make(m, d), make.weights(h, d), make.weights(d, h)],
        lambda x, w1, w2: (x @ w1.T).relu() @ w2.T,
        [(65536, 2048, 128), (100000, 1024, 64)],
    ),
    "linear_cross_entropy": Case(
        "linear_cross_entropy",
        lambda make, m, v, k: [make(m, k), make.weights(v, k), torch.randint(v, (m,), device=make.device)],
        lambda x, w, labels: functional.cross_entropy(x @ w.T, labels, reduction="none"),
        [(16384, 32000, 2048)],
    ),
    "attention": _attention_case([(128, 4096, 128)]),
    "attention_causal": _attention_case([(128, 4096, 128)], causal=True),
    "attention_window": _attention_case([(64, 8192, 128)], causal=True, window=1024),
    "attention_capped": _attention_case([(64, 8192, 128)], causal=True, cap=30.0),
    "block_sparse": Case(
        "block_sparse", lambda *given: sparse_inputs(*given, gathers=False), sparse, [(8192, 64, 128)]
    ),
    "gathered": Case(
        "block_sparse", lambda *given: sparse_inputs(*given, gathers=True), sparse, [(8192, 64, 128)]
    ),
    "softmax": Case("softmax", lambda make, m, n: [make(m, n, scale=3)], lambda x: x.softmax(-1), ROWS),
    "layernorm": Case(
        "layernorm",
        lambda make, m, n: [make(m, n), make(n), make(n)],
        lambda x, gamma, beta: functional.layer_norm(x, gamma.shape, gamma, beta),
        ROWS,
    ),
}
#: With roles that are written by hand, which Triton cannot run.
ROLE_CASES = {
    f"{name}_roles": replace(CASES[name], example=f"{name}_roles") for name in ("matmul", "attention")
}


def error_of(found: Tensor, expected: Tensor) -> float:
    """The largest, as a share of 2⁻⁶ of its element or of a typical one. NaN if any is."""
    typical = expected.square().mean().sqrt() + 1e-30
    return float(((found.float() - expected).abs() / (2**-6 * torch.maximum(expected.abs(), typical))).max())
