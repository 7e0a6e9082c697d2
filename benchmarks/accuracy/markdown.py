"""Markdown blocks, and the numbers in them."""

import textwrap
from collections.abc import Iterable, Sequence

LINE_LENGTH = 140


def document(blocks: Iterable[str]) -> str:
    """Joins headings, tables, code and paragraphs, and wraps the paragraphs."""
    return "\n\n".join(block if "\n" in block else _wrapped(block) for block in blocks) + "\n"


def _wrapped(paragraph: str) -> str:
    return textwrap.fill(paragraph, LINE_LENGTH, break_long_words=False, break_on_hyphens=False)


def code(*lines: str) -> str:
    return "\n".join(["```", *lines, "```"])


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    head, *body = (f"| {' | '.join(cells)} |" for cells in (header, *rows))
    return "\n".join([head, "|" + "---|" * len(header), *body])


def percent(share: float | None) -> str:
    return "–" if share is None else f"{share:,.1%}"


def ratio(value: float) -> str:
    return f"{value:.3f}×"
