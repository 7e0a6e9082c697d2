"""Integers that depend on a kernel's knobs, which have a value for each listed combination of them."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

#: A formula that names its operands twice doubles with each step, so a longer one gives way to a table.
_LONGEST_FORMULA = 1000


class Split(BaseException):
    """Python needs one value where the combinations have several, so each group is captured by itself.

    It is no `Exception`, so that a user's own handler lets it through.
    """

    def __init__(self, values: Sequence[object]) -> None:
        groups: dict[str, list[int]] = {}
        for index, value in enumerate(values):
            groups.setdefault(repr(value), []).append(index)
        self.groups = list(groups.values())


class Untraced(BaseException):
    """A grid does something with a size that no formula can follow."""


@dataclass(frozen=True)
class Space:
    """The integer knobs that are open, and their combinations."""

    names: tuple[str, ...]
    combinations: tuple[tuple[int, ...], ...]

    def knob(self, name: str) -> Whole:
        column = self.names.index(name)
        return made(self, [each[column] for each in self.combinations], name)

    def table(self, values: Sequence[Any]) -> Any:
        """One value for each combination, as one value."""
        if all(type(each) is type(values[0]) and each == values[0] for each in values):
            return values[0]
        if not all(isinstance(each, int) for each in values):
            raise Split(values)
        return Symbolic(self, tuple(values), self._lookup(list(zip(self.combinations, values, strict=True))))

    def _lookup(self, rows: list[tuple[tuple[int, ...], int]]) -> str:
        if len({value for _, value in rows}) == 1:
            return formula_of(rows[0][1])
        # A knob that settles the value by itself gives the shortest formula.
        columns = [c for c in range(len(self.names)) if len({row[c] for row, _ in rows}) > 1]
        column = min(
            columns,
            key=lambda c: len({(row[c], value) for row, value in rows}) - len({row[c] for row, _ in rows}),
        )
        knob_values = sorted({row[column] for row, _ in rows})
        middle = knob_values[len(knob_values) // 2]
        low, high = ([each for each in rows if (each[0][column] < middle) == side] for side in (True, False))
        return f"select({self.names[column]}<{formula_of(middle)},{self._lookup(low)},{self._lookup(high)})"


def _operator(
    function: Callable[[Any, Any], Any], form: str | None = None, *, is_reflected: bool = False
) -> Callable[[Symbolic, Any], Any]:
    def method(self: Symbolic, other: Any) -> Any:
        if not isinstance(other, (int, float, Symbolic)):
            return NotImplemented
        return combined(function, form, *((other, self) if is_reflected else (self, other)))

    return method


def _both_ways(
    function: Callable[[Any, Any], Any], form: str | None = None
) -> tuple[Callable[[Symbolic, Any], Any], Callable[[Symbolic, Any], Any]]:
    return _operator(function, form), _operator(function, form, is_reflected=True)


class Symbolic:
    """It does integer arithmetic, and keeps the formula."""

    def __init__(
        self,
        space: Space,
        values: tuple[int, ...],
        formula: str,
        sizes: frozenset[str] = frozenset(),
        constants: frozenset[int] = frozenset(),
    ) -> None:
        self.space, self.values, self.formula = space, values, formula
        #: The arguments that the formula names, and the plain numbers that went into it.
        self.sizes, self.constants = sizes, constants

    def __index__(self) -> int:
        raise Untraced if self.sizes else Split(self.values)

    def __bool__(self) -> bool:
        truths = [bool(each) for each in self.values]
        if self.sizes or len(set(truths)) > 1:
            raise Untraced if self.sizes else Split(truths)
        return truths[0]

    def __hash__(self) -> int:
        return self.__index__()

    def __repr__(self) -> str:
        return self.formula

    def __neg__(self) -> Any:
        return 0 - self

    def __invert__(self) -> Any:
        return -1 - self

    def bit_length(self) -> Any:
        return combined(int.bit_length, None, self)

    __add__, __radd__ = _both_ways(operator.add, "({}+{})")
    __sub__, __rsub__ = _both_ways(operator.sub, "({}-{})")
    __mul__, __rmul__ = _both_ways(operator.mul, "({}*{})")
    __floordiv__, __rfloordiv__ = _both_ways(operator.floordiv, "({}/{})")
    __mod__, __rmod__ = _both_ways(operator.mod, "({}%{})")
    __truediv__, __rtruediv__ = _both_ways(operator.truediv)
    __pow__, __rpow__ = _both_ways(operator.pow)
    __lshift__, __rlshift__ = _both_ways(operator.lshift)
    __rshift__, __rrshift__ = _both_ways(operator.rshift)
    __and__ = __rand__ = _operator(operator.and_)
    __or__ = __ror__ = _operator(operator.or_)
    __xor__ = __rxor__ = _operator(operator.xor)
    __lt__, __gt__ = _operator(operator.lt, "({}<{})"), _operator(operator.gt, "({}>{})")
    __le__, __ge__ = _operator(operator.le, "({}<={})"), _operator(operator.ge, "({}>={})")
    __eq__, __ne__ = _operator(operator.eq, "({}=={})"), _operator(operator.ne, "({}!={})")


Whole = int | Symbolic


def formula_of(value: Whole) -> str:
    if isinstance(value, Symbolic):
        return value.formula
    return str(int(value)) if value >= 0 else f"(0-{-value})"


def values_of(value: Whole) -> tuple[int, ...]:
    """Extents with equal values are the same, whatever their formulas."""
    return value.values if isinstance(value, Symbolic) else (value,)


def made(
    space: Space,
    values: Sequence[int],
    formula: str,
    sizes: frozenset[str] = frozenset(),
    constants: frozenset[int] = frozenset(),
) -> Whole:
    if not sizes and len(set(values)) == 1:
        return values[0]
    return Symbolic(space, tuple(values), formula, sizes, constants)


def combined(function: Callable[..., Any], form: str | None, *operands: Any) -> Any:
    """Calls `function` for each combination. `form` is its formula, if it has one."""
    symbolic = [each for each in operands if isinstance(each, Symbolic)]
    if not symbolic:
        return function(*operands)
    space = symbolic[0].space
    rows = [
        [each.values[i] if isinstance(each, Symbolic) else each for each in operands]
        for i in range(len(space.combinations))
    ]
    values = [function(*row) for row in rows]
    sizes = frozenset().union(*(each.sizes for each in symbolic))
    are_whole = all(isinstance(each, int) for each in rows[0])
    # A formula's division drops the remainder, where Python's rounds down.
    is_rounded = any(mark in (form or "") for mark in "/%") and min(map(min, rows)) < 0
    if sizes and function is operator.floordiv and all(a < 0 < b for a, b in rows):
        form, is_rounded = "(0-({1}-1-{0})/{1})", False
    formula = form.format(*map(formula_of, operands)) if form and are_whole else ""
    if is_rounded or not 0 < len(formula) <= _LONGEST_FORMULA:
        if sizes:
            raise Untraced
        return space.table(values)
    constants = frozenset().union(
        *(each.constants if isinstance(each, Symbolic) else {each} for each in operands)
    )
    return made(space, values, formula, sizes, constants)
