"""Checks that arguments are tensors, before anything asks for their attributes."""

from torch import Tensor

from wsmodel._errors import InputError


def require_tensors(**arguments: object) -> None:
    for name, value in arguments.items():
        if not isinstance(value, Tensor):
            raise InputError(f"{name}: expected a tensor, not a {type(value).__name__}")


def allow_tensors(**arguments: object) -> None:
    """Each may also be None."""
    for name, value in arguments.items():
        if value is not None and not isinstance(value, Tensor):
            raise InputError(f"{name}: expected a tensor or None, not a {type(value).__name__}")
