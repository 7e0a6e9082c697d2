"""What a loop with dots loads ahead, and what a kernel gives up to fit an SM."""

import pytest
import torch
import triton
import triton.language as tl

import wsmodel


def whole_numbers(*shape, device, dtype=torch.float16):
    return torch.randint(-2, 3, shape, device=device).to(dtype)


@triton.jit
def scaled_steps(a, b, by_row, by_column, by_step, c, steps, N, step, OTHER: tl.constexpr):
    ms, ks = tl.program_id(0) * 64 + tl.arange(0, 64), tl.arange(0, 64)
    acc = tl.zeros((64, 64), tl.float32)
    for k in range(steps):
        rows = tl.load(by_row + (ms * steps + k) * step)
        product = tl.dot(
            tl.load(a + (ms[:, None] * steps + k) * 64 + ks), tl.load(b + k * 4096 + ks[:, None] * 64 + ks)
        )
        columns = tl.load(by_column + k * N + ks, ks < N, OTHER)
        acc += product * rows[:, None] * columns[None, :] + tl.load(by_step + k)
    tl.store(c + ms[:, None] * 64 + ks, acc)


@pytest.mark.parametrize(
    ("dtype", "width", "other", "config"),
    [
        (torch.float32, 64, 0, {"schedule": "pingpong"}),
        (torch.float32, 50, 3, {"cluster_m": 2, "stages": 1}),
        (torch.int32, 50, 0, {"column_warpgroups": 2}),
        (torch.bfloat16, 64, 0, {"stages": 2}),
        (torch.bfloat16, 37, 3, {}),
    ],
    ids=str,
)
def test_a_loops_vectors_and_scalars_are_fetched_from_any_address(dtype, width, other, config, device):
    a, b = whole_numbers(320, 5, 64, device=device), whole_numbers(5, 64, 64, device=device)
    rows, columns, steps = (
        whole_numbers(*shape, device=device, dtype=dtype) for shape in ((320, 5, 2), (5, width), (5,))
    )
    given = a, b, rows, columns, steps, torch.empty(320, 64, device=device), 5, width, 2, other
    kernel = wsmodel.jit(scaled_steps)
    kernel[(5,)](*given, config=config)
    wide = torch.nn.functional.pad(columns.float(), (0, 64 - width), value=other)
    expected = (
        torch.einsum("mkd,kdn,mk,kn->mn", a.float(), b.float(), rows[..., 0].float(), wide) + steps.sum()
    )
    assert torch.equal(given[5], expected)
    assert "fetch columns" in kernel.passes[(5,)](*given)


@triton.jit
def states(x, first, second, third, y, D: tl.constexpr):
    at = tl.arange(0, 64)[:, None] * D + tl.arange(0, D)
    square = tl.arange(0, D)[:, None] * D + tl.arange(0, D)
    xs = tl.load(x + at)
    acc = tl.dot(xs, tl.load(first + square).to(xs.dtype))
    acc = tl.dot(xs, tl.load(second + square).to(xs.dtype), acc)
    tl.store(y + at, tl.dot(xs, tl.load(third + square).to(xs.dtype), acc))


@pytest.mark.parametrize(("size", "fetches"), [(64, 4), (128, 2)])
def test_lanes_load_the_tiles_for_which_shared_memory_has_no_room(size, fetches, device):
    x, y = whole_numbers(64, size, device=device), torch.empty(64, size, device=device)
    squares = whole_numbers(3, size, size, device=device, dtype=torch.float32)
    kernel = wsmodel.jit(states)
    kernel[(1,)](x, *squares, y, size)
    assert torch.equal(y, x.float() @ squares.sum(0))
    assert kernel.passes[(1,)](x, *squares, y, size).split("// After")[-1].count("fetch") == fetches


@triton.jit
def two_wide_sums(x, w, y, steps):
    ms, ns = tl.arange(0, 64), tl.arange(0, 256)
    first, second = tl.zeros((64, 256), tl.float32), tl.zeros((64, 256), tl.float32)
    for k in range(steps):
        xs, ws = (
            2 * tl.load(x + k * 4096 + ms[:, None] * 64 + ms),
            tl.load(w + k * 16384 + ms[:, None] * 256 + ns),
        )
        first, second = tl.dot(xs, ws, first), tl.dot(xs * xs, ws, second)
    tl.store(y + ms[:, None] * 256 + ns, first - second)


@pytest.mark.filterwarnings("error")
def test_warpgroups_share_the_columns_of_sums_that_would_spill_from_one(device):
    x, w, y = (
        whole_numbers(3, 64, 64, device=device),
        whole_numbers(3, 64, 256, device=device),
        torch.empty(64, 256, device=device),
    )
    wsmodel.jit(two_wide_sums)[(1,)](x, w, y, 3)
    assert torch.equal(y, ((2 * x - 4 * x * x).float() @ w.float()).sum(0))


@triton.jit
def in_place(x, n, SHIFT: tl.constexpr):
    at = tl.arange(0, 2048)
    tl.store(x + at, 2 * tl.load(x + at + SHIFT, at < n), at < n)


@pytest.mark.parametrize("shift", [0, 300])
def test_elementwise_work_in_place_has_a_barrier_only_where_threads_meet(shift, device):
    x, kernel = torch.arange(2400.0, device=device), wsmodel.jit(in_place)
    kernel[(1,)](x, 2000, shift, config={"math_warps": 16})
    assert x[:2000].tolist() == [2 * (each + shift) for each in range(2000)]
    assert (": order" in kernel.passes[(1,)](x, 2000, shift)) == (shift > 0)


@triton.jit
def guarded(x, labels, n):
    if tl.load(labels + tl.program_id(0)) == -100:
        return
    for start in range(0, n, 4096):
        at = x + tl.program_id(0).to(tl.int64) * n + start + tl.arange(0, 4096)
        tl.store(at, 2 * tl.load(at))


def test_a_condition_that_the_model_cannot_follow_takes_the_longer_way():
    x, labels = torch.empty(2048, 32768, device="meta"), torch.empty(2048, dtype=torch.float32, device="meta")
    prediction = wsmodel.jit(guarded).predict[(2048,)](x, labels, 32768)
    assert prediction.predicted_us > 100
    assert "is taken to fail" in str(prediction.outside_calibration)


@triton.jit
def states_of_chunks(k, v, h, steps):
    at = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64) + tl.program_id(0).to(tl.int64) * steps * 4096
    acc = tl.zeros((64, 64), tl.float32)
    for step in range(steps):
        tl.store(h + step * 4096 + at, acc)
        acc = tl.dot(tl.load(k + step * 4096 + at).T, tl.load(v + step * 4096 + at), acc)


def test_the_closed_form_charges_a_lone_wave_for_what_its_loop_stores():
    k, v, h = (
        torch.empty(256, 64, 4096, dtype=each, device="meta")
        for each in (torch.half, torch.half, torch.float)
    )
    predict = wsmodel.jit(states_of_chunks).predict[(256,)]
    closed, simulated = (predict(k, v, h, 64, engine=each).predicted_us for each in ("analytic", "sim"))
    assert closed == pytest.approx(simulated, rel=0.15)


@triton.jit
def biased_row_sums(a, b, bias, sums):
    ms, ks = tl.program_id(0) * 64 + tl.arange(0, 64), tl.arange(0, 64)
    product = tl.dot(tl.load(a + ms[:, None] * 64 + ks), tl.load(b + ks[:, None] * 64 + ks))
    tl.store(sums + ms, tl.sum(product + tl.load(bias + tl.program_id(0) * 64 + ks)[None, :], 1))


def test_every_thread_releases_a_copied_vector_that_later_programs_replace(device):
    a, b, bias = (whole_numbers(rows, 64, device=device) for rows in (640, 64, 10))
    sums = torch.empty(640, device=device)
    kernel, config = wsmodel.jit(biased_row_sums), {"persistent": "yes", "sms": 1, "ctas_per_sm": 1}
    kernel[(10,)](a, b, bias, sums, config=config)
    assert torch.equal(sums, (a.float() @ b.float() + bias.repeat_interleave(64, 0)).sum(1))
    assert "prepare_to_release_each" in kernel.generate[(10,)](a, b, bias, sums, config=config).source


@wsmodel.jit
def two_products(a, b, scales, y, sums, trips, rows):
    """Each trip's second dot takes the first's result through shared memory, and is stored."""
    own, columns = tl.arange(0, 128)[:, None], tl.arange(0, 64)[None, :]
    held = tl.load(a + (tl.program_id(0) * 128 + own) * 128 + tl.arange(0, 128)[None, :])
    total = tl.zeros((128, 64), tl.float32)
    for trip in range(trips):
        scale = tl.load(scales + trip * 64 + tl.arange(0, 64))
        tile = tl.load(b + (trip * 128 + own) * 64 + columns)
        first, other = tl.dot(held, tile), tl.dot(held.T, tile)
        second = tl.dot(held.T, (first * scale[None, :]).to(tl.float16))
        total = tl.maximum(total, other)
        tl.store(y + ((tl.program_id(0) * 4 + trip) * 128 + own) * 64 + columns, second, own < rows - trip)
    tl.store(sums + (tl.program_id(0) * 128 + own) * 64 + columns, total)


@pytest.mark.parametrize("config", [{}, {"store_buffers": 1}, {"cluster_m": 2}], ids=str)
def test_a_loop_sends_its_store_a_trip_late_and_reads_its_vector_early(config, device):
    a, b = whole_numbers(5, 128, 128, device=device), whole_numbers(4, 128, 64, device=device)
    scales = whole_numbers(4, 64, device=device, dtype=torch.float32)
    config = {"math_warpgroups": 2, "stages": 2, "outer_stages": 1, **config}
    for trips in (4, 1, 0):
        y, sums = torch.zeros(5, 4, 128, 64, device=device), torch.ones(5, 128, 64, device=device)
        arguments = a, b, scales, y, sums, trips, 100
        two_products[(5,)](*arguments, config=config)
        held = a.float()[:, None]
        expected = held.mT @ (held @ b.float() * scales[:, None])
        for trip in range(4):
            expected[:, trip, 100 - trip if trip < trips else 0 :] = 0
        assert torch.equal(y, expected)
        assert torch.equal(sums, torch.cat([0 * y[:, :1], held.mT @ b.float()[:trips]], 1).amax(1))
    source = two_products.generate[(5,)](*arguments[:5], 4, 100, config=config).source
    loop = source[source.index("void run_math") :]
    assert (loop.index("store_chunk") < loop.index("staged.write")) == ("store_buffers" not in config)
    assert loop.index("scale_") < loop.index(".get<2>") < loop.index("multiply<")


@wsmodel.jit
def chained(x, w, bias, y, trips):
    side = tl.arange(0, 64)
    square = side[:, None] * 64 + side[None, :]
    held, total = tl.load(x + square), tl.zeros((64, 64), tl.float32)
    for trip in range(trips):
        first, second = tl.load(w + trip * 8192 + square), tl.load(w + trip * 8192 + 4096 + square)
        up, gate = tl.dot(held, first), tl.dot(held, second)
        gated = (up + tl.load(bias + trip * 64 + side)[None, :]) * gate
        total = tl.maximum(total, tl.dot(held, first.T) + tl.dot(gated.to(tl.float16), second))
    tl.store(y + square, total)


@pytest.mark.filterwarnings("error")
def test_no_lane_work_parts_dots_that_ptxas_would_wait_between(device):
    x, w = (whole_numbers(*shape, device=device).sign() for shape in ((64, 64), (3, 2, 64, 64)))
    bias, y = whole_numbers(3, 64, device=device, dtype=torch.float32), torch.empty(64, 64, device=device)
    chained[(1,)](x, w, bias, y, 3)
    x, (first, second) = x.float(), w.float().unbind(1)
    gated = (x @ first + bias[:, None]) * (x @ second)
    assert torch.equal(y, (x @ first.mT + gated.half().float() @ second).amax(0).relu())
