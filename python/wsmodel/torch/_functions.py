import math

import torch
from torch import Tensor

from wsmodel._errors import InputError
from wsmodel.torch._launch import run
from wsmodel.torch._operator import gemm

_PLAIN = (Tensor, torch.nn.Parameter)
_is_compiling = torch.compiler.is_compiling
_dispatch_modes = torch._C._len_torch_dispatch_stack
_has_function_mode = torch._C._is_torch_function_mode_enabled
_is_transformed = torch._C._are_functorch_transforms_active
_is_tracing = torch._C._is_tracing


def is_unwatched(a: Tensor, b: Tensor, bias: Tensor | None) -> bool:
    """Whether nothing needs to see the operator. Going round the dispatcher then halves the host's time."""
    if _is_compiling() or type(a) not in _PLAIN or type(b) not in _PLAIN:
        return False
    if bias is not None and type(bias) not in _PLAIN:
        return False
    if torch.is_grad_enabled() and (
        a.requires_grad or b.requires_grad or (bias is not None and bias.requires_grad)
    ):
        return False
    return not (a.is_meta or _dispatch_modes() or _has_function_mode() or _is_transformed() or _is_tracing())


def _product(a: Tensor, b: Tensor, bias: Tensor | None) -> Tensor:
    if torch.is_autocast_enabled():
        dtype = torch.get_autocast_dtype("cuda")
        a, b, bias = a.to(dtype), b.to(dtype), None if bias is None else bias.to(dtype)
    return run(a, b, bias, False) if is_unwatched(a, b, bias) else gemm(a, b, bias, False)


def linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """As `torch.nn.functional.linear`, for bfloat16 or float16 on a Hopper GPU."""
    if weight.dim() != 2:
        raise InputError(f"the weight has the shape {tuple(weight.shape)}, and must be a matrix")
    return _product(input, weight, bias)


def matmul(input: Tensor, other: Tensor) -> Tensor:
    """As `torch.matmul`, for bfloat16 or float16 on a Hopper GPU."""
    if input.dim() == 0 or other.dim() == 0 or input.shape[-1] != other.shape[-min(2, other.dim())]:
        raise InputError(f"cannot multiply {tuple(input.shape)} by {tuple(other.shape)}")
    if other.dim() == 2:
        return _product(input, other.t(), None)
    if other.dim() == 1:
        return _product(input, other.unsqueeze(0), None).squeeze(-1)
    if input.dim() == 1:
        return matmul(input.unsqueeze(0), other).squeeze(-2)
    # Empty views broadcast as their tensors would. `torch.broadcast_shapes` imports SymPy.
    batch = torch.broadcast_tensors(input[..., :0, :0], other[..., :0, :0])[0].shape[:-2]
    count = math.prod(batch)
    a, b = (each.expand(*batch, -1, -1).reshape(count, *each.shape[-2:]) for each in (input, other.mT))
    return _product(a, b, None).view(*batch, input.shape[-2], other.shape[-1])
