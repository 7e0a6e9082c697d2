"""A module around the roles that the compiler has printed, which takes the plain kernel's arguments."""

from __future__ import annotations

import math
import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from wsmodel import _native, language
from wsmodel._capture.dtypes import DType
from wsmodel._capture.foreign import own
from wsmodel._errors import InputError
from wsmodel._jit.programs import Call, Program, is_descriptor, type_of_scalar
from wsmodel._jit.solving import problem_of


def _literal(name: str, value: Any) -> str:
    if isinstance(value := own(value), DType):
        return next(f"tl.{name}" for name in language.__all__ if getattr(language, name) is value)
    if isinstance(value, float) and not math.isfinite(value):
        return f"float('{value}')"
    if value is not None and not isinstance(value, (int, float, str)):
        raise InputError(f"{name}: a partition cannot be printed with the constexpr {value!r}")
    return repr(value)


def _spellings(expression: str, value: Any) -> Iterator[str]:
    """Of each of an argument's leaves, in their order."""
    if is_descriptor(value):
        yield f"{expression}.base"
        yield from _spellings(f"{expression}.shape", tuple(value.shape))
        yield from _spellings(f"{expression}.strides", tuple(value.strides))
    elif isinstance(value, tuple):
        for index, each in enumerate(value):
            yield from _spellings(f"{expression}[{index}]", each)
    elif value is not None and not isinstance(value, str):
        yield expression


def _apart_from(body: str, parameters: Sequence[str]) -> str:
    """Renames the body's own variables that have the names of these."""
    taken = {*parameters, *re.findall(r"\w+", body)}
    for name in parameters:
        other = name
        while other in taken:
            other += "_"
        taken.add(other)
        body = re.sub(rf'(?<![\w."]){name}(?![\w=])', other, body)
    return body


def partition(call: Call, program: Program, request: Mapping[str, Any]) -> str:
    found = _native.call("partition", {"problem": problem_of(program), **request})
    choice, added, definition = program.choice_in(found["config"]), program.add(), call.definition
    if choice.pre_hook:
        raise InputError("a partition cannot be printed with a config's pre_hook")
    meta = call.meta_of(choice)
    # The body has these folded in.
    fixed = {
        name: _literal(name, value)
        for name, value in meta.items()
        if name in definition.parameters
        and (not call.leaves.get(name) or (type(value) is int and value == 1))
    }
    checks = [f"{name} {'is' if text == 'None' else '=='} {text}" for name, text in fixed.items()]
    renamed = {}
    scalars: dict[DType, list[str]] = {}
    names = iter(added["arguments"])
    for parameter, leaves in call.leaves.items():
        # Triton's descriptors always have a 1 there.
        last_stride = f"{parameter}.strides[{len(getattr(meta[parameter], 'shape', ())) - 1}]"
        for (leaf, value), spelling in zip(leaves, _spellings(parameter, meta[parameter]), strict=True):
            name = next(names)
            if leaf in call.arrays:
                checks.append(f"{spelling}.dtype.element_ty == {_literal(leaf, call.arrays[leaf].dtype)}")
            elif type(value) is int and value == 1 and spelling not in (parameter, last_stride):
                raise InputError(f"{spelling} is 1, which a partition would rely on; use other sizes")
            elif parameter not in fixed:
                scalars.setdefault(type_of_scalar(value), []).append(f"{spelling}.dtype")
            if name != spelling:
                renamed[name] = spelling
    checks += [" == ".join([*each, _literal("", dtype)]) for dtype, each in scalars.items()]
    lines = [f"tl.static_assert({each})" for each in checks]
    lines += [f"{', '.join(renamed)} = {', '.join(renamed.values())}"] * bool(renamed)
    lines += [
        f"{name}: tl.constexpr = {knob}"
        for name, knob in zip(added["knobs"], program.knobs, strict=True)
        if name != knob
    ]
    knobs = [f'"{name}": [{text}]' for name, text in fixed.items() if name in definition.supplied]
    parameters = [
        name
        + ": tl.constexpr" * (name in fixed)
        + (f" = {_literal(name, definition.defaults[name])}" if name in definition.defaults else "")
        for name in definition.parameters
    ]
    known = {*added["arguments"], *added["knobs"], "tl"}
    body = _apart_from(found["body"], [name for name in definition.parameters if name not in known])
    return "\n".join(
        [
            "import wsmodel",
            "import wsmodel.language as tl",
            "\n",
            f"@wsmodel.jit(knobs={{{', '.join(knobs)}}})",
            f"def {definition.name}({', '.join(parameters)}):",
            textwrap.indent("\n".join(["# What follows holds for these.", *lines, body]), "    "),
        ]
    )
