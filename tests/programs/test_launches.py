"""What a launch compiles, what it keeps in order, and what it takes from Triton's decorators."""

import pytest
import torch
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

import wsmodel
from program_cases import CASES, Asking, Maker, error_of


def whole_numbers(*shape, device):
    return torch.randint(-2, 3, shape, device=device).half()


@triton.jit
def add_one(x, y, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y + at, tl.load(x + at, at < n) + 1, at < n)


def test_only_a_constexpr_or_an_alignment_compiles_again(device, tmp_path, monkeypatch):
    monkeypatch.setenv("WSMODEL_CACHE_DIR", str(tmp_path))
    kernel = wsmodel.jit(add_one)

    def kernels_after(n, block=256, start=0, kernel=kernel):
        x, y = torch.arange(n + 1.0, device=device)[start:], torch.zeros(n + 8, device=device)
        kernel[(triton.cdiv(n, block),)](x, y, n, block)
        assert y.tolist() == [*range(1 + start, n + 1 + start), *[0] * 8]
        return len(list(tmp_path.glob("kernels/*/kernel.cubin")))

    assert [kernels_after(n) for n in (1024, 48, 16000, 0)] == [1] * 4
    assert kernels_after(1024, kernel=wsmodel.jit(add_one)) == 1
    assert [kernels_after(1001), kernels_after(77)] == [2, 2]
    assert kernels_after(1024, start=1) == 3
    assert kernels_after(1024, block=512) == 4


@triton.jit
def powers(x, w, trips, B: tl.constexpr):
    at = tl.arange(0, B)[:, None] * B + tl.arange(0, B)[None, :]
    for k in range(trips):
        product = tl.dot(tl.load(x + k * B * B + at), tl.load(w + at))
        tl.store(x + (k + 1) * B * B + at, product % 3)
        tl.debug_barrier()


def test_a_load_is_not_hoisted_over_the_store_that_feeds_it(device):
    x, w = whole_numbers(5, 64, 64, device=device), whole_numbers(64, 64, device=device)
    expected = [x[0].float()]
    for _ in range(4):
        expected.append((expected[-1] @ w.float()).fmod(3))
    wsmodel.jit(powers)[(1,)](x, w, 4, 64)
    assert torch.equal(x.float(), torch.stack(expected))


@triton.jit
def running_product(source, target, w, trips, B: tl.constexpr):
    at = tl.arange(0, B)[:, None] * B + tl.arange(0, B)[None, :]
    for k in range(trips):
        tl.store(target + k * B * B + at, tl.dot(tl.load(source + k * B * B + at), tl.load(w + at)) % 3)


def test_a_kernel_that_was_compiled_for_tensors_apart_is_not_used_when_they_overlap(device):
    kernel, w = wsmodel.jit(running_product), whole_numbers(64, 64, device=device)
    apart, joined = whole_numbers(5, 64, 64, device=device), whole_numbers(5, 64, 64, device=device)
    expected = joined.cpu().clone()
    kernel.interpret[(1,)](expected, expected[1:], w.cpu(), 4, 64)
    kernel[(1,)](joined, apart, w, 4, 64)
    assert not torch.equal(apart[:4].cpu(), expected[1:])
    kernel[(1,)](joined, joined[1:], w, 4, 64)
    assert torch.equal(joined.cpu(), expected)


@pytest.mark.parametrize(
    "config",
    [
        {"stages": 2},
        {"stages": 2, "cluster_m": 2},
        {"stages": 2, "schedule": "pingpong"},
        {"stages": 2, "math_warpgroups": 2, "column_warpgroups": 2},
    ],
    ids=str,
)
def test_a_tile_that_two_dots_and_two_warpgroups_read_is_released_by_the_last(config, device):
    case = CASES["gated"]
    inputs = case.inputs(Maker(device), 330, 64, 400)
    kernel = Asking(wsmodel.jit(case.module.kernel), config=config, BM=128, BN=64, BK=64)
    assert error_of(case.run(kernel, inputs), case.expected(inputs)) <= 1


def test_a_pairs_spare_cta_keeps_the_count_of_its_stores(device):
    case = CASES["gated"]
    inputs = case.inputs(Maker(device), 3 * 64, 4 * 64, 64)
    config = {"cluster_m": 2, "store_buffers": 2, "persistent": "yes", "math_warpgroups": 1, "sms": 2}
    kernel = Asking(wsmodel.jit(case.module.kernel), config=config, BM=64, BN=64, BK=64)
    assert error_of(case.run(kernel, inputs), case.expected(inputs)) <= 1


def set_blocks(arguments):
    arguments["a"].block_shape = [arguments["BM"], 64]
    arguments["c"].block_shape = [arguments["BM"], 64]


@triton.autotune(
    [triton.Config({"BM": rows}, pre_hook=set_blocks) for rows in (64, 128, 256)],
    key=["M"],
    reset_to_zero=["total"],
    prune_configs_by={"early_config_prune": lambda configs, *_, **__: configs[1:]},
)
@triton.heuristics({"IS_WHOLE": lambda arguments: arguments["M"] % arguments["BM"] == 0})
@triton.jit
def described(a, b, c, total, seen, M, BM: tl.constexpr, IS_WHOLE: tl.constexpr):
    product = tl.dot(a.load([tl.program_id(0) * BM, 0]), b.load([0, 0]))
    c.store([tl.program_id(0) * BM, 0], product.to(tl.float16))
    tl.atomic_add(total, tl.sum(product))
    tl.store(seen, BM + IS_WHOLE)


@pytest.mark.parametrize("rows", [200, 512])
def test_descriptors_hooks_pruning_and_heuristics(rows, device):
    a, b, c = (whole_numbers(each, 64, device=device) for each in (rows, 64, rows))
    total, seen = torch.ones(1, device=device), torch.zeros(1, dtype=torch.int32, device=device)
    descriptors = [TensorDescriptor.from_tensor(each, [64, 64]) for each in (a, b, c)]
    wsmodel.jit(described)[lambda meta: (triton.cdiv(rows, meta["BM"]),)](*descriptors, total, seen, rows)
    assert torch.equal(c.float(), a.float() @ b.float())
    assert total.item() == c.float().sum().item()
    assert seen.item() - (rows == 512) in (128, 256)


def test_knobs_may_leave_the_powers_of_two(device):
    case = CASES["matmul"]
    inputs = case.inputs(Maker(device), 200, 240, 96)
    kernel = wsmodel.jit(case.module.kernel, knobs={"BM": [192], "BN": [80, 208], "BK": [48]})
    assert error_of(case.run(kernel, inputs), case.expected(inputs)) <= 1


def test_a_launch_works_inside_a_custom_operator(device):
    kernel = wsmodel.jit(add_one)

    @torch.library.custom_op("wsmodel_tests::add_one", mutates_args=())
    def operator(x: torch.Tensor) -> torch.Tensor:
        kernel[(1,)](x, y := torch.empty_like(x), len(x), 128)
        return y

    assert operator(torch.zeros(100, device=device)).tolist() == [1] * 100


@pytest.mark.skipif(not torch.cuda.is_available(), reason="it needs a GPU")
def test_a_graph_replays_a_launch():
    kernel, x = wsmodel.jit(add_one), torch.zeros(100, device="cuda")
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        kernel[(1,)](x, x, 100, 128)
    for _ in range(3):
        graph.replay()
    assert x.tolist() == [3] * 100


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda kernel, x: kernel(x, x, 8, 8), r"launched as add_one\[grid\]"),
        (lambda kernel, x: kernel[(1,)](x, x, 8), "BLOCK is missing"),
        (lambda kernel, x: kernel[(1,)](x, x, 8, 8, tile=3), "no parameter tile"),
        (lambda kernel, x: kernel[1](x, x, 8, 8), "a grid is a tuple"),
        (lambda kernel, x: kernel[(1,)](x, [x], 8, 8), "y: expected a tensor"),
        (lambda kernel, x: kernel[(1,)](x, x, 8, 8, config={"stagez": 2}), "stagez"),
    ],
)
def test_a_wrong_call_is_refused_by_its_cause(call, cause, device):
    kernel, x = wsmodel.jit(add_one), torch.zeros(8, device=device)
    with pytest.raises(wsmodel.InputError, match=cause):
        call(kernel, x)
    kernel[(1,)](x, x, 8, 8)
    assert x.tolist() == [1] * 8


def test_the_two_zeros_are_two_constexprs(device):
    @wsmodel.jit
    def inverse(x, ZERO: tl.constexpr):
        tl.store(x, 1 / (tl.load(x) * ZERO))

    x = torch.ones(8, device=device)
    inverse[(1,)](x, 0.0)
    inverse[(1,)](x[4:], -0.0)
    assert x[::4].tolist() == [torch.inf, -torch.inf]


@pytest.mark.filterwarnings("error")
def test_the_stack_of_a_sine_is_no_spill(device):
    @wsmodel.jit
    def sine(x):
        tl.store(x + tl.arange(0, 128), tl.sin(tl.load(x + tl.arange(0, 128))))

    x = torch.arange(128.0, device=device) * 1e5
    expected = x.sin()
    sine[(1,)](x)
    torch.testing.assert_close(x, expected)


def test_refusals_name_a_third_dimension_and_a_value_in_an_f_string():
    @wsmodel.jit
    def cube(x):
        tl.store(x, tl.sum(tl.load(x + tl.arange(0, 32)).reshape(4, 4, 2)))

    @wsmodel.jit
    def text(x):
        tl.device_print(f"x is {tl.load(x)}")

    for kernel, cause in (cube, "dimensions only split"), (text, "f-string must be a constexpr"):
        with pytest.raises(wsmodel.InputError, match=cause):
            kernel.interpret[(1,)](torch.ones(32))


def test_the_emulator_stops_a_kernel_that_leaves_its_tensors(emulator):
    x = torch.zeros(64)
    with pytest.raises(wsmodel.Error, match="outside"):
        wsmodel.jit(add_one)[(1,)](x, x, 128, 128)


@triton.jit
def wide_sums(x, w, rows, columns, peak, M, N: tl.constexpr, K: tl.constexpr, B: tl.constexpr):
    ms, ns, ks = tl.program_id(0) * B + tl.arange(0, B), tl.arange(0, N), tl.arange(0, K)
    xs = tl.load(x + ms[:, None] * K + ks[None, :], ms[:, None] < M, 0.0)
    product = tl.dot(xs, tl.load(w + ks[:, None] * N + ns[None, :]))
    tl.store(rows + ms, tl.sum(product, 1), ms < M)
    tl.atomic_add(columns + ns, tl.sum(product, 0))
    tl.store(peak + tl.program_id(0), tl.max(tl.sum(product, 1), 0) + tl.max(tl.sum(product, 0), 0))


@pytest.mark.parametrize("height", [32, 128])
def test_ctas_that_share_a_program_reduce_along_either_axis(height, device):
    x, w = whole_numbers(384, 32, device=device), whole_numbers(32, 512, device=device)
    rows, columns, peak = (torch.zeros(size, device=device) for size in (384, 512, 384 // height))
    config = {"cluster_n": 2, "sms": 2}
    wsmodel.jit(wide_sums)[(len(peak),)](x, w, rows, columns, peak, 384, 512, 32, height, config=config)
    product = x.float() @ w.float()
    blocks = product.view(-1, height, 512)
    assert torch.equal(rows, product.sum(1))
    assert torch.equal(columns, product.sum(0))
    assert torch.equal(peak, blocks.sum(2).amax(1) + blocks.sum(1).amax(1))


@triton.jit
def wide_norm(x, w, residual, y, N: tl.constexpr, SCALES: tl.constexpr):
    rows = (tl.program_id(1) * tl.num_programs(0) + tl.program_id(0)) * 64 + tl.arange(0, 64)[:, None]
    ns, ks = tl.arange(0, N)[None, :], tl.arange(0, 32)
    xs = tl.load(x + rows * 32 + ks[None, :])
    if SCALES:
        xs *= 2
    # Each CTA of a cluster reads what another will overwrite.
    z = tl.dot(xs, tl.load(w + ks[:, None] * N + ns)) + tl.load(residual + rows * N + N - 1 - ns)
    tl.store(y + rows * N + ns, z - tl.max(z, 1)[:, None])


@pytest.mark.parametrize(("columns", "scales"), [(1024, False), (512, True)])
def test_a_wide_dot_runs_in_place_in_a_batch_and_on_a_computed_operand(columns, scales, device):
    x, w, y = (whole_numbers(*shape, device=device) for shape in ((384, 32), (32, columns), (384, columns)))
    z = (1 + scales) * x.float() @ w.float() + y.flip(1)
    wsmodel.jit(wide_norm)[(3, 2)](x, w, y, y, columns, scales, config={"sms": 2})
    assert torch.equal(y.float(), z - z.amax(1, keepdim=True))


def test_a_dot_that_is_too_wide_names_what_keeps_a_cluster_from_sharing_it():
    x, w, y = (whole_numbers(*shape, device="cpu") for shape in ((64, 32), (32, 1024), (64, 1024)))
    with pytest.raises(
        wsmodel.InputError, match=r"no cluster shares its columns, as a tile .*test_launches.py:\d+"
    ):
        wsmodel.jit(wide_norm).predict[(1, 1)](x, w, y, y, 1024, True)
