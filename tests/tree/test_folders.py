"""The folders include what docs/source.md says that they may."""

import re
from pathlib import Path

import pytest

FOR_ALL = re.compile(r"wsmodel/(error|settings|\w+_arguments)\.h")


def allowed_by_folder():
    rows = re.findall(r"^\| `(\w+)/.*\|(.*)\|$", Path("docs/source.md").read_text(), re.MULTILINE)
    allowed = {}
    for folder, cell in rows:
        others = (
            {*allowed, "wsmodel"}
            if cell.strip() == "all above"
            else set(re.findall(r"(\w+)/?`?(?:,| $)", cell))
        )
        allowed[folder] = others | {folder}
    return allowed


def includes(folder):
    found = [
        (path, name)
        for path in Path(folder).rglob("*")
        if path.suffix in (".h", ".cpp", ".cuh")
        for name in re.findall(r'^#include ["<](.+)[">]', path.read_text(), re.MULTILINE)
    ]
    assert found
    return found


def is_own(name):
    return name.startswith("wsmodel/") or Path(name).is_file()


@pytest.mark.parametrize(
    "folder", ["model", "sim", "solver", "codegen", "kernels", "calibrate", "api", "cli"]
)
def test_a_folder_includes_only_what_it_may(folder):
    allowed = allowed_by_folder()[folder]
    for path, name in includes(folder):
        assert folder == "solver" or not name.startswith("z3"), path
        assert not is_own(name) or name.split("/")[0] in allowed or FOR_ALL.fullmatch(name), path


def test_the_public_headers_include_only_each_other():
    assert [(path, name) for path, name in includes("api/wsmodel") if Path(name).is_file()] == []


def test_no_family_includes_another():
    families = {path.parent for path in Path("kernels").glob("*/lowering.cpp")}
    assert len(families) > 1
    for family in families:
        others = families - {family}
        assert [path for path, name in includes(family) if others & set(Path(name).parents)] == []
