from concurrent.futures import ThreadPoolExecutor

import torch
from torch import Tensor, nn

from wsmodel import _native, _streams
from wsmodel._errors import InputError
from wsmodel.torch import _launch
from wsmodel.torch._functions import linear
from wsmodel.torch._layout import Operand, operand_of

#: With any other input, PyTorch's layer gives PyTorch's own result or error.
_CASTABLE = (*_launch.DTYPES, torch.float32)


class Linear(nn.Linear):
    """Runs wsmodel's kernels while it works in bfloat16 or float16 on a GPU, and otherwise PyTorch's."""

    def forward(self, input: Tensor) -> Tensor:
        weight = self.weight
        if _launch.is_served(weight) and not input.is_nested and input.dtype in _CASTABLE:
            return linear(input, weight, self.bias)
        return super().forward(input)


def _can_swap(module: nn.Linear) -> bool:
    # A subclass of either has ways of its own, as quantized and sharded ones do.
    return (
        type(module) in (nn.Linear, Linear)
        and type(module.weight) is nn.Parameter
        and _launch.is_served(module.weight)
    )


def _compile_ahead(layers: list[nn.Linear], max_tokens: int) -> None:
    distinct: dict[tuple[Operand, bool, torch.dtype, torch.device], Tensor] = {}
    for layer in layers:
        weight = layer.weight
        if weight.numel() > 0 and (b := operand_of(weight.shape, weight.stride(), weight.data_ptr(), False)):
            distinct[b, layer.bias is not None, weight.dtype, weight.device] = weight
    counts = _native.call("size_classes", {"most": max_tokens})["classes"]
    with ThreadPoolExecutor() as pool:
        plans = [
            pool.submit(
                _launch.plan_for,
                Operand(tokens, b.depth, False, b.depth, 0, 16),
                b,
                1,
                weight,
                has_bias,
                False,
                _streams.place_of(weight)[1],
            )
            for (b, has_bias, _, _), weight in distinct.items()
            for tokens in counts
        ]
    for plan in plans:
        plan.result()


def patch(model: nn.Module, max_tokens: int) -> list[str]:
    """Makes each `nn.Linear` that is bfloat16 or float16 on a GPU a `Linear`, and returns their names.

    Their parameters and hooks stay as they are. The forward kernels for up to `max_tokens` rows are compiled
    and loaded now, and any others on first use.
    """
    if not 1 <= max_tokens <= 1 << 30:
        raise InputError(f"max_tokens: expected a whole number from 1 to {1 << 30}, not {max_tokens}")
    layers = {
        name: each for name, each in model.named_modules() if isinstance(each, nn.Linear) and _can_swap(each)
    }
    if not layers:
        raise InputError("the model has no nn.Linear in bfloat16 or float16 on a GPU; move it there first")
    _compile_ahead(list(layers.values()), max_tokens)
    for layer in layers.values():
        layer.__class__ = Linear
    return list(layers)
