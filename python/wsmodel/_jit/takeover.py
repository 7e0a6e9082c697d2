"""Triton's launches, run by wsmodel wherever it compiles them."""

from __future__ import annotations

import contextlib
import functools
import inspect
import threading
import weakref
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from typing import Any

from wsmodel._commands import predict
from wsmodel._errors import Error, InputError, MissingResourceError
from wsmodel._jit.definition import Definition
from wsmodel._jit.grids import Grid
from wsmodel._jit.launches import Launcher, Loaded
from wsmodel._jit.solving import problem_of
from wsmodel._results import Prediction


@dataclass
class LaunchedKernel:
    """One kernel, as compiled for one kind of call."""

    name: str
    file: str
    #: Why Triton ran it, or None if wsmodel did.
    refusal: str | None
    _loaded: Loaded | None = field(repr=False)
    launches: int = 0

    def predict(self, **options: Any) -> Prediction:
        """Of the call that compiled it, with the options of `wsmodel.predict`."""
        if self._loaded is None:
            raise InputError(f"wsmodel did not compile {self.name}: {self.refusal}")
        return predict(problem_of(self._loaded.program), self._loaded.kernel.facts["config"], **options)


class Report:
    """What was launched. As text, it is a table."""

    def __init__(self) -> None:
        self._kernels: dict[Hashable, LaunchedKernel] = {}

    @property
    def kernels(self) -> list[LaunchedKernel]:
        """In the order of their first launches."""
        return list(self._kernels.values())

    def __str__(self) -> str:
        rows = [("kernel", "launches", "runs through")]
        for each in self.kernels:
            if each.refusal is None:
                prediction = each.predict()
                way = f"wsmodel: {prediction.predicted_us:.1f} us on an H100, bound by {prediction.bound}"
            else:
                way = f"Triton: {each.refusal}"
            rows.append((each.name, str(each.launches), way))
        width = max(len(name) for name, _, _ in rows)
        return "\n".join(f"{name:{width}}  {launches:>8}  {way}" for name, launches, way in rows)

    def _note(self, kernel: Any, outcome: Loaded | str) -> None:
        known = self._kernels.get(key := (id(kernel), outcome))
        if known is None:
            function = _function_of(kernel)
            refusal, loaded = (outcome, None) if isinstance(outcome, str) else (None, outcome)
            known = self._kernels[key] = LaunchedKernel(
                function.__name__, function.__code__.co_filename, refusal, loaded
            )
        known.launches += 1


def _function_of(kernel: Any) -> Any:
    return kernel if inspect.isfunction(kernel) else _function_of(kernel.fn)


class _Takeover:
    """It holds for all threads, as PyTorch runs a backward pass in one of its own."""

    def __init__(self) -> None:
        self._reports: tuple[Report, ...] = ()
        self._lock = threading.Lock()
        self._patches = contextlib.ExitStack()
        #: By the identities of Triton's kernels, whose hash would read their source.
        self._launchers: dict[int, tuple[Definition, Launcher]] = {}
        self._this_thread = threading.local()

    def add(self, report: Report) -> None:
        with self._lock:
            if not self._reports:
                self._patch()
            self._reports += (report,)

    def remove(self, report: Report) -> None:
        with self._lock:
            self._reports = tuple(each for each in self._reports if each is not report)
            if not self._reports:
                self._patches.close()

    def _patch(self) -> None:
        try:
            from triton.runtime import Autotuner, Heuristics, JITFunction, KernelInterface
        except ImportError:
            raise MissingResourceError(
                "wsmodel.triton.enabled needs Triton, which is not installed"
            ) from None

        def replace(owner: type, name: str, method: Callable[..., Any]) -> None:
            self._patches.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, method)

        def taking_over(run: Callable[..., Any]) -> Callable[..., Any]:
            def instead(kernel: Any, /, *arguments: Any, **named: Any) -> Any:
                return self._run(functools.partial(run, kernel), kernel, *arguments, **named)

            return instead

        # A library's own autotuner may do more in its `run`, of which a launch by wsmodel needs nothing.
        def on_grid(kernel: Any, grid: Grid) -> Callable[..., Any]:
            if not isinstance(kernel, (Autotuner, Heuristics, JITFunction)):
                return functools.partial(kernel.run, grid=grid, warmup=False)
            return functools.partial(self._run, kernel.run, kernel, grid=grid, warmup=False)

        replace(KernelInterface, "__getitem__", on_grid)
        for owner in (Autotuner, Heuristics, JITFunction):
            replace(owner, "run", taking_over(owner.run))

    def _run(self, by_triton: Callable[..., Any], kernel: Any, /, *arguments: Any, **named: Any) -> Any:
        if named.get("warmup") or not self._reports or getattr(self._this_thread, "is_in_triton", False):
            return by_triton(*arguments, **named)
        outcome = self._launch(kernel, arguments, dict(named))
        for report in self._reports:
            report._note(kernel, outcome)
        if not isinstance(outcome, str):
            return None
        self._this_thread.is_in_triton = True
        try:
            return by_triton(*arguments, **named)
        finally:
            self._this_thread.is_in_triton = False

    def _launch(self, kernel: Any, arguments: tuple[Any, ...], named: dict[str, Any]) -> Loaded | str:
        grid, _ = named.pop("grid", None), named.pop("warmup", None)
        try:
            if id(kernel) not in self._launchers:
                definition = Definition.of(kernel, None)
                self._launchers[id(kernel)] = definition, Launcher(definition, keeps_refusals=True)
                weakref.finalize(kernel, self._launchers.pop, id(kernel), None)
            definition, launcher = self._launchers[id(kernel)]
            return launcher.launch(grid, definition.bind(arguments, named), None, None)
        except Error as refusal:
            return str(refusal)


_TAKEOVER = _Takeover()


@contextlib.contextmanager
def enabled() -> Iterator[Report]:
    """Within it, wsmodel runs the process's Triton kernels, and Triton those that it cannot."""
    report = Report()
    _TAKEOVER.add(report)
    try:
        yield report
    finally:
        _TAKEOVER.remove(report)
