"""A grid as formulas over the knobs, and over those sizes that it can be seen to depend on."""

from __future__ import annotations

import operator
import types
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from wsmodel._capture.symbolic import Space, Split, Symbolic, Untraced, Whole, formula_of, values_of
from wsmodel._errors import InputError

Grid = Sequence[int] | Callable[[dict[str, Any]], Sequence[int]]


def extents_of(grid: Grid, meta: dict[str, Any]) -> tuple[int, ...]:
    """Three of them."""
    given = grid(meta) if callable(grid) else grid
    try:
        extents = (*map(operator.index, given), 1, 1)
    except TypeError:
        extents = ()
    if not 3 <= len(extents) <= 5 or min(extents) < 0:
        raise InputError(f"a grid is a tuple of one to three counts, and not {given!r}")
    return extents[:3]


def _literals(code: types.CodeType) -> Iterator[object]:
    for each in code.co_consts:
        yield from _literals(each) if isinstance(each, types.CodeType) else [each]


def _with_sizes(grid: types.FunctionType, sizes: dict[str, Symbolic], others: set[int]) -> types.FunctionType:
    """A grid's variable stands for the argument of its name and value. `others` gets the other integers."""

    def traced(name: str, value: object) -> object:
        if type(value) is not int:
            return value
        if name in sizes and sizes[name].values[0] == value:
            return sizes[name]
        others.add(value)
        return value

    code = grid.__code__
    cells = [
        types.CellType(traced(name, cell.cell_contents))
        for name, cell in zip(code.co_freevars, grid.__closure__ or (), strict=True)
    ]
    scope = grid.__globals__ | {
        name: traced(name, grid.__globals__[name]) for name in code.co_names if name in grid.__globals__
    }
    return types.FunctionType(code, scope, grid.__name__, grid.__defaults__, tuple(cells))


def trace(
    grid: Grid,
    space: Space,
    metas: Sequence[dict[str, Any]],
    constexprs: dict[str, Any],
    sizes: dict[str, int],
) -> tuple[list[str], set[str]]:
    """Its formulas, and those of `sizes` that may change without making them wrong."""
    true = list(zip(*(extents_of(grid, meta) for meta in metas), strict=True))
    untraced = [formula_of(space.table(axis)) for axis in true], set[str]()
    if not isinstance(grid, types.FunctionType):
        return untraced
    symbols = {
        name: Symbolic(space, (value,) * len(metas), name, frozenset([name])) for name, value in sizes.items()
    }
    others: set[int] = set()
    try:
        extents: list[Whole] = [*_with_sizes(grid, symbols, others)(metas[0] | constexprs | symbols), 1, 1][
            :3
        ]
    except (Split, Untraced, Exception):
        return untraced
    if not all(
        isinstance(each, (int, Symbolic))
        and set(zip(values_of(each) * len(metas), axis, strict=False)) <= {(v, v) for v in axis}
        for each, axis in zip(extents, true, strict=True)
    ):
        return untraced
    # A number of unknown origin may be a size, or a tensor's extent.
    written = {
        1,
        *(each for each in (*_literals(grid.__code__), *constexprs.values()) if isinstance(each, int)),
    }
    # A division that rounds up adds one less than its divisor.
    known = written | {each - 1 for each in written}
    numbers = {
        number for each in extents for number in (each.constants if isinstance(each, Symbolic) else [each])
    }
    followed = {name for each in extents if isinstance(each, Symbolic) for name in each.sizes}
    # A grid that names no size may have one written out.
    doubtful = others if followed else others | numbers
    is_all_known = numbers <= known and not doubtful & set(sizes.values())
    return list(map(formula_of, extents)), set(sizes) if is_all_known else followed
