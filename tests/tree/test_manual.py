"""The manual's examples print what it says, its links resolve, and it stays short."""

import ast
import re
from pathlib import Path

import pytest

import wsmodel
import wsmodel.torch
from scripts import refresh_manual as manual

PAGES = manual.pages()
MOST_WORDS = 22_000


def name_of(page):
    return page.name


def prose_of(page):
    return re.sub(r"`[^`\n]*`", "", manual.BLOCK.sub("", page.read_text()))


def anchors_of(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)$", manual.BLOCK.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links_of(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose_of(page))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in targets]


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_a_pages_examples_print_what_it_says(page):
    text = page.read_text()
    assert manual.refreshed(text) == text, (
        "run scripts/refresh_manual.py, and check that the prose still holds"
    )


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_a_python_example_is_run_unless_it_needs_a_gpu(page):
    text = page.read_text()
    for code in (code for language, code in manual.BLOCK.findall(text) if language == "python"):
        if name := manual.FILE_NAME.match(code):
            assert f"\n$ python {name[1]}\n" in text
        else:
            assert code.startswith("# Needs an H100.\n")
            ast.parse(code)


def test_a_stale_output_and_a_stale_table_are_rewritten():
    page = "```yaml\n# a.yaml\nm: 1\n```\n```console\n$ tail -n 1 a.yaml\nm: {}\n```\n"
    assert manual.refreshed(page.format(2)) == page.format(1)
    table = manual.refreshed("<!-- settings of attention -->\n\n| `gone` |\n\nProse\n")
    assert "gone" not in table
    assert "\n| `kv_heads` | `heads` | " in table
    assert table.endswith(" |\n\nProse\n")


@pytest.mark.parametrize(
    "block",
    [
        "console\n$ wsmodel predict nothing | cat",
        "console\n$ wsmodel --version  # fails with status 2",
        "sh\nwsmodel --version",
        "sh\nwsmodel validate gemm --no-such-flag",
    ],
)
def test_an_example_that_ends_otherwise_than_its_page_says_is_not_recorded(block):
    with pytest.raises(manual.ExampleError, match="ended with"):
        manual.refreshed(f"```{block}\n```\n")


@pytest.mark.parametrize("family", manual.REQUIRED)
def test_every_knob_has_a_row(family):
    rows = re.findall(r"^\|(.*?)\|", Path(f"docs/{family}.md").read_text().partition("## Knobs")[2], re.M)
    knobs = manual.flags(family, "Knobs").keys() - {"tile", "cluster", "cutlass", "config"}
    assert knobs == set(re.findall(r"`(\w+)`", "".join(rows)))


def test_every_python_function_is_named():
    named = set(re.findall(r"\w+", "".join(page.read_text() for page in PAGES)))
    assert {name for name in (*wsmodel.__all__, *wsmodel.torch.__all__) if name.islower()} <= named


@pytest.mark.parametrize("page", [*PAGES, manual.ROOT / "CHANGELOG.md"], ids=name_of)
def test_every_link_resolves(page):
    for target, anchor in links_of(page):
        assert target.exists()
        assert not anchor or anchor in anchors_of(target), target


def test_the_readme_links_to_every_page():
    readme, *others = PAGES
    assert set(others) <= {target for target, _ in links_of(readme)}


def test_the_manual_is_short():
    assert sum(len(page.read_text().split()) for page in PAGES) < MOST_WORDS
