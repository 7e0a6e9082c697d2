import json
import os
import subprocess
from pathlib import Path


def test_c_and_cpp_build_against_the_installed_package_after_it_moves(tmp_path):
    subprocess.check_call(
        ["cmake", "--install", Path(os.environ["WSMODEL_BINARY"]).parent, "--prefix", tmp_path / "first"]
    )
    prefix = (tmp_path / "first").rename(tmp_path / "moved")
    subprocess.check_call(
        ["cmake", "-S", "tests/consumer", "-B", tmp_path / "build", f"-DCMAKE_PREFIX_PATH={prefix}"]
    )
    subprocess.check_call(["cmake", "--build", tmp_path / "build"])
    command = [
        prefix / "bin/wsmodel",
        "predict",
        "gemm",
        "--m=512",
        "--n=512",
        "--k=512",
        "--stages=3",
        "--json",
    ]
    results = [
        json.loads(subprocess.check_output(each))
        for each in (command, tmp_path / "build/from_cpp", tmp_path / "build/from_c")
    ]
    assert len({result["predicted_us"] for result in results}) == 1
