"""What each argument of a launch is. Its type settles that, so later launches only look it up."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Hashable, Sequence
from typing import Any

from wsmodel._capture.packed import form_of, is_packed
from wsmodel._jit.arrays import is_array
from wsmodel._jit.definition import Definition
from wsmodel._jit.programs import facts_of_integer, is_descriptor, leaves_of


def _half_octave_of(value: int) -> int:
    bits = (value - 1).bit_length()
    return 2 * bits - (value <= 3 << bits >> 2) if value > 32 else 0


def _picking(indices: Sequence[int]) -> Callable[[Sequence[Any]], tuple[Any, ...]]:
    return (
        operator.itemgetter(*indices) if len(indices) > 1 else lambda given: tuple(given[i] for i in indices)
    )


class Places:
    """Indices into the arguments, none of which holds others."""

    def __init__(
        self,
        definition: Definition,
        owners: Sequence[str | None],
        names: Sequence[str],
        arguments: Sequence[Any],
    ) -> None:
        """An argument's owner is its parameter, or None if the kernel is compiled for its value."""
        self.names = names
        running = [i for i, owner in enumerate(owners) if owner is not None]
        integers = [i for i in running if type(arguments[i]) is int]
        self.tensors = [i for i in running if is_array(arguments[i])]
        constants = [i for i, owner in enumerate(owners) if owner is None]
        self.constants_of = _picking(constants)
        if reals := [i for i in constants if isinstance(arguments[i], float)]:
            # The two zeros are equal, and no NaN is.
            values_of = _picking([i for i in constants if i not in reals])
            self.constants_of = lambda given: (*values_of(given), *(given[i].hex() for i in reals))
        self.running_of, self.integers_of = _picking(running), _picking(integers)
        self._specialized = [owners[i] not in definition.unspecialized for i in integers]
        self.classes_of = functools.lru_cache(maxsize=1024)(self._classes_of)

    def _classes_of(self, integers: tuple[int, ...]) -> tuple[str, str]:
        """What a kernel is compiled for, and what the knobs are chosen for. A text keeps its hash."""
        pairs = zip(integers, self._specialized, strict=True)
        facts = [facts_of_integer(value, is_specialized=flag) for value, flag in pairs]
        return f"{id(self)} {facts}", str([*map(_half_octave_of, integers)])


class Sorter:
    def __init__(self, definition: Definition) -> None:
        self._definition = definition
        self._constants = definition.constexprs | definition.supplied
        #: By the parameters that a call gives, and the types of their arguments.
        self._places: dict[Hashable, Places] = {}

    def sorted(self, given: dict[str, Any]) -> tuple[Places, list[Any]]:
        arguments = list(given.values())
        if places := self._places.get((*given, *map(type, arguments))):
            return places, arguments
        owners, names, leaves = zip(*self._leaves(given), strict=True) if given else ((), (), ())
        key = (*names, *map(type, leaves))
        if key not in self._places:
            self._places[key] = Places(self._definition, owners, names, leaves)
        return self._places[key], list(leaves)

    def _leaves(self, given: dict[str, Any]) -> list[tuple[str | None, str, Any]]:
        found: list[tuple[str | None, str, Any]] = []
        for name, argument in given.items():
            if name in self._constants or argument is None or isinstance(argument, str):
                found.append((None, name, tuple(argument) if type(argument) is list else argument))
                continue
            if isinstance(argument, tuple) or is_descriptor(argument) or is_packed(argument):
                found.append((None, f"the structure of {name}", self._structure_of(argument)))
            found += [(name, *leaf) for leaf in leaves_of(name, argument)]
        return found

    def _structure_of(self, argument: Any) -> Hashable:
        if is_descriptor(argument):
            # A config's hook sets the block's shape, and then the config stands for it.
            tuner = self._definition.tuner
            is_hooked = tuner and any(each.pre_hook for each in tuner.configs)
            return getattr(argument, "padding", None), len(argument.shape) if is_hooked else tuple(
                argument.block_shape
            )
        if is_packed(argument):
            return form_of(argument)
        if isinstance(argument, tuple):
            return tuple(map(self._structure_of, argument))
        return argument if argument is None or isinstance(argument, str) else 0
