"""A dense FP8 linear layer, and the operator wsmodel::quantize_fp8 that prepares its input."""

import math
from typing import Literal

import torch
from torch import Tensor

from wsmodel._errors import InputError
from wsmodel._programs import fp8
from wsmodel.torch import _launch
from wsmodel.torch._direct import launch
from wsmodel.torch._inference import Activation, Config, inference_product
from wsmodel.torch._inference_call import FP8_DTYPES, OUTPUT_DTYPES, Extras
from wsmodel.torch._operator import define_for_inference
from wsmodel.torch._routing import autocast_narrow
from wsmodel.torch._tensors import allow_tensors, require_tensors


def _outputs(x: Tensor, given: Tensor | None, by_block: bool) -> tuple[Tensor, Tensor]:
    """Of a matrix. There are no scales beside one that is given."""
    m, k = x.shape
    if by_block:
        scales = x.new_empty_strided((m, (k + fp8.BLOCK - 1) // fp8.BLOCK), (1, m), dtype=torch.float32)
    else:
        scales = x.new_empty(m if given is None else 0, dtype=torch.float32)
    return x.new_empty((m, k), dtype=torch.float8_e4m3fn), scales


def _run(x: Tensor, given: Tensor | None, by_block: bool) -> tuple[Tensor, Tensor]:
    y, scales = _outputs(x, given, by_block)
    (m, k), x = x.shape, x if x.stride(1) == 1 else x.contiguous()
    if x.numel() == 0:
        scales.fill_(fp8.LEAST_SCALE)
    elif by_block:
        launch(
            fp8.by_block, (-(-m // fp8.ROWS), scales.shape[1], 1), (x, y, scales), (m, x.stride(0)), (), (k,)
        )
    else:
        tensors = x, y, scales if given is None else given
        launch(fp8.by_row, (m, 1, 1), tensors, (x.stride(0),), (), (k, given is not None))
    return y, scales


_quantize = define_for_inference(
    "quantize_fp8", "(Tensor x, Tensor? given, bool by_block) -> (Tensor, Tensor)", _run, _outputs
)


def quantize_fp8(x: Tensor, scale: Literal["row", "block"] | Tensor = "row") -> tuple[Tensor, Tensor]:
    """`x` in e4m3, and the float32 scales that bring it back.

    The largest value of each row, or of each 128 columns of a row, becomes 448. A tensor is one fixed scale,
    under which larger values are clamped.
    """
    require_tensors(x=x)
    if x.dim() == 0 or x.dtype not in OUTPUT_DTYPES or not _launch.is_on_gpu(x):
        raise InputError(
            f"x: expected rows of bfloat16, float16 or float32 on a GPU, not {tuple(x.shape)} "
            f"of {x.dtype} on {x.device}"
        )
    matrix = x.reshape(math.prod(x.shape[:-1]), x.shape[-1])
    if isinstance(scale, Tensor):
        if (scale.numel(), scale.dtype, scale.device) != (1, torch.float32, x.device):
            raise InputError(
                f"scale: expected one float32 on {x.device}, not {tuple(scale.shape)} "
                f"of {scale.dtype} on {scale.device}"
            )
        return _quantize(matrix, scale, False)[0].view(x.shape), scale
    if scale not in ("row", "block"):
        raise InputError(f'scale: expected "row", "block" or a tensor, not {scale!r}')
    y, scales = _quantize(matrix, None, scale == "block")
    return y.view(x.shape), scales.view((*x.shape[:-1], *scales.shape[1:]))


def fp8_linear(
    x: Tensor,
    weights: Tensor,
    weight_scale: Tensor,
    bias: Tensor | None = None,
    activation: Activation = None,
    *,
    input_scale: Tensor | None = None,
    out_dtype: torch.dtype | None = None,
    out: Tensor | None = None,
    config: Config = None,
) -> Tensor:
    """activation(x · Wᵀ + bias) in FP8. `weight_scale` is (), (n,) or (⌈n / 128⌉, ⌈k / 128⌉).

    A wider `x` is quantized first: with `input_scale`, or else by block if the weights are, and by row if
    not. One in FP8 comes with its `input_scale`, as `quantize_fp8` gives it.
    """
    require_tensors(x=x, weights=weights, weight_scale=weight_scale)
    allow_tensors(bias=bias, input_scale=input_scale)
    if weights.dim() != 2 or weights.dtype not in FP8_DTYPES:
        raise InputError(f"weights: expected an FP8 matrix, not {tuple(weights.shape)} of {weights.dtype}")
    n, k = weights.shape
    if x.dim() == 0 or x.shape[-1] != k:
        raise InputError(f"x: its shape is {tuple(x.shape)}, and the weights have {k} columns")
    blocks = (n + fp8.BLOCK - 1) // fp8.BLOCK, (k + fp8.BLOCK - 1) // fp8.BLOCK
    by_block = weight_scale.shape == blocks
    if not by_block:
        if weight_scale.shape not in ((), (1,), (1, 1), (n,), (n, 1)):
            raise InputError(
                f"weight_scale: expected the shape (), ({n},) or {blocks}, not {tuple(weight_scale.shape)}"
            )
        weight_scale = weight_scale.reshape(() if weight_scale.numel() == 1 else (n,))
    if x.dtype not in FP8_DTYPES:
        if torch.is_autocast_enabled():
            (x,) = autocast_narrow(x)
            bias = None if bias is None else bias.to(out_dtype or x.dtype)
        out_dtype = out_dtype or (x.dtype if out is None else None)
        x, input_scale = quantize_fp8(
            x, ("block" if by_block else "row") if input_scale is None else input_scale
        )
    elif input_scale is None:
        raise InputError("input_scale: x is in FP8, and so needs one")
    rows, own = math.prod(x.shape[:-1]), blocks[1:] if by_block else ()
    if input_scale.shape == (*x.shape[:-1], *own):
        input_scale = input_scale.reshape(rows, *own)
    elif input_scale.numel() == 1:
        input_scale = input_scale.reshape(()).expand(rows, *own) if by_block else input_scale.reshape(())
    else:
        raise InputError(
            f"input_scale: expected one value or the shape {(*x.shape[:-1], *own)}, "
            f"not {tuple(input_scale.shape)}"
        )
    return inference_product(
        x, weights, Extras(bias, input_scale, weight_scale), activation, config, "", out_dtype, out
    )
