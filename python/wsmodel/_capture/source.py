"""A kernel's source, and the errors that name a line of it."""

from __future__ import annotations

import ast
import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from wsmodel._errors import InputError


class SourceError(InputError):
    """It has its file and line."""


class StaticAssertionError(SourceError):
    """Triton's autotuner passes over a config that fails one, and so does the solver."""


@dataclass(frozen=True)
class Source:
    file: str
    definition: ast.FunctionDef

    def error(self, reason: str) -> SourceError:
        """Of the function as a whole."""
        return SourceError(f"{self.file}:{self.definition.lineno}: {reason}")


@functools.cache
def source_of(function: Callable[..., Any]) -> Source:
    try:
        lines, first = inspect.getsourcelines(function)
    except (OSError, TypeError):
        raise InputError(f"cannot read the source of {function!r}; a kernel must stand in a file") from None
    # A comment or a string in it may start further left than it does.
    indented = lines[0][:1].isspace()
    tree = ast.parse("if True:\n" * indented + "".join(lines))
    definition = next((each for each in ast.walk(tree) if isinstance(each, ast.FunctionDef)), None)
    if definition is None:
        raise InputError("a kernel is a function that def defines")
    ast.increment_lineno(tree, first - 1 - indented)
    return Source(function.__code__.co_filename, definition)
