"""What the operators keep from one call to the next, and the options that it was solved for."""

import bisect
import contextlib
import functools
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from typing import Any, Literal, NamedTuple, TypeVar, cast

from torch import Tensor

from wsmodel import _native
from wsmodel.torch import _arguments, _cuda

_MOST_PLANS = 65_536
_options: dict[str, object] = {"regime": "sustained"}
#: Each operator's plans, by all that can change a launch but the addresses.
known: dict[tuple[object, ...], Any] = {}
#: What a plan for another M of the same class is made from.
templates: dict[tuple[object, ...], Any] = {}
#: By all that tells one class of problems from another.
_by_class: dict[tuple[object, ...], _native.Kernel] = {}
AnyPlan = TypeVar("AnyPlan")


class _Wanted:
    """Stands in for a kernel during a rehearsal."""

    def __init__(self, request: dict[str, object]) -> None:
        self._request, self._arguments = request, b""
        self.facts = {"serves_class": False, "overlaps_well": False}

    def workspace_bytes(self, arguments: bytes) -> int:
        self._arguments = arguments
        return 0

    def launch(self, _arguments: bytes, _stream: int) -> int:
        return 0

    def load(self) -> None:
        # The first question about a launch loads the kernel.
        _native.Kernel(self._request).workspace_bytes(self._arguments)


_rehearsal: ContextVar[dict[str, _Wanted] | None] = ContextVar("rehearsal", default=None)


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
    templates.clear()
    _by_class.clear()


def remembered(key: tuple[object, ...], make: Callable[[], AnyPlan]) -> AnyPlan:
    """A plan lasts until `configure`."""
    plan = known.get(key)
    if plan is None:
        if _rehearsal.get() is not None:
            return make()
        if len(known) >= _MOST_PLANS:
            known.clear()
        plan = known[key] = make()
    return cast(AnyPlan, plan)


@functools.cache
def _classes() -> list[int]:
    return list(_native.call("size_classes", {"most": 1 << 30})["classes"])


def class_of_size(size: int) -> int:
    return bisect.bisect_left(_classes(), size)


def _class_of(problem: Mapping[str, Any], varying: Sequence[str]) -> dict[str, Any]:
    """Problems that agree in this get one kernel from the library. A GEMM's must state its pitches."""
    classed = dict(problem)
    for name in varying:
        size = problem[name]
        # The classes go in steps of at least 8, but a batch's in steps of 1.
        classed[name] = class_of_size(size * 8 if name == "batch" else size)
        # The shortest sequence counts in quarters of the longest.
        if (least := problem.get(f"min_{name}")) is not None:
            classed[f"min_{name}"] = (4 * least + size // 2) // size
    return classed


def serves_class(kernel: _native.Kernel) -> bool:
    """It does not if a winner of `tune` may take its place for some size."""
    return bool(kernel.facts["serves_class"])


def kernel_for(request: dict[str, Any], like: Tensor, green_sms: int) -> _native.Kernel:
    """Asking the library takes many times as long as a launch, so it is asked once for a class of sizes."""
    varying, pins, device = request.get("varying", ()), request.get("config"), max(0, like.get_device())
    key = (*_class_of(request["problem"], varying).items(), *varying, repr(pins), device, green_sms)
    if (kernel := _by_class.get(key)) is not None:
        return kernel
    # A config that is pinned may not go with a limit on SMs. Its launch is sized for them all the same.
    if green_sms and not pins:
        request = request | {"config": {"sms": green_sms}}
    request = {**request, "device": device, **_options}
    if (wanted := _rehearsal.get()) is not None:
        return cast(_native.Kernel, wanted.setdefault(repr(request), _Wanted(request)))
    kernel = _native.Kernel(request)
    if serves_class(kernel) and len(_by_class) < _MOST_PLANS:
        _by_class[key] = kernel
    return kernel


@contextlib.contextmanager
def rehearsal() -> Iterator[None]:
    """Built-in kernels that a call newly asks for do not run, and are compiled together at the end."""
    wanted: dict[str, _Wanted] = {}
    token = _rehearsal.set(wanted)
    try:
        yield
    finally:
        _rehearsal.reset(token)
    with ThreadPoolExecutor() as pool:
        list(pool.map(_Wanted.load, wanted.values()))


def launch_fields(kernel: _native.Kernel) -> dict[str, int]:
    return {"programmatic_launch": int(kernel.facts["overlaps_well"])}


class Plan(NamedTuple):
    """A kernel, and what packs its arguments."""

    kernel: _native.Kernel
    pack: _arguments.Packer
    workspace_bytes: int

    @classmethod
    def of(
        cls,
        kernel: _native.Kernel,
        family: str,
        fixed: Mapping[str, _arguments.Value],
        changing: Sequence[str],
    ) -> "Plan":
        """Every launch gives the `changing` fields, and `fixed` has the most of any size among them."""
        pack = _arguments.packer(family, {**fixed, **launch_fields(kernel)}, changing)
        return cls(kernel, pack, kernel.workspace_bytes(_arguments.packer(family, fixed, ())()))

    def launch(self, before: Sequence[int], after: Sequence[int], device: int, stream: int) -> None:
        """With the fields before the workspace, and those after it."""
        # PyTorch's allocator reuses it only for later work on the same stream.
        workspace = _cuda.allocate(self.workspace_bytes, device, stream) if self.workspace_bytes else 0
        status = self.kernel.launch(self.pack(*before, workspace, *after), stream)
        if workspace:
            _cuda.release(workspace)
        if status:
            _native.check(status)
