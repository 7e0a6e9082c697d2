"""D = A · Bᵀ + bias on the current stream. B is one matrix, or A and B are both batches."""

import functools
import itertools
import operator
from typing import NamedTuple, cast

import torch
from torch import Tensor

from wsmodel import _native, _streams
from wsmodel._errors import InputError
from wsmodel.torch import _arguments, _plans
from wsmodel.torch._layout import Operand, operand_of, problem_of

DTYPES = {torch.bfloat16: "bf16", torch.float16: "fp16"}
_CHANGING = ("a", "b", "d", "workspace", "bias")


def is_on_gpu(tensor: Tensor) -> bool:
    return tensor.is_cuda


def is_served(tensor: Tensor) -> bool:
    return is_on_gpu(tensor) and tensor.dtype in DTYPES


def output_shape(a: Tensor, b: Tensor, bias: Tensor | None) -> tuple[int, ...]:
    """Raises `InputError` for tensors that do not go together."""
    is_batch = b.dim() == 3 and a.dim() == 3 and a.shape[0] == b.shape[0]
    if a.dim() == 0 or not (b.dim() == 2 or is_batch) or a.shape[-1] != b.shape[-1]:
        raise InputError(f"cannot multiply {tuple(a.shape)} by the transpose of {tuple(b.shape)}")
    if bias is not None and bias.shape != (b.shape[-2],):
        raise InputError(f"the bias has the shape {tuple(bias.shape)}, and must have ({b.shape[-2]},)")
    for other in (b, bias):
        if other is not None and (other.dtype, other.device) != (a.dtype, a.device):
            raise InputError(
                f"one tensor is {a.dtype} on {a.device}, and another {other.dtype} on {other.device}"
            )
    return (*a.shape[:-1], b.shape[-2])


def plan_for(
    a: Operand, b: Operand, batch: int, like: Tensor, has_bias: bool, tokens_in_k: bool, green_sms: int
) -> _plans.Plan:
    problem = problem_of(a, b, batch)
    problem.update(dtype=DTYPES[like.dtype], bias=has_bias)
    varying = ["k" if tokens_in_k else "m", "batch"]
    kernel = _plans.kernel_for({"problem": problem, "varying": varying}, like, green_sms)
    sizes = {"m": a.rows, "n": b.rows, "k": a.depth, "lda": a.pitch, "ldb": b.pitch, "batch": batch}
    strides = {"stride_a": a.batch_stride, "stride_b": b.batch_stride, "stride_d": a.rows * b.rows}
    return _plans.Plan.of(kernel, "gemm", sizes | strides, _CHANGING)


def _layout(shape: tuple[int, ...]) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """Of a contiguous tensor: its shape and its strides."""
    return shape, (*itertools.accumulate(shape[:0:-1], operator.mul, initial=1),)[::-1]


class _Template(NamedTuple):
    """Makes the plans of contiguous inputs that have other numbers of rows in one class."""

    kernel: _native.Kernel
    #: It takes M first.
    pack: _arguments.Packer
    is_split: bool

    @classmethod
    def of(cls, kernel: _native.Kernel, b: Operand) -> "_Template":
        fixed = {"n": b.rows, "k": b.depth, "ldb": b.pitch, **_plans.launch_fields(kernel)}
        pack = _arguments.packer("gemm", fixed, ("m", *_CHANGING))
        return cls(kernel, pack, kernel.facts["config"]["split_k"] > 1)

    def plan(self, m: int) -> _plans.Plan:
        pack = functools.partial(self.pack, m)
        workspace_bytes = self.kernel.workspace_bytes(pack(0, 0, 0, 0, 0)) if self.is_split else 0
        return _plans.Plan(self.kernel, pack, workspace_bytes)


def _first_call(
    key: tuple[object, ...],
    a: Tensor,
    b: Tensor,
    bias: Tensor | None,
    tokens_in_k: bool,
    out: Tensor | None,
    green_sms: int,
) -> Tensor | tuple[_plans.Plan, tuple[tuple[int, ...], tuple[int, ...]]]:
    """The plan and the result's layout, or the result where the tensors have no plan."""
    sizes, kind = a.shape, None
    if not tokens_in_k and b.dim() == 2 and sizes and (m := sizes[:-1].numel()) > 1 and a.is_contiguous():
        kind = _plans.class_of_size(m), sizes[-1], key[2:]
        if (template := _plans.templates.get(kind)) is not None:
            return _plans.remembered(key, lambda: (template.plan(m), _layout((*sizes[:-1], b.shape[0]))))
    shape = output_shape(a, b, bias)
    if not is_served(a):
        raise InputError(f"expected bfloat16 or float16 tensors on a GPU, not {a.dtype} on {a.device}")
    if a.numel() == 0 or b.numel() == 0:
        d = a.new_empty(shape) if out is None else out
        return d.zero_() if bias is None else d.copy_(bias)
    batched = b.dim() == 3
    first, second = (operand_of(each.shape, each.stride(), each.data_ptr(), batched) for each in (a, b))
    if first is None or second is None or (bias is not None and not bias.is_contiguous()):
        a, b = a if first else a.contiguous(), b if second else b.contiguous()
        return run(a, b, None if bias is None else bias.contiguous(), tokens_in_k, out)
    plan = plan_for(first, second, b.shape[0] if batched else 1, a, bias is not None, tokens_in_k, green_sms)
    if kind is not None and _plans.serves_class(plan.kernel):
        _plans.templates[kind] = _Template.of(plan.kernel, second)
    return _plans.remembered(key, lambda: (plan, _layout(shape)))


def run(
    a: Tensor, b: Tensor, bias: Tensor | None = None, tokens_in_k: bool = False, out: Tensor | None = None
) -> Tensor:
    """Kernels are shared among values of M, or with `tokens_in_k`, as in a weight's gradient, of K.

    `out` has the result's shape and type, is contiguous and aligned to 16 B, and overlaps no input.
    """
    a_address, b_address, device = a.data_ptr(), b.data_ptr(), a.get_device()
    stream, green_sms = _streams.place_of(a)
    key = (
        a.shape, a.stride(), a.dtype, a_address & 15, device,
        b.shape, b.stride(), b.dtype, b_address & 15, b.get_device(),
        None if bias is None else (bias.shape, bias.stride(), bias.dtype, bias.get_device()),
        tokens_in_k, green_sms,
    )  # fmt: skip
    known = _plans.known.get(key)
    if known is None:
        known = _first_call(key, a, b, bias, tokens_in_k, out, green_sms)
        if type(known) is not tuple:
            return cast(Tensor, known)
    plan, (shape, strides) = known
    # Given the strides, PyTorch parses the call sooner.
    d = a.new_empty_strided(shape, strides) if out is None else out
    plan.launch(
        (a_address, b_address, d.data_ptr()), (0 if bias is None else bias.data_ptr(),), device, stream
    )
    return d
