"""A kernel as its decorators define it: its function, its knobs and its heuristics."""

from __future__ import annotations

import inspect
import itertools
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from wsmodel._capture.foreign import is_of_triton, own, source_function
from wsmodel._capture.limits import MOST_COMBINATIONS
from wsmodel._capture.source import source_of
from wsmodel._errors import InputError

Knobs = Mapping[str, Iterable[Any]]
#: Triton's options for a launch, which the solver settles. A kernel's parameter may still have such a name.
HINTS = frozenset({"num_warps", "num_stages", "num_ctas", "maxnreg"})


@dataclass(frozen=True)
class Choice:
    """One combination of a kernel's knobs."""

    values: dict[str, Any]
    pre_hook: Callable[[dict[str, Any]], object] | None = None


@dataclass
class Definition:
    function: Callable[..., Any]
    parameters: tuple[str, ...] = ()
    defaults: dict[str, Any] = field(default_factory=dict)
    constexprs: frozenset[str] = frozenset()
    #: Integers of which a kernel may assume nothing.
    unspecialized: frozenset[str] = frozenset()
    knobs: dict[str, list[Any]] = field(default_factory=dict)
    heuristics: dict[str, Callable[[dict[str, Any]], Any]] = field(default_factory=dict)
    #: Triton's autotuner, for its configs and its hooks.
    tuner: Any = None
    #: The parameters that a call need not give.
    supplied: frozenset[str] = frozenset()

    @staticmethod
    def of(kernel: Any, knobs: Knobs | None, unspecialized: Iterable[int | str] = ()) -> Definition:
        made = Definition(kernel)
        while is_of_triton(kernel) and not source_function(kernel) and hasattr(kernel, "fn"):
            if hasattr(kernel, "configs"):
                made.tuner = kernel
            made.heuristics |= getattr(kernel, "values", {})
            kernel = kernel.fn
        made.function = source_function(kernel) or kernel
        if not inspect.isfunction(made.function):
            raise InputError(f"wsmodel.jit takes a function or a Triton kernel, and not {kernel!r}")
        made._read_parameters(
            [
                *unspecialized,
                *getattr(kernel, "do_not_specialize", ()),
                *getattr(kernel, "do_not_specialize_on_alignment", ()),
            ]
        )
        made._read_knobs(knobs or {})
        return made

    @property
    def name(self) -> str:
        return self.function.__name__

    def _read_parameters(self, unspecialized: list[int | str]) -> None:
        parameters = inspect.signature(self.function).parameters
        if any(each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD) for each in parameters.values()):
            raise InputError(f"{self.name}: a kernel names each of its parameters")
        self.parameters = tuple(parameters)
        self.defaults = {
            name: own(each.default) for name, each in parameters.items() if each.default is not each.empty
        }
        self.constexprs = frozenset(
            name for name, each in parameters.items() if "constexpr" in str(each.annotation)
        )
        self.unspecialized = frozenset(
            self.parameters[each] if isinstance(each, int) else each for each in unspecialized
        )

    def _read_knobs(self, knobs: Knobs) -> None:
        for name, values in knobs.items():
            if name not in self.constexprs:
                raise InputError(f"knobs: {self.name} has no constexpr parameter {name}")
            listed = values if isinstance(values, Iterable) and not isinstance(values, str) else [values]
            self.knobs[name] = list(itertools.islice(listed, MOST_COMBINATIONS + 1))
            if not self.knobs[name]:
                raise InputError(f"knobs: {name} has no values")
            if len(self.knobs[name]) > MOST_COMBINATIONS:
                raise InputError(f"knobs: {name} has more than {MOST_COMBINATIONS} values")
        of_configs = [
            name for config in (self.tuner.configs if self.tuner else ()) for name in config.all_kwargs()
        ]
        self.supplied = frozenset([*self.knobs, *self.heuristics, *of_configs])

    def bind(self, arguments: tuple[Any, ...], named: dict[str, Any]) -> dict[str, Any]:
        """By parameter, in their order, without the knobs that the call leaves open."""
        given = dict(zip(self.parameters, arguments, strict=False))
        if len(arguments) > len(self.parameters):
            raise InputError(f"{self.name} takes {len(self.parameters)} arguments, and got {len(arguments)}")
        used = 0
        for name in self.parameters[len(arguments) :]:
            if name in named:
                given[name] = named[name]
                used += 1
            elif name not in self.supplied:
                if name not in self.defaults:
                    raise InputError(f"{self.name}: the argument {name} is missing")
                given[name] = self.defaults[name]
        if used < len(named):
            for name in named.keys() - self.parameters[len(arguments) :] - HINTS:
                raise InputError(
                    f"{self.name} "
                    + (f"got {name} twice" if name in self.parameters else f"has no parameter {name}")
                )
        return given

    def choices(self, given: dict[str, Any]) -> list[Choice]:
        """The listed combinations that agree with the call. If none does, its values replace theirs."""
        listed = [Choice({})]
        if self.tuner:
            configs = self.tuner.configs
            if self.tuner.early_config_prune:
                configs = self.tuner.early_config_prune(configs, given, **given)
            listed = [
                Choice(
                    {name: value for name, value in each.all_kwargs().items() if name in self.parameters},
                    each.pre_hook,
                )
                for each in configs
            ]
        open_knobs = {name: values for name, values in self.knobs.items() if name not in given}
        agreeing = [
            each
            for each in listed
            if all(given.get(name, value) == value for name, value in each.values.items())
        ]
        found: dict[str, Choice] = {}
        for choice, values in itertools.product(
            agreeing or listed,
            itertools.islice(itertools.product(*open_knobs.values()), MOST_COMBINATIONS + 1),
        ):
            whole = {
                name: value
                for name, value in (choice.values | dict(zip(open_knobs, values, strict=True))).items()
                if name not in given
            }
            found.setdefault(repr(sorted(whole.items())), Choice(whole, choice.pre_hook))
        if not 0 < len(found) <= MOST_COMBINATIONS:
            raise source_of(self.function).error(
                f"{self.name} must have 1 to {MOST_COMBINATIONS} combinations of its knobs"
            )
        return list(found.values())

    def completed(
        self, given: dict[str, Any], choice: Choice, meta: dict[str, Any] | None = None
    ) -> dict[str, Any]:
        """Every parameter's value. The heuristics get `meta` to read, and a choice's hook is not run."""
        if meta is None:
            meta = given | choice.values
        else:
            meta.update(given | choice.values)
        for name, heuristic in self.heuristics.items():
            meta[name] = heuristic(meta)
        if len(meta) < len(self.parameters):
            for name in self.parameters:
                if name not in meta and name not in self.defaults:
                    raise InputError(f"{self.name}: a config lacks {name}")
                meta.setdefault(name, self.defaults.get(name))
        return meta
