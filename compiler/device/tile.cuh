// Tiles in registers, and the loops over a thread's elements. Nothing here synchronizes beyond a warp.

// Among the threads that share an item.
WSMODEL_DEVICE unsigned team_thread() { return (threadIdx.x - (dma_warps > 0 ? 128 : 0)) % team_threads; }

// A barrier whose number is no constant reserves all 16, and an SM has those for only four CTAs.
WSMODEL_DEVICE void sync_team() {
  if (team_threads == 32) {
    __syncwarp();
  } else if (team < math_warpgroups) {
    sync_warpgroup();
  } else {
    asm volatile("bar.sync %0, %1;" ::"n"(team_barrier), "n"(team_threads) : "memory");
  }
}

WSMODEL_DEVICE bool any_in_team(bool flag) {
  if (team_threads == 32) return __any_sync(~0u, flag);
  if (team < math_warpgroups) return any_in_warpgroup(flag);
  unsigned any;
  asm volatile("{.reg .pred p; setp.ne.u32 p, %3, 0; bar.red.or.pred p, %1, %2, p; selp.u32 %0, 1, 0, p;}"
               : "=r"(any)
               : "n"(team_barrier), "n"(team_threads), "r"(unsigned(flag))
               : "memory");
  return any != 0;
}

// One of a thread's elements: its i-th row and j-th column, and where those lie in the tile.
struct At {
  int i, j, row, column;
  // The elements of the tile from this one on, along its row. A thread's last rows and columns may be none.
  int room;
  // A vector or a scalar is held by several threads, of which one stores it.
  bool owns;
  // The part of `column` that every thread has, and which is a constant once the loops are unrolled.
  int lead = 0;

  WSMODEL_DEVICE bool exists() const { return room > 0; }
  WSMODEL_DEVICE At ahead(int k) const { return {i, j + k, row, column + k, room - k, owns}; }
  // An instruction holds a constant offset for free, if the rest of the address is that of other runs too.
  WSMODEL_DEVICE At without_lead() const { return {i, j, row, column - lead, room, owns}; }
};

template <class Axis>
WSMODEL_DEVICE bool leads(unsigned thread) {
  return (thread & Axis::lanes) == 0 && Axis::part(thread) == 0;
}

template <class R, class C>
WSMODEL_DEVICE At place(int i, int j) {
  const unsigned thread = team_thread();
  const int row = R::extent == 0 ? 0 : R::index(thread, i), column = C::extent == 0 ? 0 : C::index(thread, j);
  const int room = R::is_padded && row >= R::extent ? 0 : C::is_padded ? C::extent - column : C::run;
  return {i,
          j,
          row,
          column,
          room,
          (R::extent > 0 || leads<R>(thread)) && (C::extent > 0 || leads<C>(thread)),
          C::extent == 0 || C::run == 1 ? 0 : C::index(0, j) - C::index(0, 0)};
}

// A vector serves a matrix that has its axis, and a scalar any tile.
template <class T, class R = Rows<0>, class C = Columns<0>>
struct Tile {
  using RowAxis = R;
  using ColumnAxis = C;
  // A band's elements are in the order of wgmma's registers.
  static constexpr int together = R::extent > 0 && C::extent > 0 ? R::together : 1;
  static constexpr int bands = R::count / together, band_size = C::count * together;
  Value<T> data[bands][band_size];

  WSMODEL_DEVICE Value<T>& operator()(At at = {}) {
    const int i = R::extent == 0 ? 0 : at.i, j = C::extent == 0 ? 0 : at.j;
    return data[i / together][j / 2 * 2 * together + i % together * 2 + j % 2];
  }
};

// Gives `action` the first element of each run.
template <class R, class C, class Action>
WSMODEL_DEVICE void for_runs(const Action& action) {
#pragma unroll
  for (int j = 0; j < C::count; j += C::run) {
#pragma unroll
    for (int i = 0; i < R::count; ++i) action(place<R, C>(i, j));
  }
}

template <int Count, class Action>
WSMODEL_DEVICE void for_run(At first, const Action& action) {
#pragma unroll
  for (int k = 0; k < Count; ++k) action(first.ahead(k));
}

template <class R, class C, class Action>
WSMODEL_DEVICE void for_each(const Action& action) {
  for_runs<R, C>([&](At first) { for_run<C::run>(first, action); });
}

template <class T, int Count, class Element>
WSMODEL_DEVICE Run<T, Count> run_of(At first, const Element& element) {
  return Run<T, Count>::of([&](int k) { return element(first.ahead(k)); });
}

// Of a lambda that is called twice.
#define WSMODEL_INLINE __attribute__((always_inline))

// Prints `body` twice, so that each copy has `holds` as a constant.
template <class Body>
WSMODEL_DEVICE void choose(bool holds, const Body& body) {
  if (holds) {
    body(true);
  } else {
    body(false);
  }
}

// Runs `body` with wide accesses if each of the thread's rows passes the test, and else with narrow ones.
template <class R, class Test, class Body>
WSMODEL_DEVICE void choose_width(const Test& test, const Body& body) {
  bool passes = true;
  for_runs<R, Columns<0>>([&](At at) { passes &= test(at); });
  choose(passes, body);
}

// ---- Reductions ----

template <class Axis, class Result, class Combine>
WSMODEL_DEVICE void combine_lanes(Result& result, const Combine& combine) {
#pragma unroll
  for (int bit = 1; bit < 32; bit *= 2) {
    if ((Axis::lanes & bit) == 0) continue;
    for_each<typename Result::RowAxis, typename Result::ColumnAxis>(
        [&](At at) { result(at) = combine(result(at), __shfl_xor_sync(~0u, result(at), bit)); });
  }
}

// The warps' parts of a reduction along `Axis` meet in shared memory. `Other` is the axis that stays.
template <class Axis, class Other, class T, class R, class C, class Action>
WSMODEL_DEVICE void for_own_parts(unsigned slot, Tile<T, R, C>& result, const Action& action) {
  const unsigned thread = team_thread(), first = Axis::part(thread) * greatest(1, Other::extent);
  const bool leads_cta = (thread & Other::lanes) == 0 && Other::part(thread) == Other::part(0);
  const bool writes = (thread & Axis::lanes) == 0 && (Other::extent > 0 || leads_cta);
  for_each<R, C>([&](At at) {
    if (writes && at.exists()) action(slot + (first + at.row + at.column) * unsigned(sizeof(T)), result(at));
  });
}

template <class Axis, class Other, class T, class R, class C>
WSMODEL_DEVICE void write_parts(unsigned slot, Tile<T, R, C>& result) {
  for_own_parts<Axis, Other>(slot, result, [](unsigned address, T part) {
    *static_cast<T*>(__cvta_shared_to_generic(address)) = part;
  });
}

// To each CTA that shares the program, whose barrier counts the bytes.
WSMODEL_DEVICE void send_word(unsigned address, unsigned barrier, unsigned word) {
#pragma unroll
  for (int peer = 0; peer < cluster_n; ++peer)
    asm volatile("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.b32 [%0], %1, [%2];" ::"r"(
                     in_peer(address, peer)),
                 "r"(word), "r"(in_peer(barrier, peer))
                 : "memory");
}

template <class Axis, class Other, class T, class R, class C>
WSMODEL_DEVICE void send_parts(unsigned slot, unsigned barrier, Tile<T, R, C>& result) {
  for_own_parts<Axis, Other>(slot, result, [&](unsigned address, T part) {
    const Run<T, 1> bits = Run<T, 1>::of([&](int) { return part; });
#pragma unroll
    for (int word = 0; word < sizeof(T) / 4; ++word) send_word(address + 4 * word, barrier, bits.words[word]);
  });
}

// Every thread takes the parts in one order, so that all get the same bits.
template <class Axis, class Other, class T, class R, class C, class Combine>
WSMODEL_DEVICE void combine_parts(unsigned slot, Tile<T, R, C>& result, const Combine& combine) {
  for_each<R, C>([&](At at) {
    const T* const parts =
        static_cast<const T*>(__cvta_shared_to_generic(slot)) + (at.exists() ? at.row + at.column : 0);
    result(at) = parts[0];
#pragma unroll
    for (int part = 1; part < Axis::parts; ++part)
      result(at) = combine(result(at), parts[part * greatest(1, Other::extent)]);
  });
}
