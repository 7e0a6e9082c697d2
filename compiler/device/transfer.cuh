// Between global and shared memory: by TMA where an access is a rectangle of a matrix, and else by threads.

// An access as such a rectangle, in elements. The mask leaves its first `rows` on.
struct Window {
  bool holds;
  i64 origin, pitch, rows, first_column;
};

// A tensor map has four dimensions. The first is the matrix's columns. The second has 2^30 rows, and a box
// starts as far from their end as it has rows that are on. The third steps by 16 B, and so puts that end at
// any aligned address. The fourth takes those 2^30 rows off again, modulo 2^64. An earlier base cannot do
// that, as TMA touches the base for a box of nothing but zeros.
constexpr int map_rows = 1 << 30;

struct Corner {
  enum Way { by_threads, by_tma, by_multicast };
  int way, x, rows, z;

  template <class Box, int Rows = Box::outer>
  WSMODEL_DEVICE static Corner of(const char* base, const Window& w) {
    const int rows = greater(0ll, lesser(w.rows, i64(Rows)));
    const u64 end = (w.origin - w.first_column + rows * w.pitch) * Box::size, column = w.first_column;
    const bool is_in_reach =
        (end & ~(0x7FFFFFFFull * 16)) == 0 && column < 1 << 30 && column * Box::size % 16 == 0;
    // An empty tensor's address may be null.
    return {w.holds & is_in_reach & (base != nullptr) ? by_tma : by_threads, int(column), rows,
            int(end / 16)};
  }
  // Two CTAs that load the same box each multicast half of its pieces.
  WSMODEL_DEVICE Corner beside(const Corner& other) const {
    const bool is_same = (way & other.way) & (x == other.x) & (rows == other.rows) & (z == other.z);
    return {is_same ? by_multicast : way, x, rows, z};
  }
};

// One warp takes longer to work out a corner than a short trip lasts, so each lane works out another trip's.
class Corners {
 public:
  template <class OfTrip>
  WSMODEL_DEVICE void move_to(int trip, int trips, const OfTrip& of_trip) {
    if (trip % 32 == 0) {
      const Corner own = of_trip(least(trip + threadIdx.x % 32, trips - 1));
      way_and_rows_ = own.way + 4 * own.rows, x_ = own.x, z_ = own.z;
    }
    const unsigned both = __shfl_sync(~0u, way_and_rows_, trip % 32);
    now = {int(both % 4), __shfl_sync(~0u, x_, trip % 32), int(both / 4), __shfl_sync(~0u, z_, trip % 32)};
  }

  Corner now;

 private:
  int way_and_rows_ = 0, x_ = 0, z_ = 0;
};

template <int Pieces, int Sharers, class Box>
WSMODEL_DEVICE void load_pieces(Box box, const TensorMap& map, Corner corner, unsigned barrier, int first) {
  constexpr int rows = Box::outer / Pieces, columns = Box::slab / Box::size;
#pragma unroll
  for (int later = 0; later < Pieces; later += Sharers) {
#pragma unroll
    for (int slab = 0; slab < ceil_div(Box::inner, columns); ++slab) {
      const unsigned to = box.base + (first + later) * rows * Box::slab + slab * Box::slab_step;
      const int x = corner.x + slab * columns, y = map_rows - corner.rows + (first + later) * rows;
      if constexpr (Sharers > 1) {
        asm volatile(
            "cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster"
            " [%0], [%1, {%2, %3, %4, %5}], [%6], %7;" ::"r"(to),
            "l"(&map), "r"(x), "r"(y), "r"(corner.z), "r"(map_rows), "r"(barrier),
            "h"(u16((1 << Sharers) - 1))
            : "memory");
      } else {
        asm volatile(
            "cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes"
            " [%0], [%1, {%2, %3, %4, %5}], [%6];" ::"r"(to),
            "l"(&map), "r"(x), "r"(y), "r"(corner.z), "r"(map_rows), "r"(barrier)
            : "memory");
      }
    }
  }
}

// Returns the bytes that will land.
template <int Pieces, int Sharers, class Box>
WSMODEL_DEVICE int load_box(Box box, const TensorMap& map, Corner corner, unsigned barrier) {
  if (Sharers > 1 && (cluster_n > 1 || corner.way == Corner::by_multicast)) {
    if (elect_one()) load_pieces<Pieces, Sharers>(box, map, corner, barrier, blockIdx.x % Sharers);
  } else if (elect_one()) {
    load_pieces<Pieces, 1>(box, map, corner, barrier, 0);
  }
  return Box::outer * ceil_div(Box::inner * Box::size, Box::slab) * Box::slab;
}

// Each lane loads rows, whose starts and lengths are multiples of 16 B. Returns the bytes that will land.
template <class Box>
WSMODEL_DEVICE int load_rows(Box box, const char* base, const Window& window, i64 columns, unsigned barrier) {
  const int bytes = greater(0ll, lesser(columns, i64(Box::inner))) * Box::size;
  const int rows = bytes == 0 ? 0 : greater(0ll, lesser(window.rows, i64(Box::outer)));
#pragma unroll 1
  for (int row = threadIdx.x % 32; row < rows; row += 32) {
    asm volatile(
        "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(
            box.address(row, 0)),
        "l"(base + (window.origin + row * window.pitch) * Box::size), "r"(bytes), "r"(barrier)
        : "memory");
  }
  __syncwarp();
  return rows * bytes;
}

// Gives `action` this thread's share of a tile's runs of so many bytes.
template <class Box, int Threads, int Unrolled, int Bytes = 16, class Action>
WSMODEL_DEVICE void for_chunks(const Action& action) {
  constexpr int length = Bytes / Box::size, in_row = Box::inner / length, all = Box::outer * in_row;
  constexpr bool has_whole_rows = Threads % in_row == 0;
  const unsigned thread = threadIdx.x % Threads;
#pragma unroll Unrolled
  for (unsigned first = 0; first < all; first += Threads) {
    const int row = has_whole_rows ? thread / in_row + first / in_row : (thread + first) / in_row;
    const int column = (has_whole_rows ? thread : thread + first) % in_row * length;
    if (all % Threads == 0 || row < Box::outer) action(At{0, 0, row, column, length, true});
  }
}

template <int Bytes>
WSMODEL_DEVICE void copy_async(unsigned to, const char* from, bool is_on) {
  if constexpr (Bytes == 16) {
    asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;" ::"r"(to), "l"(from),
                 "r"(is_on ? 16 : 0)
                 : "memory");
  } else {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %3, %2;" ::"r"(to), "l"(from), "r"(is_on ? Bytes : 0),
                 "n"(Bytes)
                 : "memory");
  }
}

// The plain form of a load, which is right for any address, mask and `other`. `is_run` says whether `Bytes`
// can move as one, with zeros if they are off.
template <int Threads, int Bytes = 16, class Box, class Sources, class IsRun>
WSMODEL_DEVICE void copy_box(Box box, const char* base, const Sources& source_at, const IsRun& is_run) {
  using T = typename Box::Element;
  const auto copy = [&](At at) {
    const Source<T> source = source_at(at);
    copy_async<Bytes>(box.address(at.row, at.column), base + source.offset * Box::size, source.is_on);
  };
  // The loop that has no branch in it is only for the warps that copy in every step.
  bool are_all_runs = Threads > 32;
  if (are_all_runs) for_chunks<Box, Threads, 8, Bytes>([&](At at) { are_all_runs &= is_run(at); });
  if (are_all_runs) {
    for_chunks<Box, Threads, 8, Bytes>(copy);
  } else {
    for_chunks<Box, Threads, 1, Bytes>([&](At at) {
      if (is_run(at)) return copy(at);
      constexpr int count = Threads > 32 ? least(8, Bytes / Box::size) : 1;
#pragma unroll 1
      for (int k = 0; k < Bytes / Box::size; k += count)
        put_words<count * Box::size>(box.pointer(at.row, at.column + k),
                                     read_run<T, count, true>(false, base, at.ahead(k), source_at).words);
    });
  }
  __syncwarp();
}

// In the place of TMA, so that the slot is full at the same arrival.
template <class Box, class Sources, class IsRun>
WSMODEL_DEVICE void copy_box_now(Box box, const char* base, const Sources& source_at, const IsRun& is_run) {
  copy_box<32>(box, base, source_at, is_run);
  wait_for_copies();
  fence_async_proxy();
  __syncwarp();
}

// ---- Stores through a staging slot, which holds 64 rows of one slab or two ----

template <class R, class C, class Box, class Action>
WSMODEL_DEVICE void for_runs_of_chunk(int band, int chunk, const Action& action) {
#pragma unroll
  for (int j = 0; j < Box::inner / 4; j += 2) {
#pragma unroll
    for (int i = 0; i < 2; ++i) action(place<R, C>(2 * band + i, chunk * Box::inner / 4 + j));
  }
}

// A thread works its share of a chunk out while the slot is still being stored.
template <class Box>
struct Chunk {
  Run<typename Box::Element, 2> pairs[Box::inner / 8][2];

  WSMODEL_DEVICE void put(At first, const Run<typename Box::Element, 2>& pair) {
    pairs[first.j / 2 % (Box::inner / 8)][first.i % 2] = pair;
  }

  WSMODEL_DEVICE void write(Box box) const {
    const unsigned lane = threadIdx.x % 32, top = threadIdx.x / 32 % 4 * 16;
    if constexpr (Box::size == 2 && Box::inner % 16 == 0) {
#pragma unroll
      for (int j = 0; j < Box::inner / 8; j += 2)
        store_matrices<false>(box.address(top + lane % 16, 8 * j + lane / 16 * 8),
                              {pairs[j][0].words[0], pairs[j][1].words[0]},
                              {pairs[j + 1][0].words[0], pairs[j + 1][1].words[0]});
    } else {
      // Two rows' pairs of words would meet in their banks, so odd rows take them in another order.
      constexpr int twist = Box::size == 4 && Box::slab == 128 ? 2 : 0;
      const bool is_twisted = twist > 0 && lane / 4 % 2 != 0;
      unsigned first = box.address(top + lane / 4, 8 * twist * is_twisted + lane % 4 * 2);
      // The compiler would work each address out from the start.
      asm volatile("" : "+r"(first));
#pragma unroll
      for (int j = 0; j < Box::inner / 8; ++j) {
#pragma unroll
        for (int i = 0; i < 2; ++i) {
          const auto &own = pairs[j][i].words, &other = pairs[j ^ twist][i].words;
          const unsigned words[2] = {is_twisted ? other[0] : own[0],
                                     is_twisted ? other[Box::size / 4 % 2] : own[Box::size / 4 % 2]};
          const int byte = 8 * j * Box::size;
          const unsigned to =
              (first ^ byte % Box::slab) + (8 * i * Box::slab + byte / Box::slab * Box::slab_step);
          put_words<2 * Box::size>(static_cast<char*>(__cvta_shared_to_generic(to)), words);
        }
      }
    }
  }
};

WSMODEL_DEVICE void commit_stores() { asm volatile("cp.async.bulk.commit_group;" ::: "memory"); }

// `corner` is the whole tile's. Either way the store is one group, which is what a wait counts.
template <class R, class C, bool Adds, class Box, class Targets, class IsRun>
WSMODEL_DEVICE void store_chunk(Box box, int member, int band, int chunk, const TensorMap* map, Corner corner,
                                char* base, const Targets& target_at, const IsRun& is_run) {
  const int first_row = member / column_warpgroups * 64 + band * R::band_step;
  const int first_column = C::part(128 * member) * C::width + chunk * Box::inner;
  if (corner.way == Corner::by_tma) {
    if (!leads_warpgroup()) return;
#pragma unroll
    for (int column = 0; column < Box::inner; column += Box::slab / Box::size) {
      const int x = corner.x + first_column + column, y = map_rows - corner.rows + first_row;
      if constexpr (Adds) {
        asm volatile(
            "cp.reduce.async.bulk.tensor.4d.global.shared::cta.add.bulk_group [%0, {%1, %2, %3, %4}], "
            "[%5];" ::"l"(map),
            "r"(x), "r"(y), "r"(corner.z), "r"(map_rows), "r"(box.address(0, column))
            : "memory");
      } else {
        asm volatile(
            "cp.async.bulk.tensor.4d.global.shared::cta.bulk_group [%0, {%1, %2, %3, %4}], [%5];" ::"l"(map),
            "r"(x), "r"(y), "r"(corner.z), "r"(map_rows), "r"(box.address(0, column))
            : "memory");
      }
    }
    return commit_stores();
  }
  for_chunks<Box, 128, 1>([&](At local) {
    const At at = {0, 0, first_row + local.row, first_column + local.column, local.room, true};
    if (at.row >= R::extent) return;
    if (!Adds && is_run(at))
      return write_run(true, base, at, target_at,
                       box.template get<16 / Box::size>(true, local.row, local.column));
#pragma unroll 1
    for (int k = 0; k < 16 / Box::size; ++k) {
      const auto one = box.template get<1>(true, local.row, local.column + k);
      if constexpr (Adds) {
        atomic_add<typename Box::Element>(base, target_at(at.ahead(k)), one.get(0));
      } else {
        write_run(false, base, at.ahead(k), target_at, one);
      }
    }
  });
  __syncwarp();
  commit_stores();
}
