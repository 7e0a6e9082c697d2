"""Predictions of programs, and their files as the commands' problems."""

import csv
import json
import os
import random
import shutil
import subprocess
import sys
import warnings
from pathlib import Path

import pytest
import torch
import triton.language as tl

import wsmodel
import wsmodel.language
from program_cases import CASES, Asking, Maker

MATMUL = Path("configs/programs/matmul.yaml").resolve()


def ask(name, way, sizes=None, inputs=None, **options):
    case = CASES[name]
    asking = Asking(getattr(wsmodel.jit(case.module.kernel), way), **options)
    case.run(asking, inputs or case.inputs(Maker("meta"), *(sizes or case.timed[0])))
    return asking.answer


def run(*words):
    binary = os.environ.get("WSMODEL_BINARY", "build/wsmodel")
    return subprocess.run([binary, *map(str, words)], capture_output=True, text=True, check=False)


def answer(*words):
    result = run(*words, "--json")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def test_a_matmul_is_predicted_as_the_built_in_one_with_its_config():
    own = answer("predict", MATMUL, "--BM", 128, "--BN", 256, "--BK", 64, "--cluster-m", 1)
    built_in = wsmodel.predict({"m": 4096, "n": 4096, "k": 4096}, {"tile": "128x256x64", "cluster": "1x1"})
    assert own["predicted_us"] == pytest.approx(built_in.predicted_us, rel=0.05)


def test_a_flag_gives_what_a_call_of_that_size_does():
    exported = answer("predict", MATMUL, "--M", 1024)["predicted_us"]
    assert exported == pytest.approx(ask("matmul", "predict", (1024, 4096, 4096)).predicted_us, rel=0.02)
    assert "captured for multiples of 16" in run("predict", MATMUL, "--K", 1001).stderr


def test_z3_proves_the_optimum_that_enumeration_finds():
    proved, listed = (ask("gated", "solve", method=each, engine="analytic") for each in ("smt", "enumerate"))
    assert proved.optimal
    assert proved.objective_us == listed.objective_us


def test_attention_gets_the_schedule_of_flash_attention_3():
    config = ask("attention", "predict").config
    assert [config[name] for name in ("BM", "overlap", "math_warpgroups", "stages")] == [128, "yes", 2, 2]
    # Its two loops share the rings of K and V.
    assert sum(name.endswith("_ring_stages") for name in config) == 3


@pytest.mark.parametrize("loader", ["lanes", "tma"])
def test_a_kernel_with_no_dot_moves_each_byte_once(loader):
    prediction = ask("layernorm", "predict", (16384, 4096), config={"loader": loader})
    assert prediction.gb_per_s * prediction.predicted_us * 1e3 == pytest.approx(4 * 16384 * 4096, rel=0.01)


def test_loaded_bounds_come_from_the_tensor_or_from_assume():
    inputs = CASES["block_sparse"].inputs(Maker("meta"), 4096, 32, 64)
    starts = inputs[2]
    real = ask("block_sparse", "predict", inputs=inputs)
    inputs[2] = starts.to("meta")
    with pytest.raises(wsmodel.InputError, match=r"block_sparse\.py:\d+: .*assume="):
        ask("block_sparse", "predict", inputs=inputs)
    assert ask("block_sparse", "predict", inputs=inputs, assume={"starts": starts}) == real
    halved = ask("block_sparse", "predict", inputs=inputs, assume={"starts": starts // 2})
    assert halved.tflops * halved.predicted_us == pytest.approx(real.tflops * real.predicted_us / 2, rel=0.02)
    assert halved.predicted_us < real.predicted_us


def meta(*shape):
    return torch.empty(shape, dtype=torch.bfloat16, device="meta")


@wsmodel.jit
def by_groups(x, y, sizes, CARRIES: tl.constexpr):
    tile, done = tl.program_id(0), 0
    for group in range(8):
        size = tl.load(sizes + group)
        for row in range(tile - done if CARRIES else tl.program_id(0), size, 128):
            at = (group * 4096 + row) * 4096 + tl.arange(0, 4096)
            tl.store(y + at, tl.load(x + at))
            tile += 128
        done += size


def test_a_carried_counter_is_guessed_at_and_the_prediction_says_so():
    arguments = meta(8 * 4096, 4096), meta(8 * 4096, 4096), torch.full((8,), 4096, dtype=torch.int32)
    plain, carried = (by_groups.predict[(128,)](*arguments, each) for each in (False, True))
    assert carried.predicted_us == pytest.approx(plain.predicted_us, rel=0.1)
    assert [any("guessed" in note for note in each.outside_calibration) for each in (plain, carried)] == [
        0,
        1,
    ]


@wsmodel.jit(knobs={"SORTS": [False, True]})
def in_place(a, b, c, SORTS: tl.constexpr):
    at = tl.program_id(0) * 32768 + tl.arange(0, 32768)
    x, y, z = tl.load(a + at), tl.load(b + at), tl.load(c + at)
    tl.store(a + at, tl.sort(x) if SORTS else x * y + z)
    tl.store(b + at, x - y * z)


def test_a_program_that_must_spill_gets_all_registers_and_a_refused_config_is_passed_over():
    with pytest.warns(RuntimeWarning, match="passed over 1 .*tl.sort is not supported"):
        config = in_place.predict[(1000,)](*(meta(1000, 32768) for _ in range(3))).config
    assert config["ctas_per_sm"] == 1
    assert config["math_warps"] >= 16
    with pytest.raises(wsmodel.InputError, match=r"its tiles need 2\d\d registers"):
        ask("matmul", "predict", BM=128, BN=256, BK=64, config={"schedule": "pingpong"})


@wsmodel.jit
def nested(x, w, y, outer, inner):
    at = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)[None, :]
    total = tl.zeros((64, 64), tl.float32)
    for i in range(outer):
        part = tl.zeros((64, 64), tl.float32)
        for j in range(inner):
            part += tl.dot(tl.load(w + j * 4096 + at), tl.load(w + at))
        total += tl.dot(tl.load(x + (tl.program_id(0) * outer + i) * 4096 + at), part.to(tl.bfloat16))
    tl.store(y + tl.program_id(0) * 4096 + at, total)


def test_the_engines_agree_where_only_the_inner_loop_makes_no_trip():
    arguments = meta(400, 4096), meta(4096), meta(100, 4096), 4, 0
    sim, analytic = (nested.predict[(100,)](*arguments, engine=each) for each in ("sim", "analytic"))
    assert analytic.predicted_us == pytest.approx(sim.predicted_us, rel=1)


def test_a_tuple_grid_fixes_the_sizes_and_says_so():
    with pytest.warns(RuntimeWarning, match="fixed: N, stride_x, stride_y"):
        assert '"varies": true' not in ask("softmax", "export")


@wsmodel.jit
def strided_copy(x, y, n, stride, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y + at * stride, tl.load(x + at, at < n), at < n)


@pytest.mark.parametrize("rows", [4096, 128])
def test_a_grid_follows_no_argument_that_merely_has_its_value(rows):
    with pytest.warns(RuntimeWarning, match="fixed: n, stride"):
        text = strided_copy.export[lambda _: (rows,)](meta(rows), meta(3 * rows), rows, 3, 128)
    assert f'grid: ["{rows}", "1", "1"]' in text


def test_a_size_that_a_grid_writes_out_is_fixed():
    with pytest.warns(RuntimeWarning, match="fixed: n, stride"):
        strided_copy.export[lambda given: (4096 // given["BLOCK"],)](meta(4096), meta(3 * 4096), 4096, 3, 128)


@pytest.mark.parametrize("n", [1, 8, 9, 70001])
def test_a_grid_that_rounds_up_by_negating_follows_its_size(n, tmp_path):
    grids = lambda given: (-(-given["n"] // 128),), lambda given: ((given["n"] + 127) // 128,)
    predictions = []
    for grid in grids:
        strided_copy.export[grid](meta(4096), meta(3 * 4096), 4096, 3, 128, path=tmp_path / "p.yaml")
        problem = {"kernel": tmp_path / "p.yaml", "n": 16 * n}
        predictions.append(wsmodel.predict(problem, engine="analytic").predicted_us)
    assert predictions[0] == predictions[1]


def test_a_grid_that_divides_by_a_constexpr_fixes_nothing():
    export = strided_copy.export[lambda given: (wsmodel.language.cdiv(given["n"], given["BLOCK"]),)]
    assert export(meta(4096), meta(3 * 4096), 4096, 3, 128).count('"varies": true') == 2
    with pytest.raises(wsmodel.InputError, match="holds no config"):
        export(meta(4096), meta(3 * 4096), 4096, 3, 128, config={"math_warps": 2})


def test_the_passes_are_printed():
    assert ask("mlp", "passes").count("// After ") == 10


def test_reports_and_timelines_name_the_sources_lines(tmp_path):
    ask("matmul", "export", (1024, 1024, 4096), path=(file := tmp_path / "p.yaml"))
    found = answer("simulate", file, "--trace", tmp_path / "t.json", "--html", tmp_path / "t.html")
    shares = found["roles"][-1]["line_share"]
    place = max(shares, key=shares.get)
    assert "tl.dot" in Path("examples/matmul.py").read_text().splitlines()[int(place.split(":")[1]) - 1]
    assert all(place in (tmp_path / name).read_text() for name in ("t.json", "t.html"))


def test_a_sweep_has_the_sizes_as_axes(tmp_path):
    (tmp_path / "s.yaml").write_text(f"problems: [{{kernel: {MATMUL}, M: [1024, 2048]}}]")
    assert run("sweep", tmp_path / "s.yaml", "-o", tmp_path / "rows.csv").returncode == 0
    few, many = csv.DictReader((tmp_path / "rows.csv").read_text().splitlines())
    assert 1.7 < float(many["predicted_us"]) / float(few["predicted_us"]) < 2.1


def test_a_sweep_of_a_sweeps_rows_keeps_their_kernel(tmp_path):
    def swept(given, output):
        return run("sweep", tmp_path / given, "-o", tmp_path / output, "--engine", "analytic")

    def rows(name):
        return list(csv.DictReader((tmp_path / name).read_text().splitlines()))

    program = f"{{kernel: {MATMUL}, M: 1024}}"
    (tmp_path / "one.yaml").write_text(f"problems: [{program}]")
    (tmp_path / "two.yaml").write_text(f"problems: [{program}, {{kernel: gemm, m: 8, n: 8, k: 8}}]")
    assert swept("one.yaml", "one.csv").returncode == swept("two.yaml", "two.csv").returncode == 0
    assert "ignored: kernel" not in swept("one.csv", "again.csv").stderr
    assert rows("again.csv") == rows("one.csv")
    assert "has rows of several kernels" in swept("two.csv", "never.csv").stderr


def test_the_rows_of_kernels_whose_sizes_differ_in_case_are_scored(tmp_path):
    (tmp_path / "s.yaml").write_text(
        f"problems: [{{kernel: {MATMUL}, M: 1024}}, {{kernel: gemm, m: 8, n: 8, k: 8}}]"
    )
    assert run("sweep", tmp_path / "s.yaml", "-o", tmp_path / "s.csv").returncode == 0
    (tmp_path / "m.csv").write_text((tmp_path / "s.csv").read_text().replace("predicted_us", "measured_us"))
    [row] = (
        line.split() for line in run("score", tmp_path / "m.csv").stdout.splitlines() if line[:4] == "sim "
    )
    assert row[1:3] == ["2", "0.0%"]


def test_a_problem_takes_pytorchs_types():
    problem = {"m": 64, "n": 64, "k": 64}
    assert wsmodel.predict(problem | {"dtype": torch.float16}) == wsmodel.predict(problem | {"dtype": "fp16"})


def test_a_python_file_is_sent_to_export():
    assert "`export` writes the file" in run("predict", "examples/matmul.py").stderr


@wsmodel.jit
def talking(x):
    tl.device_print("x", tl.load(x + tl.arange(0, 32)))


@pytest.mark.skipif(not shutil.which("nvcc"), reason="it needs nvcc")
@pytest.mark.filterwarnings("error")
def test_a_file_that_prints_builds_by_itself(tmp_path):
    (tmp_path / "p.cu").write_text(talking.generate[(1,)](meta(32)).source)
    subprocess.run(["nvcc", "-gencode=arch=compute_90a,code=sm_90a", "-c", "p.cu"], cwd=tmp_path, check=True)


@pytest.mark.skipif(not shutil.which("nvcc"), reason="it needs nvcc")
def test_a_generated_file_builds_by_itself_and_keeps_its_sources_name_as_text(tmp_path):
    text = MATMUL.read_text().replace('"examples/matmul.py"', r'"a\n#error b\\"')
    (tmp_path / "p.yaml").write_text(text)
    assert run("generate", tmp_path / "p.yaml", "-o", tmp_path / "p.cu", "--name", "mine").returncode == 0
    subprocess.run(["nvcc", "-gencode=arch=compute_90a,code=sm_90a", "-c", "p.cu"], cwd=tmp_path, check=True)
    assert " T mine\n" in subprocess.check_output(["nm", tmp_path / "p.o"], text=True)


def test_a_damaged_file_is_read_or_refused(tmp_path):
    words, draw, statuses = MATMUL.read_text().split(" "), random.Random(0), set()
    for _ in range(60):
        damaged = list(words)
        place = draw.choice([index for index, word in enumerate(words) if word.strip()])
        # A word of the same kind gets further than any other.
        damaged[place] = draw.choice([each for each in words if each[:1] == words[place][:1]])
        (tmp_path / "p.yaml").write_text(" ".join(damaged))
        result = run("predict", tmp_path / "p.yaml", "--engine", "analytic")
        assert result.returncode in (0, 2), (words[place], damaged[place], result.stderr)
        statuses.add(result.returncode)
    assert statuses == {0, 2}


@pytest.mark.skipif(not torch.cuda.is_available(), reason="it needs a GPU")
def test_validate_checks_a_program_against_the_interpreter():
    assert answer("validate", MATMUL)["correct"]


def test_only_long_rows_take_a_dma_warp():
    def loader(columns, **options):
        return ask("softmax", "predict", (4096, columns), **options).config["loader"]

    assert [loader(4096), loader(32768), loader(4096, config={"loader": "tma"})] == ["lanes", "tma", "tma"]


def test_a_multicasting_matmul_does_not_spill():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        kernel = ask("matmul", "generate", config={"BM": 128, "BN": 256, "BK": 64, "cluster_m": 2})
    assert "multicast::cluster" in kernel.source


def test_multicast_pays_where_rows_are_shorter_than_a_line():
    """An H200 takes 134 us alone and 126 us in pairs, as requests for half a line seldom merge."""
    config = {"BM": 64, "BK": 32, "cluster_n": 1}
    alone, paired = (
        ask("linear_layernorm", "predict", config=config | {"cluster_m": size}, machine="h200").predicted_us
        for size in (1, 2)
    )
    assert paired < alone


def test_the_shipped_programs_files_are_those_of_their_source(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", ":".join(sys.path))
    subprocess.run([sys.executable, "scripts/export_programs.py", tmp_path], check=True)
    assert {each.name: each.read_text() for each in tmp_path.iterdir()} == {
        each.name: run("export", each.stem).stdout for each in Path("configs/programs/shipped").iterdir()
    }


def test_a_shipped_program_goes_by_its_name_and_takes_its_sizes_as_flags():
    # Whole waves, as the causal kernel would fill a partial one better.
    sizes = "--batch", 3, "--kv-heads", 4, "--group", 7, "--seq", 8400
    full, causal = (answer("predict", f"attention_backward_128{each}", *sizes) for each in ("", "_causal"))
    assert full["tflops"] * full["predicted_us"] == pytest.approx(10 * 3 * 28 * 8400**2 * 128 / 1e6, rel=0.02)
    assert 0.5 < causal["predicted_us"] / full["predicted_us"] < 0.7
    assert wsmodel.predict({"kernel": "mla_decode", "heads": 16}).gb_per_s > 2700
    assert "takes no others" in run("export", "mla_decode", "--heads", 16).stderr
