"""The argument `out`."""

from torch import Tensor

from wsmodel._errors import InputError
from wsmodel.torch._operator import needs_gradients
from wsmodel.torch._routing import is_unwatched
from wsmodel.torch._tensors import require_tensors


def check_out(out: Tensor, *inputs: Tensor | None) -> None:
    require_tensors(out=out)
    if needs_gradients(out, *inputs):
        raise InputError("out: as in PyTorch, a function that is given one has no gradient")


def can_write(out: Tensor, *inputs: Tensor | None) -> bool:
    """Whether a kernel may write there while it reads the inputs."""
    if not (is_unwatched(out, *inputs) and out.is_contiguous() and out.data_ptr() % 16 == 0):
        return False
    memory = out.untyped_storage().data_ptr()
    return all(each is None or each.untyped_storage().data_ptr() != memory for each in inputs)


def copied(result: Tensor, out: Tensor) -> Tensor:
    """As PyTorch does, it gives an `out` without elements the result's shape."""
    if (out.dtype, out.device) != (result.dtype, result.device) or (
        out.shape != result.shape and out.numel() > 0
    ):
        raise InputError(
            f"out: expected {result.dtype} of shape {tuple(result.shape)} on {result.device}, "
            f"not {out.dtype} of {tuple(out.shape)} on {out.device}"
        )
    return (out if out.shape == result.shape else out.resize_(result.shape)).copy_(result)
