"""What a program moves: whole DRAM accesses of 64 B, and only of what it uses of a tensor."""

import pytest
import torch

import wsmodel
import wsmodel.language as tl

COUNT = 1 << 24
GRID = (COUNT // 1024,)


def meta(count, dtype=torch.float32):
    return torch.empty(count, dtype=dtype, device="meta")


def moved_bytes(prediction):
    return prediction.gb_per_s * prediction.predicted_us * 1e3


@wsmodel.jit
def strided(x, y, first, stride):
    i = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    tl.store(y + i, tl.load(x + first + i * stride))


@wsmodel.jit
def gathered(x, index, y):
    i = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    tl.store(y + i, tl.load(x + tl.load(index + i)))


@wsmodel.jit
def pairs(x, y):
    i = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    tl.store(y + i, tl.load(x + 2 * i) + tl.load(x + 2 * i + 1))


def assert_dram_moves(bytes_per_element, predict):
    for engine in ("sim", "analytic"):
        prediction = predict(engine=engine)
        assert moved_bytes(prediction) == pytest.approx(bytes_per_element * COUNT, rel=0.02)
        assert 2400 < prediction.gb_per_s < 3400


@pytest.mark.parametrize(("stride", "read"), [(-1, 4), (2, 8), (8, 32), (50, 64)])
def test_a_strided_read_moves_what_dram_reads(stride, read):
    arguments = meta(abs(stride) * COUNT), meta(COUNT), (stride < 0) * (COUNT - 1), stride
    assert_dram_moves(read + 4, lambda **options: strided.predict[GRID](*arguments, **options))


def test_reads_that_interleave_share_their_sectors():
    assert_dram_moves(12, lambda **options: pairs.predict[GRID](meta(2 * COUNT), meta(COUNT), **options))


@wsmodel.jit
def columns(x, y, stride):
    i = tl.program_id(1) * 1024 + tl.arange(0, 1024)
    tl.store(y + i * stride + tl.program_id(0), tl.load(x + tl.program_id(0) * tl.num_programs(1) * 1024 + i))


@wsmodel.jit
def column(x, y, stride):
    i = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    tl.store(y + i * stride, tl.load(x + i))


@pytest.mark.parametrize("engine", ["sim", "analytic"])
def test_a_strided_write_costs_more_where_no_neighbour_completes_its_sectors(engine):
    alone = column.predict[GRID](meta(COUNT), meta(8 * COUNT), 8, engine=engine)
    together = columns.predict[8, GRID[0] // 8](meta(COUNT), meta(COUNT), 8, engine=engine)
    assert alone.predicted_us > 2 * together.predicted_us


def test_a_gather_moves_a_dram_access_for_each_element_unless_its_table_is_small():
    def predict(table, **options):
        return gathered.predict[GRID](meta(table), meta(COUNT, torch.int32), meta(COUNT), **options)

    assert_dram_moves(72, lambda **options: predict(1 << 29, **options))
    assert moved_bytes(predict(4096)) == pytest.approx(8 * COUNT, rel=0.02)
    assert predict(4096).predicted_us < predict(1 << 29).predicted_us / 2


@wsmodel.jit
def embedding(ids, table, y, width):
    rows, columns = tl.program_id(0) * 4 + tl.arange(0, 4), tl.arange(0, 1024)[None, :]
    found = tl.load(table + tl.load(ids + rows)[:, None] * width + columns, mask=columns < width)
    tl.store(y + rows[:, None] * width + columns, found, mask=columns < width)


def test_gathered_rows_that_are_narrower_than_their_tile_move_only_their_own_bytes():
    arguments = meta(COUNT // 128, torch.int32), meta(16 * COUNT), meta(COUNT), 128
    prediction = embedding.predict[(COUNT // 512,)](*arguments, config={"math_warps": 1})
    assert moved_bytes(prediction) == pytest.approx(8 * COUNT, rel=0.02)


def test_an_empty_grid_has_no_prediction():
    with pytest.raises(wsmodel.InputError, match="the grid is empty"):
        column.predict[(0,)](meta(COUNT), meta(COUNT), 1)


@wsmodel.jit
def sliding(x, y, first, count):
    i = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    total = tl.zeros((1024,), tl.float32)
    for j in range(count):
        total += tl.load(x + first + i - j * 1024)
    tl.store(y + i, total)


@pytest.mark.parametrize("room", [2, 64])
def test_the_floor_counts_only_the_part_of_a_tensor_that_is_used(room):
    count = COUNT // 4
    prediction = sliding.predict[(count // 1024,)](meta(room * count), meta(count), (room - 1) * count, 64)
    assert prediction.floor_us < 8 * count / 2400e3
    assert moved_bytes(prediction) == pytest.approx(8 * count, rel=0.02)


@wsmodel.jit
def row_sums(x, y, columns, pitch):
    i = tl.arange(0, 4096)
    tl.store(y + tl.program_id(0), tl.sum(tl.load(x + tl.program_id(0) * pitch + i, i < columns)))


@pytest.mark.parametrize("engine", ["sim", "analytic"])
def test_a_slice_of_columns_costs_what_it_would_alone(engine):
    alone, sliced = (
        row_sums.predict[(16384,)](meta(16384 * pitch), meta(16384), 2304, pitch, engine=engine)
        for pitch in (2304, 6912)
    )
    assert sliced.predicted_us == pytest.approx(alone.predicted_us, rel=0.05)
    assert sliced.floor_us == alone.floor_us == pytest.approx(16384 * 2304 * 4 / 3200e3, rel=0.1)


def test_windows_that_overlap_are_read_from_dram_once():
    apart, overlapping = (
        row_sums.predict[(16384,)](meta(16384 * 4096), meta(16384), 4096, hop) for hop in (4096, 64)
    )
    assert overlapping.floor_us < apart.floor_us / 10
    assert overlapping.predicted_us < 0.6 * apart.predicted_us


@wsmodel.jit
def tiles_at(x, y, PLACE: tl.constexpr):
    i, first, second = tl.arange(0, 2048), tl.program_id(0), tl.program_id(1)
    tl.store(y + (second * 128 + first) * 2048 + i, tl.load(x + PLACE(first, second) + i))


@wsmodel.jit
def in_order(first, second):
    return (second * 128 + first) * 2048


@wsmodel.jit
def by_product(first, second):
    return first * second * 2048


@wsmodel.jit
def in_groups_with_gaps(first, second):
    return ((first >> 3) * 4096 + second) * 2048


@wsmodel.jit
def by_taps(first, second):
    return (second * 128 + first) * 256


@pytest.mark.parametrize(("place", "share"), [(by_product, 1), (in_groups_with_gaps, 0.75), (by_taps, 0.75)])
def test_programs_that_share_their_tiles_stay_above_a_true_floor(place, share):
    def predict(own):
        return tiles_at.predict[128, 256](meta(1 << 30), meta(1 << 26), own)

    assert predict(place).floor_us < predict(place).predicted_us < share * predict(in_order).predicted_us
