"""`wsmodel.jit`, and the kernel that it makes."""

from __future__ import annotations

import ctypes
import functools
import os
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Generic, TypeVar, overload

from wsmodel import _commands, _native
from wsmodel._errors import InputError
from wsmodel._jit.definition import Definition, Knobs
from wsmodel._jit.grids import Grid
from wsmodel._jit.launches import Launcher
from wsmodel._jit.partition import partition
from wsmodel._jit.programs import Call
from wsmodel._jit.solving import best_of, fastest, problem_of
from wsmodel._results import GeneratedKernel, Prediction, Solution

Result = TypeVar("Result")
_OF_MODEL = ("machine", "engine", "l2", "regime")


class _OnGrid(Generic[Result]):
    """`kernel.predict[grid](...)`."""

    def __init__(self, action: Callable[..., Result]) -> None:
        self._action = action

    def __getitem__(self, grid: Grid) -> Callable[..., Result]:
        return functools.partial(self._action, grid)

    def __call__(self, *_: object, **__: object) -> None:
        raise InputError("the grid comes first, as in kernel.predict[grid](...)")


class JitKernel:
    """A tile program. Each way to call it takes a grid in brackets, and then the kernel's arguments.

    All take `assume`, which gives the model the integers of index tensors, and all but `export` take
    `config`, which pins the compiler's own knobs. A parameter comes before an option of its name.
    """

    def __init__(
        self,
        kernel: Callable[..., Any],
        knobs: Knobs | None = None,
        do_not_specialize: Sequence[int | str] = (),
    ) -> None:
        self._definition = Definition.of(kernel, knobs, do_not_specialize)
        self._launcher = Launcher(self._definition)
        #: The Python function.
        self.fn = self._definition.function
        functools.update_wrapper(self, self.fn, updated=())
        #: As `wsmodel.predict`, with its options.
        self.predict = _OnGrid(self._predict)
        #: As `wsmodel.solve`, with its options.
        self.solve = _OnGrid(self._solve)
        #: As `wsmodel.generate`, with its options.
        self.generate = _OnGrid(self._generate)
        #: The text of a program file, which the commands take as a problem. It also goes to `path`.
        self.export = _OnGrid(self._export)
        #: The source of the same kernel with the compiler's roles written out. It takes `predict`'s options.
        self.partition = _OnGrid(self._partition)
        #: The program as text, after each of the compiler's passes.
        self.passes = _OnGrid(self._passes)
        #: Runs on the CPU, and writes the outputs.
        self.interpret = _OnGrid(self._interpret)

    def __getitem__(self, grid: Grid) -> Callable[..., None]:
        return functools.partial(self._launch, grid)

    def __call__(self, *_: object, **__: object) -> Any:
        raise InputError(
            f"a kernel is launched as {self.fn.__name__}[grid](...), or called by another kernel"
        )

    def _options(self, named: dict[str, Any], *names: str) -> dict[str, Any]:
        return {
            name: named.pop(name)
            for name in names
            if name in named and name not in self._definition.parameters
        }

    def _call(
        self, grid: Grid, arguments: tuple[Any, ...], named: dict[str, Any], *, is_launch: bool = False
    ) -> tuple[Call, Any]:
        options = self._options(named, "config", "assume")
        return Call(
            self._definition,
            grid,
            self._definition.bind(arguments, named),
            options.get("assume"),
            is_launch=is_launch,
        ), options.get("config")

    def _launch(self, grid: Grid, /, *arguments: Any, **named: Any) -> None:
        options = self._options(named, "config", "assume") if named else named
        self._launcher.launch(
            grid, self._definition.bind(arguments, named), options.get("config"), options.get("assume")
        )

    def _predict(self, grid: Grid, /, *arguments: Any, **named: Any) -> Prediction:
        options = self._options(named, *_OF_MODEL)
        call, pins = self._call(grid, arguments, named)
        return fastest(call.programs(), pins, options)[1]

    def _solve(self, grid: Grid, /, *arguments: Any, **named: Any) -> Solution:
        options = self._options(named, *_OF_MODEL)
        search = self._options(
            named,
            "top",
            "require",
            "minimize",
            "budget_us",
            "budget_percent",
            "pareto",
            "method",
            "timeout_s",
        )
        call, pins = self._call(grid, arguments, named)
        return _commands.solve(problem_of(best_of(call.programs(), pins, options)), pins, **options, **search)

    def _generate(self, grid: Grid, /, *arguments: Any, **named: Any) -> GeneratedKernel:
        options = self._options(named, *_OF_MODEL)
        name = self._options(named, "name").get("name")
        call, pins = self._call(grid, arguments, named)
        program = best_of(call.programs(), pins, options)
        return _commands.generate(
            problem_of(program), pins, name=name or f"wsmodel_{program.name.strip('_')}", **options
        )

    def _export(self, grid: Grid, /, *arguments: Any, **named: Any) -> str:
        path: str | os.PathLike[str] | None = self._options(named, "path").get("path")
        call, pins = self._call(grid, arguments, named)
        if pins:
            raise InputError("a program file holds no config; give that to the command that takes the file")
        programs = call.programs()
        program = best_of(programs, None, {})
        program.add()
        notes = []
        if program.fixed:
            notes.append(
                "The grid or a heuristic may depend on these in ways that no formula follows, "
                f"so they are fixed: {', '.join(program.fixed)}."
            )
        if len(programs) > 1:
            notes.append(
                f"The knobs give the kernel {len(programs)} structures. "
                f"This is the fastest, and has {len(program.choices)} of their combinations."
            )
        for note in notes:
            warnings.warn(f"{program.name}: {note}", RuntimeWarning, stacklevel=2)
        text = "".join(f"# {note}\n" for note in notes) + program.text
        if path is not None:
            Path(path).write_text(text, encoding="utf-8")
        return text

    def _partition(self, grid: Grid, /, *arguments: Any, **named: Any) -> str:
        options = self._options(named, *_OF_MODEL)
        call, pins = self._call(grid, arguments, named)
        return partition(call, best_of(call.programs(), pins, options), {"config": pins or {}, **options})

    def _passes(self, grid: Grid, /, *arguments: Any, **named: Any) -> str:
        call, pins = self._call(grid, arguments, named)
        return str(best_of(call.programs(), pins, {}).add(dump=True)["passes"])

    def _interpret(self, grid: Grid, /, *arguments: Any, **named: Any) -> None:
        call, _ = self._call(grid, arguments, named, is_launch=True)
        for name, given in call.arrays.items():
            if given.device != "cpu":
                raise InputError(
                    f"{name} is on the device {given.device}, and `interpret` takes tensors on the CPU"
                )
        program = call.programs()[0]
        choice, added = program.choices[0], program.add()
        meta = call.meta_of(choice)
        self._launcher.run_hooks(choice, meta)
        storages = []
        for name, _ in (leaf for leaves in call.leaves.values() for leaf in leaves):
            array = call.arrays.get(name)
            size = array.dtype.itemsize if array else 1
            storages += (
                [-((array.address - array.first) // size), (array.end - array.address) // size]
                if array
                else [0, 0]
            )
        config = {
            own: int(choice.values[name]) for own, name in zip(added["knobs"], program.knobs, strict=True)
        }
        _native.call(
            "interpret",
            {"problem": {"kernel": added["kernel"]}, "config": config},
            call.packed(program, meta),
            (ctypes.c_int64 * (len(storages) + 1))(*storages),
        )


@overload
def jit(
    kernel: Callable[..., Any], /, *, knobs: Knobs | None = None, do_not_specialize: Sequence[int | str] = ()
) -> JitKernel: ...
@overload
def jit(
    *, knobs: Knobs | None = None, do_not_specialize: Sequence[int | str] = ()
) -> Callable[[Callable[..., Any]], JitKernel]: ...
def jit(
    kernel: Callable[..., Any] | None = None,
    /,
    *,
    knobs: Knobs | None = None,
    do_not_specialize: Sequence[int | str] = (),
) -> Any:
    """Takes a function, or a kernel of `triton.jit`, `triton.autotune` or `triton.heuristics`.

    `knobs` lists the values that the solver may give to constexpr parameters. They replace those of an
    autotuner's configs, which are otherwise the only ones. `do_not_specialize` is Triton's.
    """
    make = functools.partial(JitKernel, knobs=knobs, do_not_specialize=do_not_specialize)
    return make if kernel is None else make(kernel)
