"""What the operators keep from one call to the next, and the options that it was solved for."""

import os
from collections.abc import Callable
from ctypes import Structure
from typing import Any, Literal, NamedTuple, TypeVar, cast

from torch import Tensor

from wsmodel import _native
from wsmodel.torch import _cuda

_MOST_PLANS = 65_536
_options: dict[str, object] = {"regime": "sustained"}
#: Each operator's plans, by all that can change a launch but the addresses.
known: dict[tuple[object, ...], Any] = {}
AnyPlan = TypeVar("AnyPlan")


def configure(
    *,
    machine: str | os.PathLike[str] | None = None,
    l2: Literal["cold", "warm"] = "cold",
    regime: Literal["burst", "sustained"] = "sustained",
) -> None:
    """Sets what later kernels are solved for. Shapes that have run look for a winner of `tune` again."""
    wanted = {"machine": machine, "l2": l2, "regime": regime}
    _native.call(
        "predict_many", {"problem": {"kernel": "gemm", "m": 1, "n": 1, "k": 1}, "configs": [], **wanted}
    )
    _options.update(wanted)
    known.clear()


def remembered(key: tuple[object, ...], make: Callable[[], AnyPlan]) -> AnyPlan:
    """A plan lasts until `configure`."""
    plan = known.get(key)
    if plan is None:
        if len(known) >= _MOST_PLANS:
            known.clear()
        plan = known[key] = make()
    return cast(AnyPlan, plan)


def kernel_for(request: dict[str, object], like: Tensor, green_sms: int) -> _native.Kernel:
    """A config that is pinned may not go with a limit on SMs. Its launch is sized for them all the same."""
    if green_sms and not request.get("config"):
        request = request | {"config": {"sms": green_sms}}
    return _native.Kernel({**request, "device": max(0, like.get_device()), **_options})


class StructPlan(NamedTuple):
    """A kernel, and the struct of arguments into a copy of which each call puts its addresses."""

    kernel: _native.Kernel
    arguments: bytes
    workspace_bytes: int

    @classmethod
    def of(
        cls, request: dict[str, object], arguments: Structure, like: Tensor, green_sms: int
    ) -> "StructPlan":
        kernel = kernel_for(request, like, green_sms)
        return cls(kernel, bytes(arguments), kernel.workspace_bytes(bytes(arguments)))

    def launch(self, arguments: Structure, device: int, stream: int) -> None:
        workspace = _cuda.allocate(self.workspace_bytes, device, stream) if self.workspace_bytes else 0
        arguments.workspace = workspace
        status = self.kernel.launch(bytes(arguments), stream)
        if workspace:
            _cuda.release(workspace)
        _native.check(status)
