"""Operations of flash-linear-attention (fla-core) and Liger (liger-kernel), as their users call them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from program_cases import Maker


@dataclass(frozen=True)
class Imported:
    """A library's function, which is imported when it is first needed."""

    module: str
    name: str
    more: tuple[Any, ...] = ()

    def load(self) -> Any:
        return getattr(import_module(self.module), self.name)

    def __call__(self, *inputs: Tensor) -> Sequence[Tensor]:
        function = self.load()
        result = getattr(function, "apply", function)(*inputs, *self.more)
        return [each for each in (result if isinstance(result, tuple) else [result]) if each is not None]


@dataclass(frozen=True)
class Operation:
    #: From a maker and the sizes to the inputs.
    inputs: Callable[..., Sequence[Tensor]]
    forward: Imported
    #: The same in plain PyTorch.
    reference: Callable[..., Sequence[Tensor]]
    #: The sizes at which it is timed. A drawn shape changes the first's tokens.
    timed: Sequence[tuple[int, ...]]
    small: tuple[int, ...]
    #: The first so many inputs get gradients, or all.
    trained: int | None = None
    #: FLA refuses its backward pass on Hopper under Triton 3.4 to 3.7.0, which computes that wrongly.
    is_gated: bool = False

    def leaves(self, inputs: Sequence[Tensor], dtype: torch.dtype | None = None) -> list[Tensor]:
        """Copies, as some operations work in place."""
        count = self.trained or len(inputs)
        copies = [each.to(dtype if each.is_floating_point() else None, copy=True) for each in inputs]
        return [each.requires_grad_() for each in copies[:count]] + copies[count:]

    def both_passes(self, inputs: Sequence[Tensor], *, by_reference: bool = False) -> list[Tensor]:
        """The outputs, and then the gradients."""
        leaves = self.leaves(inputs, torch.float32 if by_reference else None)
        outputs = (self.reference if by_reference else self.forward)(*leaves)
        kept = [each.detach().clone() for each in outputs]
        return [*kept, *torch.autograd.grad(outputs, leaves[: self.trained], weights_for(outputs))]


def weights_for(outputs: Sequence[Tensor]) -> list[Tensor]:
    """The outputs' gradients, which are the same in any type."""
    generator = torch.Generator(outputs[0].device).manual_seed(1)
    return [
        torch.randn(each.shape, generator=generator, device=each.device).bfloat16().to(each.dtype)
        for each in outputs
    ]


def error_of(found: Tensor, expected: Tensor) -> float:
    """As FLA's own tests have it: the error's root mean square, over the expected values'."""
    return float((found.float() - expected.float()).norm() / expected.float().norm())


def _fla(module: str, function: str) -> Imported:
    return Imported(f"fla.ops.{module}", function)


def _liger(module: str, function: str, *more: Any) -> Imported:
    return Imported(f"liger_kernel.ops.{module}", function, more)


def _heads(make: Maker, tokens: int, batch: int, heads: int, size: int) -> list[Tensor]:
    return [make(batch, tokens, heads, size) for _ in "qkv"]


def _gates(make: Maker, *shape: int) -> Tensor:
    return functional.logsigmoid(make(*shape, dtype=torch.float32)) / 16


def _delta_inputs(make: Maker, tokens: int, batch: int, heads: int, size: int) -> list[Tensor]:
    q, k, v = _heads(make, tokens, batch, heads, size)
    unit = [functional.normalize(each, dim=-1) for each in (q, k)]
    return [*unit, v, _gates(make, batch, tokens, heads), make(batch, tokens, heads).sigmoid()]


def _retention(*qkv: Tensor) -> list[Tensor]:
    naive = import_module("fla.ops.retention.naive").naive_retention
    return [naive(*(each.transpose(1, 2) for each in qkv)).transpose(1, 2)]


def _delta_rule(q: Tensor, k: Tensor, v: Tensor, g: Tensor, beta: Tensor) -> Sequence[Tensor]:
    return _fla("gated_delta_rule.naive", "naive_chunk_gated_delta_rule")(q, k, v, g, beta)


def _rope_inputs(make: Maker, tokens: int, batch: int, heads: int, size: int) -> list[Tensor]:
    angles = make(1, tokens, size // 2, scale=3).repeat(1, 1, 2)
    qk = [make(batch, tokens, count, size).transpose(1, 2) for count in (heads, heads // 4)]
    return [*qk, angles.cos(), angles.sin()]


def _rope(q: Tensor, k: Tensor, cos: Tensor, sin: Tensor) -> list[Tensor]:
    halves = [each.chunk(2, -1) for each in (q, k)]
    return [torch.cat([a, b], -1) * cos + torch.cat([-b, a], -1) * sin for a, b in halves]


#: Tokens, batch, heads and head size.
SEQUENCES, FEW = [(4096, 4, 16, 128), (2048, 8, 16, 64)], (100, 1, 2, 64)
OPERATIONS = {
    "simple_gla": Operation(
        lambda make, t, b, h, d: [*_heads(make, t, b, h, d), _gates(make, b, t, h)],
        _fla("simple_gla", "chunk_simple_gla"),
        _fla("simple_gla.naive", "naive_chunk_simple_gla"),
        SEQUENCES,
        FEW,
        is_gated=True,
    ),
    "gla": Operation(
        lambda make, t, b, h, d: [*_heads(make, t, b, h, d), _gates(make, b, t, h, d).to(make.dtype)],
        _fla("gla", "chunk_gla"),
        _fla("gla.naive", "naive_recurrent_gla"),
        SEQUENCES,
        FEW,
    ),
    "retention": Operation(_heads, _fla("retention", "chunk_retention"), _retention, SEQUENCES, FEW),
    "gated_delta_rule": Operation(
        _delta_inputs,
        _fla("gated_delta_rule", "chunk_gated_delta_rule"),
        _delta_rule,
        SEQUENCES,
        FEW,
        is_gated=True,
    ),
    "rms_norm": Operation(
        lambda make, m, n: [make(m, n), make(n)],
        _liger("rms_norm", "LigerRMSNormFunction", 1e-6),
        lambda x, w: [functional.rms_norm(x, w.shape, w, 1e-6)],
        [(16384, 4096), (8192, 7168)],
        (5, 1008),
    ),
    "layer_norm": Operation(
        lambda make, m, n: [make(m, n), make(n), make(n)],
        _liger("layer_norm", "LigerLayerNormFunction", 1e-6),
        lambda x, w, b: [functional.layer_norm(x, w.shape, w, b, 1e-6)],
        [(16384, 4096), (32768, 1280)],
        (5, 1008),
    ),
    "swiglu": Operation(
        lambda make, m, n: [make(m, n), make(m, n)],
        _liger("swiglu", "LigerSiLUMulFunction"),
        lambda a, b: [functional.silu(a) * b],
        [(8192, 14336), (16384, 3072)],
        (5, 1008),
    ),
    "rope": Operation(
        _rope_inputs,
        _liger("rope", "LigerRopeFunction"),
        _rope,
        [(4096, 4, 32, 128), (2048, 8, 28, 64)],
        (5, 2, 12, 64),
        trained=2,
    ),
    "cross_entropy": Operation(
        lambda make, m, n: [make(m, n), torch.randint(n, (m,), device=make.device)],
        _liger("cross_entropy", "LigerCrossEntropyFunction", None),
        lambda x, labels: [functional.cross_entropy(x, labels)],
        [(2048, 128256), (8192, 32000)],
        (5, 1008),
        trained=1,
    ),
}
