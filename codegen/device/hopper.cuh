// ---- Hopper's barriers, TMA and wgmma. Shared-memory addresses are 32-bit. ----
#define WSMODEL_DEVICE __device__ __forceinline__

WSMODEL_DEVICE unsigned smem_address(const void* pointer) {
  return static_cast<unsigned>(__cvta_generic_to_shared(pointer));
}

// A shuffle tells the compiler that the value is uniform, so addresses stay in uniform registers.
WSMODEL_DEVICE int warp_index() { return __shfl_sync(~0u, threadIdx.x / 32, 0); }

// A shuffle by all lanes, so that the compiler neither recomputes a value nor hoards what follows from it.
WSMODEL_DEVICE int afresh(int value) { return __shfl_sync(~0u, value, threadIdx.x % 32); }

WSMODEL_DEVICE bool elect_one() {
  unsigned elected;
  asm volatile("{.reg .pred p; elect.sync _|p, 0xffffffff; selp.u32 %0, 1, 0, p;}" : "=r"(elected));
  return elected;
}
WSMODEL_DEVICE bool leads_warpgroup() { return threadIdx.x % 128 == 0; }

// Barrier 0 belongs to __syncthreads.
WSMODEL_DEVICE void sync_warpgroup() {
  asm volatile("bar.sync %0, 128;" ::"r"(1 + threadIdx.x / 128) : "memory");
}
WSMODEL_DEVICE void fence_async_proxy() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

// Whether `flag` is set in any thread of the warpgroup, which this also synchronizes.
WSMODEL_DEVICE bool any_in_warpgroup(bool flag) {
  unsigned any;
  asm volatile("{.reg .pred p; setp.ne.u32 p, %2, 0; bar.red.or.pred p, %1, 128, p; selp.u32 %0, 1, 0, p;}"
               : "=r"(any)
               : "r"(1 + threadIdx.x / 128), "r"(static_cast<unsigned>(flag))
               : "memory");
  return any;
}

// Peers must find the barriers set up. This fence is far cheaper than a releasing arrival.
template <int ClusterSize>
WSMODEL_DEVICE void publish_barriers() {
  asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
  __syncthreads();
  if (ClusterSize > 1) asm volatile("barrier.cluster.arrive.relaxed;" ::: "memory");
}

WSMODEL_DEVICE void await_cluster() {
  __syncwarp();
  asm volatile("barrier.cluster.wait;" ::: "memory");
}

// Under programmatic dependent launch, all above overlaps the kernel before, and all below the next one.
WSMODEL_DEVICE void follow_earlier_kernels() {
  asm volatile("griddepcontrol.wait; griddepcontrol.launch_dependents;" ::: "memory");
}

// The same shared-memory address in another CTA of the cluster.
WSMODEL_DEVICE unsigned in_peer(unsigned address, unsigned rank) {
  asm("mapa.shared::cluster.u32 %0, %0, %1;" : "+r"(address) : "r"(rank));
  return address;
}

WSMODEL_DEVICE void wait_for_phase(unsigned barrier, unsigned parity) {
  asm volatile(
      "{.reg .pred p; RETRY: mbarrier.try_wait.parity.shared::cta.b64 p, [%0], %1; @!p bra RETRY;}" ::"r"(
          barrier),
      "r"(parity)
      : "memory");
}

// One role's view of a ring of slots. Each slot has a `full` and an `empty` mbarrier. `Peers` CTAs, whose
// ranks lie `PeerStride` apart, release it.
template <int Depth, int SlotBytes, int Peers, int PeerStride>
class Channel {
 public:
  WSMODEL_DEVICE Channel(unsigned slots, unsigned barriers) : slots_(slots), barriers_(barriers) {}

  // A reading warpgroup's first threads each tell one peer, whose address a step has no time to work out.
  WSMODEL_DEVICE void prepare_to_release(unsigned rank) {
    const unsigned peer = threadIdx.x % 128;
    const unsigned told =
        Peers == 1 ? empty(0)
                   : in_peer(empty(0), rank + (peer % Peers - rank / PeerStride % Peers) * PeerStride);
    released_ = afresh(peer < Peers ? told : 0);
  }

  // Every thread that reads a slot releases it.
  WSMODEL_DEVICE void prepare_to_release_each() { released_ = empty(0); }

  // An initialization is slow, and the lanes of a warp do theirs one after another, so the warps share them.
  WSMODEL_DEVICE void initialize(int warp, int writers, int readers) const {
    if (!elect_one()) return;
#pragma unroll
    for (int first = 0; first < Depth; first += threads / 32) {
      if (first + warp >= Depth) break;
      asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(full(first + warp)), "r"(writers));
      asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(empty(first + warp)),
                   "r"(readers * Peers));
    }
  }

  // A new barrier counts the phase before its first as complete, so the first lap acquires at once.
  WSMODEL_DEVICE void acquire() { enter(empty(next_), parity_ ^ 1); }
  WSMODEL_DEVICE void get() { enter(full(next_), parity_); }
  WSMODEL_DEVICE void get_acquired() const { wait_for_phase(barrier(), parity_ ^ (next_ == 0)); }
  WSMODEL_DEVICE void put(int bytes) const {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier()), "r"(bytes)
                 : "memory");
  }

  // Each lane of a copying warp arrives at once, when its copies land, or both.
  WSMODEL_DEVICE void put_lanes() const {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier()) : "memory");
  }
  // Without `noinc` this would not need to be counted, but compute-sanitizer's synccheck misreads that form.
  WSMODEL_DEVICE void put_on_landing() const {
    asm volatile("cp.async.mbarrier.arrive.noinc.shared::cta.b64 [%0];" ::"r"(barrier()) : "memory");
  }

  WSMODEL_DEVICE void consumed() {
    if (released_ != 0 && Peers == 1)
      asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(released_ + 16 * oldest_) : "memory");
    if (released_ != 0 && Peers > 1)
      asm volatile("mbarrier.arrive.shared::cluster.b64 _, [%0];" ::"r"(released_ + 16 * oldest_) : "memory");
    if (++oldest_ == Depth) oldest_ = 0;
  }

  // With no branch, for one between MMAs that read registers makes ptxas serialize them.
  WSMODEL_DEVICE void consumed_if(bool due) {
    const unsigned barrier = released_ + 16 * oldest_, signals = due ? released_ : 0;
    if constexpr (Peers == 1) {
      asm volatile(
          "{.reg .pred p; setp.ne.u32 p, %1, 0; @p mbarrier.arrive.shared::cta.b64 _, [%0];}" ::"r"(barrier),
          "r"(signals)
          : "memory");
    } else {
      asm volatile(
          "{.reg .pred p; setp.ne.u32 p, %1, 0; @p mbarrier.arrive.shared::cluster.b64 _, [%0];}" ::"r"(
              barrier),
          "r"(signals)
          : "memory");
    }
    oldest_ += due;
    oldest_ = oldest_ == Depth ? 0 : oldest_;
  }

  // Passes over slots while it holds none.
  WSMODEL_DEVICE void skip(unsigned count) {
    const unsigned end = next_ + count;
    parity_ ^= end / Depth & 1;
    current_ = (end + Depth - 1) % Depth;
    oldest_ = next_ = end % Depth;
  }

  // The slot that was acquired or got last, and its `full` barrier.
  WSMODEL_DEVICE unsigned slot() const {
    // A lone slot's address never changes, and the compiler would hoard all that it computes from it.
    unsigned hidden_zero = 0;
    if constexpr (Depth == 1) asm("shr.u32 %0, %1, 1;" : "=r"(hidden_zero) : "r"(parity_));
    return slots_ + current_ * SlotBytes + 16 * hidden_zero;
  }
  WSMODEL_DEVICE unsigned barrier() const { return full(current_); }

 private:
  WSMODEL_DEVICE unsigned full(int slot) const { return barriers_ + 16 * slot; }
  WSMODEL_DEVICE unsigned empty(int slot) const { return barriers_ + 16 * slot + 8; }

  WSMODEL_DEVICE void enter(unsigned barrier, unsigned parity) {
    wait_for_phase(barrier, parity);
    current_ = next_;
    if (++next_ == Depth) next_ = 0, parity_ ^= 1;
  }

  unsigned slots_, barriers_, parity_ = 0;
  unsigned released_ = 0;  // The first `empty` barrier of the peer that this thread tells, or 0.
  int next_ = 0, current_ = 0, oldest_ = 0;
};

// One warpgroup's buffers on the way out to global memory.
template <int Depth, int SlotBytes>
struct Staging {
  unsigned slots;
  int current = Depth - 1;
  WSMODEL_DEVICE unsigned slot() const { return slots + current * SlotBytes; }
  WSMODEL_DEVICE unsigned next_slot() {
    if (++current == Depth) current = 0;
    return slot();
  }
};

WSMODEL_DEVICE void prefetch(const TensorMap& map) { asm volatile("prefetch.tensormap [%0];" ::"l"(&map)); }
WSMODEL_DEVICE void prefetch(const LoadMaps& maps) { prefetch(maps.whole), prefetch(maps.last); }

// The cluster ranks of the CTAs in this one's column of tiles, and in its row.
template <int ClusterM, int ClusterN>
WSMODEL_DEVICE unsigned short ranks_along_m(int rank_n, int rank_k) {
  return ((1 << ClusterM) - 1) << ((rank_k * ClusterN + rank_n) * ClusterM);
}
template <int ClusterM, int ClusterN>
WSMODEL_DEVICE unsigned short ranks_along_n(int rank_m, int rank_k) {
  return ((1 << (ClusterM * ClusterN)) - 1) / ((1 << ClusterM) - 1)
         << (rank_k * ClusterN * ClusterM + rank_m);
}

// Loads those rows of a box that exist: TMA would fill the others with zeros, but very slowly.
template <int BoxRows, int Receivers, bool Transposed>
WSMODEL_DEVICE void tma_load(const LoadMaps& maps, int rows, int row, int column, int batch,
                             unsigned destination, unsigned barrier, unsigned short ranks) {
  if (row >= rows) return;
  const TensorMap& map = Transposed || row + BoxRows <= rows ? maps.whole : maps.last;
  // Memory holds a transposed matrix column by column, and its boxes stay whole.
  const int inner = Transposed ? row : column, outer = Transposed ? column : row;
  if constexpr (Receivers == 1) {
    asm volatile(
        "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes"
        " [%0], [%1, {%2, %3, %4}], [%5];" ::"r"(destination),
        "l"(&map), "r"(inner), "r"(outer), "r"(batch), "r"(barrier)
        : "memory");
  } else {
    asm volatile(
        "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster"
        " [%0], [%1, {%2, %3, %4}], [%5], %6;" ::"r"(destination),
        "l"(&map), "r"(inner), "r"(outer), "r"(batch), "r"(barrier), "h"(ranks)
        : "memory");
  }
}

// What lies beyond the tensor's edge is dropped. Only the issuing thread can wait for a store.
WSMODEL_DEVICE void tma_store(const TensorMap& map, int row, int column, int batch, unsigned source) {
  if (!leads_warpgroup()) return;
  asm volatile(
      "cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [%0, {%1, %2, %3}], [%4];\n"
      "cp.async.bulk.commit_group;" ::"l"(&map),
      "r"(column), "r"(row), "r"(batch), "r"(source)
      : "memory");
}
template <int InFlight>
WSMODEL_DEVICE void wait_for_stores() {
  if (leads_warpgroup()) asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(InFlight) : "memory");
}

// A store in which L2 adds the box to the tensor, in the map's element type.
WSMODEL_DEVICE void tma_add(const TensorMap& map, int row, int column, int batch, unsigned source) {
  if (!leads_warpgroup()) return;
  asm volatile(
      "cp.reduce.async.bulk.tensor.3d.global.shared::cta.add.bulk_group [%0, {%1, %2, %3}], [%4];\n"
      "cp.async.bulk.commit_group;" ::"l"(&map),
      "r"(column), "r"(row), "r"(batch), "r"(source)
      : "memory");
}

WSMODEL_DEVICE void wait_for_copies() { asm volatile("cp.async.wait_all;" ::: "memory"); }

// The operands of an asm statement for so many sums in `d`, from the i-th on.
#define WSMODEL_D4(i) "+f"(d[i]), "+f"(d[i + 1]), "+f"(d[i + 2]), "+f"(d[i + 3])
#define WSMODEL_D16(i) WSMODEL_D4(i), WSMODEL_D4(i + 4), WSMODEL_D4(i + 8), WSMODEL_D4(i + 12)

WSMODEL_DEVICE void begin_mmas() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
WSMODEL_DEVICE void commit_mmas() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }
template <int InFlight>
WSMODEL_DEVICE void wait_for_mmas() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(InFlight) : "memory");
}

// An operand in 128 B rows with the 128 B swizzle, where groups of 8 rows lie 1024 B apart.
template <bool Transposed>
WSMODEL_DEVICE unsigned long long operand_descriptor(unsigned slot, unsigned offset) {
  // The rows of a transposed one run along M or N, and it comes in blocks of 64 x 64.
  constexpr int block_stride = Transposed ? 8192 / 16 : 1;
  // Addresses count in units of 16 B, without the bits that tell a cluster's CTAs apart.
  return (slot / 16 % 0x4000 + (offset / 16 + (block_stride << 16))) | (64ull << 32) | (1ull << 62);
}

// stmatrix: two or four 8 x 8 matrices of 16-bit elements, from the accumulators' layout.
template <bool Transposing>
WSMODEL_DEVICE void store_matrices(unsigned address, uint2 pair) {
  if constexpr (Transposing) {
    asm volatile("stmatrix.sync.aligned.m8n8.x2.trans.shared.b16 [%0], {%1, %2};" ::"r"(address), "r"(pair.x),
                 "r"(pair.y));
  } else {
    asm volatile("stmatrix.sync.aligned.m8n8.x2.shared.b16 [%0], {%1, %2};" ::"r"(address), "r"(pair.x),
                 "r"(pair.y));
  }
}

template <bool Transposing>
WSMODEL_DEVICE void store_matrices(unsigned address, uint2 first, uint2 second) {
  if constexpr (Transposing) {
    asm volatile("stmatrix.sync.aligned.m8n8.x4.trans.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(address),
                 "r"(first.x), "r"(first.y), "r"(second.x), "r"(second.y));
  } else {
    asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(address),
                 "r"(first.x), "r"(first.y), "r"(second.x), "r"(second.y));
  }
}

// ldmatrix: four of them, whose rows lanes 8i to 8i + 7 give for matrix i.
template <bool Transposing>
WSMODEL_DEVICE uint4 load_matrices(unsigned address) {
  uint4 m;
  if constexpr (Transposing) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(m.x), "=r"(m.y), "=r"(m.z), "=r"(m.w)
                 : "r"(address));
  } else {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(m.x), "=r"(m.y), "=r"(m.z), "=r"(m.w)
                 : "r"(address));
  }
  return m;
}
