"""Quantized, block-scaled and grouped products, and the operator wsmodel::inference_gemm behind them."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import torch
from torch import Tensor

from wsmodel._errors import InputError
from wsmodel.torch._device_weights import DeviceWeights
from wsmodel.torch._inference_call import Call, Extras
from wsmodel.torch._inference_launch import run
from wsmodel.torch._operator import define, refuse_derivatives, refuse_gradients
from wsmodel.torch._out import can_write, check_out, copied
from wsmodel.torch._routing import autocast, autocast_narrow, is_unwatched
from wsmodel.torch._tensors import allow_tensors, require_tensors

Activation = Literal["relu", "gelu", "gelu_tanh", "silu", "swiglu"] | None
Config = Mapping[str, object] | None


def _run(a: Tensor, b: Tensor, extras: list[Tensor | None], d: Tensor, *call: Any) -> None:
    run(a, b, Extras._make(extras), d, Call._make(call))


# It fills a given output, as a grouped product may leave some of its rows alone.
_operator = define(
    "inference_gemm",
    "(Tensor a, Tensor b, Tensor?[] extras, Tensor(a!) d, SymInt n, SymInt k, "
    "str packed_dtype, int group_size, bool zero_points, str activation, str load, str config) -> ()",
    _run,
    lambda *_arguments: None,
)
refuse_derivatives(_operator, _run, lambda a, b, extras, d, *_call: (a, b, d, *extras), "this product")


def _text(settings: Config) -> str:
    """`torch.compile` cannot trace `json.dumps`."""
    if not settings:
        return ""
    return ";".join(
        f"{name}={('yes' if value else 'no') if isinstance(value, bool) else value}"
        for name, value in settings.items()
        if value is not None
    )


def _output(
    x: Tensor, rows: Tensor | None, call: Call, dtype: torch.dtype | None, out: Tensor | None
) -> Tensor:
    if x.dim() == 0 or x.shape[-1] != call.k:
        raise InputError(f"x: its shape is {tuple(x.shape)}, and the weights have {call.k} columns")
    is_gated = call.activation == "swiglu"
    if is_gated and call.n % 2 != 0:
        raise InputError(f"activation: swiglu needs an even number of weight rows, not {call.n}")
    shape = (*(x.shape[:-1] if rows is None else rows.shape), call.n // 2 if is_gated else call.n)
    if out is None:
        return x.new_empty(shape, dtype=dtype or (x.dtype if x.element_size() > 1 else torch.bfloat16))
    require_tensors(out=out)
    if out.shape != shape or dtype not in (None, out.dtype):
        raise InputError(
            f"out: expected {dtype or out.dtype} of shape {shape}, not {out.dtype} of {tuple(out.shape)}"
        )
    return out


def inference_product(
    x: Tensor,
    weights: Tensor | DeviceWeights,
    extras: Extras,
    activation: Activation,
    config: Config,
    load: str = "",
    out_dtype: torch.dtype | None = None,
    out: Tensor | None = None,
) -> Tensor:
    if isinstance(weights, DeviceWeights):
        b, form = weights.data, (weights.n, weights.k, weights.dtype, weights.group_size, weights.zero_points)
        if torch.is_autocast_enabled():
            x = autocast(x, weights.scale_dtype)
            extras = extras._replace(
                bias=None if extras.bias is None else autocast(extras.bias, weights.scale_dtype)
            )
        if x.dtype != weights.scale_dtype:
            raise InputError(f"x: it is {x.dtype}, and the weights were packed for {weights.scale_dtype}")
    else:
        b, form = weights, (weights.shape[-2], weights.shape[-1], "", 0, False)
        if torch.is_autocast_enabled() and x.element_size() > 1 and b.element_size() > 1:
            x, b = autocast_narrow(x, b)
            if extras.bias is not None:
                extras = extras._replace(bias=autocast(extras.bias, out_dtype or x.dtype))
    call = Call(*form, activation or "none", load, _text(config))
    d = _output(x, extras.rows, call, out_dtype, out)
    if out is not None and extras.offs is None and not can_write(out, x, b, *extras):
        check_out(out)
        return copied(inference_product(x, weights, extras, activation, config, load, out.dtype), out)
    if is_unwatched(x, b, d, *extras):
        run(x, b, extras, d, call)
        if out is not None:
            torch.autograd.graph.increment_version(out)
    else:
        refuse_gradients("this product", x, b, d, *extras)
        _operator(x, b, list(extras), d, *call)
    return d


def quantized_linear(
    x: Tensor,
    weights: DeviceWeights,
    bias: Tensor | None = None,
    activation: Activation = None,
    *,
    out: Tensor | None = None,
    config: Config = None,
) -> Tensor:
    """activation(x · Wᵀ + bias), for low-bit weights W. `x` has the type of their scales."""
    require_tensors(x=x)
    allow_tensors(bias=bias)
    if not isinstance(weights, DeviceWeights):
        raise InputError(
            f"weights: expected DeviceWeights.of(packed, device), not a {type(weights).__name__}"
        )
    if weights.data.dim() != 1:
        raise InputError("weights: these are several experts' weights, which grouped_linear takes")
    return inference_product(x, weights, Extras(bias), activation, config, out=out)


def block_scaled_linear(
    x: Tensor,
    weights: Tensor,
    scale_a: Tensor,
    scale_b: Tensor,
    bias: Tensor | None = None,
    activation: Activation = None,
    *,
    out_dtype: torch.dtype | None = None,
    out: Tensor | None = None,
    config: Config = None,
) -> Tensor:
    """activation(x · Wᵀ + bias) in FP8, with a float32 scale for each 1 x 128 of `x` and 128 x 128 of W.

    `scale_a` is (..., ⌈k / 128⌉) with any strides, and is read fastest if its rows are adjacent. `scale_b` is
    (⌈n / 128⌉, ⌈k / 128⌉).
    """
    require_tensors(x=x, weights=weights, scale_a=scale_a, scale_b=scale_b)
    allow_tensors(bias=bias)
    if weights.dim() != 2:
        raise InputError(f"weights: expected a matrix, not the shape {tuple(weights.shape)}")
    if scale_b.dim() != 2:
        raise InputError(f"scale_b: expected a matrix, not the shape {tuple(scale_b.shape)}")
    if scale_a.dim() == 0 or scale_a.shape[:-1] != x.shape[:-1]:
        raise InputError(f"scale_a: the shape {tuple(scale_a.shape)} does not suit x's {tuple(x.shape)}")
    scale_a = scale_a.flatten(0, -2) if scale_a.dim() > 1 else scale_a[None]
    return inference_product(
        x, weights, Extras(bias, scale_a, scale_b), activation, config, "", out_dtype, out
    )


def _load(groups: int, group_rows: Sequence[int] | None, skew: int | None) -> str:
    if group_rows is None:
        return _text({"skew": skew})
    if skew is not None:
        raise InputError("group_rows and skew both describe the load; give one")
    if isinstance(group_rows, Tensor) or len(group_rows) != groups:
        raise InputError(f"group_rows: expected a list of {groups} whole numbers")
    return "group_rows=" + ",".join(f"{count}" for count in group_rows)


def grouped_linear(
    x: Tensor,
    weights: Tensor | DeviceWeights,
    offs: Tensor,
    rows: Tensor | None = None,
    scale_a: Tensor | None = None,
    scale_b: Tensor | None = None,
    activation: Activation = None,
    *,
    bias: Tensor | None = None,
    group_rows: Sequence[int] | None = None,
    skew: int | None = None,
    out_dtype: torch.dtype | None = None,
    out: Tensor | None = None,
    config: Config = None,
) -> Tensor:
    """For each g, rows `offs[g - 1]` to `offs[g]` of `x`, or of `x[rows]`, times `weights[g]` transposed.

    `offs` and `rows` are int32 on the device, and the host neither reads nor checks their values. Rows after
    the last end are not written. FP8 scales are () and (groups,); (tokens,) and (groups, n); or by blocks, as
    for `block_scaled_linear`. `group_rows` or `skew` tells the solver what load to expect; any other works.
    `bias` is (groups, n), and is added to the product after that is rounded to the output's type.
    """
    require_tensors(x=x, offs=offs)
    allow_tensors(rows=rows, scale_a=scale_a, scale_b=scale_b, bias=bias)
    b = weights.data if isinstance(weights, DeviceWeights) else weights
    if not isinstance(b, Tensor) or b.dim() != (2 if isinstance(weights, DeviceWeights) else 3):
        raise InputError(
            "weights: expected a tensor (groups, n, k), or DeviceWeights.of(a list of packed weights)"
        )
    if x.dim() != 2:
        raise InputError(f"x: expected a matrix, not the shape {tuple(x.shape)}")
    if rows is not None and rows.dim() != 1:
        raise InputError(f"rows: expected a vector, not the shape {tuple(rows.shape)}")
    extras = Extras(bias, scale_a, scale_b, rows, offs)
    return inference_product(
        x, weights, extras, activation, config, _load(b.shape[0], group_rows, skew), out_dtype, out
    )
