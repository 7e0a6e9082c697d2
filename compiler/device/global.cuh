// Threads' own accesses to global memory. Offsets count elements.

template <class T>
struct Source {
  i64 offset;
  bool is_on;
  Value<T> other;
};
struct Target {
  i64 offset;
  bool is_on;
};

// A load is predicated, as the compiler would wait for one that it put in a branch. One that no store of the
// kernel reaches may go ahead of those stores.
#define WSMODEL_LOAD(form, registers, ...)                                                         \
  if constexpr (IsReadOnly) {                                                                      \
    asm("{.reg .pred p; setp.ne.u32 p, %0, 0; @p ld.global.nc" form " " registers ", [%1];}"       \
        : "+r"(on), "+l"(address), __VA_ARGS__);                                                   \
  } else {                                                                                         \
    asm volatile("{.reg .pred p; setp.ne.u32 p, %0, 0; @p ld.global" form " " registers ", [%1];}" \
                 : "+r"(on), "+l"(address), __VA_ARGS__::"memory");                                \
  }

// It leaves the words as they are where it is off.
template <int Bytes, bool IsReadOnly>
WSMODEL_DEVICE void load_words(unsigned* w, const char* address, unsigned on) {
  if constexpr (Bytes > 16) {
    load_words<16, IsReadOnly>(w, address, on), load_words<Bytes - 16, IsReadOnly>(w + 4, address + 16, on);
  } else if constexpr (Bytes == 16) {
    WSMODEL_LOAD(".v4.b32", "{%2, %3, %4, %5}", "+r"(w[0]), "+r"(w[1]), "+r"(w[2]), "+r"(w[3]));
  } else if constexpr (Bytes == 8) {
    WSMODEL_LOAD(".v2.b32", "{%2, %3}", "+r"(w[0]), "+r"(w[1]));
  } else if constexpr (Bytes == 4) {
    WSMODEL_LOAD(".b32", "%2", "+r"(w[0]));
  } else if constexpr (Bytes == 2) {
    WSMODEL_LOAD(".u16", "%2", "+r"(w[0]));
  } else {
    WSMODEL_LOAD(".u8", "%2", "+r"(w[0]));
  }
}

// Of an aligned address, in global or in shared memory.
template <int Bytes>
WSMODEL_DEVICE void put_words(char* address, const unsigned* w) {
  if constexpr (Bytes > 16) put_words<Bytes - 16>(address + 16, w + 4);
  if constexpr (Bytes >= 16) *reinterpret_cast<uint4*>(address) = {w[0], w[1], w[2], w[3]};
  if constexpr (Bytes == 8) *reinterpret_cast<uint2*>(address) = {w[0], w[1]};
  if constexpr (Bytes == 4) *reinterpret_cast<u32*>(address) = w[0];
  if constexpr (Bytes == 2) *reinterpret_cast<u16*>(address) = w[0];
  if constexpr (Bytes == 1) *reinterpret_cast<u8*>(address) = w[0];
}

template <class T, bool IsReadOnly>
WSMODEL_DEVICE Run<T, 1> read_bits(const char* base, const Source<T>& source) {
  Run<T, 1> one = Run<T, 1>::of([&](int) { return source.other; });
  load_words<sizeof(T), IsReadOnly>(one.words, base + source.offset * i64(sizeof(T)), source.is_on);
  return one;
}

template <class T, bool IsReadOnly>
WSMODEL_DEVICE Value<T> read(const char* base, const Source<T>& source) {
  return read_bits<T, IsReadOnly>(base, source).get(0);
}

template <class T, int Count, class Element>
WSMODEL_DEVICE Run<T, Count> joined(const Element& element) {
  Run<T, Count> run = {};
#pragma unroll
  for (int k = 0; k < Count; ++k) {
    const Run<T, 1> one = element(k);
    run.words[k * sizeof(T) / 4] |= one.words[0] << k * sizeof(T) % 4 * 8;
    if constexpr (sizeof(T) == 8) run.words[2 * k + 1] = one.words[1];
  }
  return run;
}

template <class T, int Count>
WSMODEL_DEVICE Run<T, 1> one_of(const Run<T, Count>& run, int k) {
  Run<T, 1> one = {run.words[k * sizeof(T) / 4] >> k * sizeof(T) % 4 * 8};
  if constexpr (sizeof(T) == 8) one.words[1] = run.words[2 * k + 1];
  return one;
}

// Otherwise the compiler would move a constant that is added to it back into its index.
template <class Pointer>
WSMODEL_DEVICE Pointer opaque(Pointer pointer) {
  asm("" : "+l"(pointer));
  return pointer;
}

// A wide access asks only its first element where it lies, and whether it is on.
template <class T, int Count, bool IsReadOnly, class Sources>
WSMODEL_DEVICE Run<T, Count> read_run(bool is_wide, const char* base, At first, const Sources& source_at) {
  if (!is_wide)
    return joined<T, Count>([&](int k) { return read_bits<T, IsReadOnly>(base, source_at(first.ahead(k))); });
  Run<T, Count> run = run_of<T, Count>(first, [&](At at) { return source_at(at).other; });
  const char* const row = opaque(base + source_at(first.without_lead()).offset * i64(sizeof(T)));
  load_words<Count * sizeof(T), IsReadOnly>(run.words, row + first.lead * sizeof(T), source_at(first).is_on);
  return run;
}

template <class T, int Count, class Targets>
WSMODEL_DEVICE void write_run(bool is_wide, char* base, At first, const Targets& target_at,
                              const Run<T, Count>& run) {
  if (is_wide) {
    char* const row = base + target_at(first.without_lead()).offset * i64(sizeof(T));
    if (target_at(first).is_on) put_words<Count * sizeof(T)>(row + first.lead * sizeof(T), run.words);
    return;
  }
#pragma unroll
  for (int k = 0; k < Count; ++k) {
    const Target target = target_at(first.ahead(k));
    if (target.is_on) put_words<sizeof(T)>(base + target.offset * i64(sizeof(T)), one_of(run, k).words);
  }
}

// Asks for each line of a tile whose rows are contiguous. A vector is small enough to stay in L1.
template <class T, int Outer, int Inner, bool IsVector, class Targets>
WSMODEL_DEVICE void prefetch_lines(const char* base, const Targets& target_at) {
  constexpr int length = 128 / sizeof(T), in_row = ceil_div(Inner, length);
#pragma unroll 1
  for (int line = team_thread(); line < Outer * in_row; line += team_threads) {
    const Target target = target_at(At{0, 0, line / in_row, line % in_row * length, 1, true});
    const char* const address = base + target.offset * i64(sizeof(T));
    if (target.is_on && IsVector) asm volatile("prefetch.global.L1 [%0];" ::"l"(address));
    if (target.is_on && !IsVector) asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
  }
}

// TMA's stores must have ended, and the threads' own must be visible to it.
template <bool WithTma>
WSMODEL_DEVICE void order_accesses() {
  if (WithTma) asm volatile("cp.async.bulk.wait_group 0; fence.proxy.async;" ::: "memory");
  sync_team();
}

WSMODEL_DEVICE void fence_cluster() { asm volatile("fence.acq_rel.cluster;" ::: "memory"); }

WSMODEL_DEVICE void fence_gpu() { asm volatile("fence.acq_rel.gpu;" ::: "memory"); }

WSMODEL_DEVICE void greet_peers(unsigned slot, unsigned barrier, int member) {
  if (leads_warpgroup()) send_word(slot + 4 * (blockIdx.x % cluster_n * team + member), barrier, 0);
}
