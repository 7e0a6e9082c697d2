"""The problems of a sweep file, each with the class that a `# class` comment above it gives."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import yaml

from accuracy.csv_files import Shape, shape_of
from accuracy.errors import InputError

CLASS_COMMENT = re.compile(r"\s*#\s*(\w+)\s*")
FILE_WIDE_KEYS = ("l2", "regime")
# These choose a problem's rows, and are no part of the problem.
SELECTING_KEYS = ("configs", "baseline")


@dataclass(frozen=True)
class SweepProblem:
    class_name: str | None
    settings: Mapping[str, str]
    shape: Shape


def read_problems(path: Path) -> list[SweepProblem]:
    try:
        return list(_problems_in(path.read_text(encoding="utf-8")))
    except KeyError as error:
        raise InputError(f"{path}: {error} is missing") from error
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"{path}: {error}") from error


def _problems_in(text: str) -> Iterator[SweepProblem]:
    # Nodes keep their line, and their text: a loader would turn `no` into False.
    sweep = _entries(yaml.compose(text))
    comments = [CLASS_COMMENT.fullmatch(line) for line in text.splitlines()]
    file_wide = {key: sweep[key] for key in FILE_WIDE_KEYS if key in sweep}
    for node in _items(sweep["problems"]):
        names = [comment[1] for comment in comments[: node.start_mark.line] if comment]
        axes = {key: axis for key, axis in _entries(node).items() if key not in SELECTING_KEYS}
        axes |= {key: axis for key, axis in file_wide.items() if key not in axes}
        if "sample" in axes:
            raise ValueError("only wsmodel can draw a `sample`; list its problems")
        for values in product(*map(_items, axes.values())):
            settings = {key: str(value.value) for key, value in zip(axes, values, strict=True)}
            yield SweepProblem(names[-1] if names else None, settings, shape_of(settings))


def _entries(node: yaml.Node | None) -> dict[str, yaml.Node]:
    if not isinstance(node, yaml.MappingNode):
        raise ValueError("the file and each of its problems must be a mapping")
    return {key.value: value for key, value in node.value}


def _items(node: yaml.Node) -> list[yaml.Node]:
    return list(node.value) if isinstance(node, yaml.SequenceNode) else [node]
