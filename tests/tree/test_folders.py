"""The folders include what docs/source.md says that they may."""

import os
import re
import subprocess
from pathlib import Path

import pytest

FOLDERS = [
    "base",
    "model",
    "sim",
    "solver",
    "codegen",
    "compiler",
    "kernels",
    "calibrate",
    "formats",
    "workflows",
    "api",
    "cli",
]


def allowed_by_folder():
    rows = re.findall(r"^\| `(\w+)/.*\|(.*)\|$", Path("docs/source.md").read_text(), re.MULTILINE)
    allowed = {}
    for folder, cell in rows:
        allowed[folder] = {folder, *(allowed if cell.strip() == "all above" else re.findall(r"\w+", cell))}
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


def folder_of(name):
    """Of one of the project's headers."""
    return "include" if name.startswith("wsmodel/") else name.split("/")[0] if Path(name).is_file() else None


@pytest.mark.parametrize("folder", FOLDERS)
def test_a_folder_includes_only_what_it_may(folder):
    allowed = allowed_by_folder()[folder]
    for path, name in includes(folder):
        assert folder == "solver" or not name.startswith("z3"), path
        assert folder_of(name) in {None, *allowed}, path


def symbols(folder, which):
    library = Path(os.environ.get("WSMODEL_BINARY", "build/wsmodel")).with_name(f"libwsmodel_{folder}.a")
    listed = subprocess.run(["nm", "-Cg", which, library], capture_output=True, text=True, check=True).stdout
    return set(re.findall(r"^.{16} [TDBRU] (wsmodel::.*)$", listed, re.MULTILINE))


@pytest.mark.parametrize("folder", FOLDERS[:-2])
def test_a_folder_calls_only_what_it_may_include(folder):
    """The public headers declare functions of every folder, and only some linkers mind a call upwards."""
    called = symbols(folder, "--undefined-only")
    for other in set(FOLDERS[:-1]) - allowed_by_folder()[folder]:
        defined = symbols(other, "--defined-only")
        assert defined
        assert called & defined == set(), other


def test_the_table_has_every_folder_of_the_build():
    built = re.findall(r"^add_folder\((\w+)", Path("CMakeLists.txt").read_text(), re.MULTILINE)
    assert [*built, "cli"] == FOLDERS == [folder for folder in allowed_by_folder() if folder in FOLDERS]


def test_the_public_headers_include_only_each_other():
    assert [(path, name) for path, name in includes("include/wsmodel") if Path(name).is_file()] == []


def test_no_family_includes_another():
    families = {path.parent for path in Path("kernels").glob("*/lowering.cpp")}
    assert len(families) > 1
    for family in families:
        others = families - {family}
        assert [path for path, name in includes(family) if others & set(Path(name).parents)] == []
