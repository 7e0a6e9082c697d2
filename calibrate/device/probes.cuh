// Microbenchmarks. Each CTA reports how long its timed part took.

WSMODEL_DEVICE unsigned cycle() {
  unsigned now;
  asm volatile("mov.u32 %0, %clock;" : "=r"(now)::"memory");
  return now;
}

WSMODEL_DEVICE unsigned nanosecond() {
  unsigned now;
  asm volatile("mov.u32 %0, %globaltimer_lo;" : "=r"(now)::"memory");
  return now;
}

struct Stopwatch {
  unsigned began_ns, began;

  WSMODEL_DEVICE Stopwatch() : began_ns(nanosecond()), began(cycle()) {}

  WSMODEL_DEVICE void report(Lap* laps, unsigned part_cycles = 0) const {
    const unsigned cycles = cycle() - began;
    unsigned sm;
    asm volatile("mov.u32 %0, %smid;" : "=r"(sm));
    laps[blockIdx.x] = {cycles, part_cycles, began_ns, nanosecond() - began_ns, sm};
  }
};

extern __shared__ __align__(1024) unsigned char shared[];
constexpr unsigned barriers_at = 200 * 1024;

WSMODEL_DEVICE void initialize(unsigned barrier, unsigned count) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(count));
}
WSMODEL_DEVICE void arrive(unsigned barrier) {
  asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier) : "memory");
}
WSMODEL_DEVICE void arrive_at(unsigned barrier, unsigned rank) {
  asm volatile("mbarrier.arrive.shared::cluster.b64 _, [%0];" ::"r"(in_peer(barrier, rank)) : "memory");
}
WSMODEL_DEVICE void expect(unsigned barrier, unsigned bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes)
               : "memory");
}
WSMODEL_DEVICE void sync_cluster() {
  __syncwarp();
  asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
}

// Two bf16 values that are about normal. Power, and so the clock, depends on the data.
WSMODEL_DEVICE unsigned random_pair(unsigned seed) {
  unsigned pair = 0;
  for (int half = 0; half < 2; ++half) {
    unsigned bits = (2 * seed + half + 1) * 0x9E3779B9u;
    bits = (bits ^ bits >> 15) * 0x85EBCA6Bu;
    bits = (bits ^ bits >> 13) * 0xC2B2AE35u;
    pair = pair >> 16 | (__float_as_uint((__dp4a(bits, 0x01010101u, 0u) - 509.7f) / 148) & 0xFFFF0000);
  }
  return pair;
}

WSMODEL_DEVICE void fill_shared(unsigned bytes) {
  for (unsigned i = threadIdx.x; i < bytes / 4; i += blockDim.x)
    reinterpret_cast<unsigned*>(shared)[i] = random_pair(i);
  fence_async_proxy();
  __syncthreads();
}

extern "C" __global__ void probe_fill(unsigned* words, unsigned count) {
  for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
    words[i] = random_pair(i);
}

extern "C" __global__ void probe_launch() {}

// What a generated kernel does before its roles start.
extern "C" __global__ void __launch_bounds__(threads, 1)
    probe_prologue(Lap* laps, const __grid_constant__ TensorMap map) {
  const Stopwatch watch;
  const int warp = warp_index();
  if (warp == threads / 32 - 1 && elect_one()) prefetch(map);
  Channel<4, 0, 1, 1>(0, smem_address(shared) + barriers_at).initialize(warp, 1, 1);
  publish_barriers<1>();
  follow_earlier_kernels();
  if (threadIdx.x == 0) watch.report(laps);
}

// CUDA 12.4 serializes MMAs whose sums start out undefined.
template <int Count>
WSMODEL_DEVICE void define(float (&sums)[Count]) {
  for (float& sum : sums) asm volatile("mov.f32 %0, 0f00000000;" : "=f"(sum)::"memory");
}

// Each warpgroup issues groups of four wgmma, and rests between them if asked to.
template <int Width, int InFlight>
WSMODEL_DEVICE void probe_mma(Lap* laps, MmaPlan plan) {
  constexpr unsigned slot_bytes = (3 * 64 + 256) * 128;
  fill_shared(2 * slot_bytes);
  float sums[Width / 2];
  define(sums);
  const unsigned band = warp_index() / 4 * 64 * 128;
  const Stopwatch watch;
#pragma unroll 1
  for (int group = 0; group < plan.groups; ++group) {
    const unsigned slot = smem_address(shared) + group % 2 * slot_bytes;
    begin_mmas();
#pragma unroll
    for (int slice = 0; slice < 4; ++slice) {
      wgmma(sums, operand_descriptor<false>(slot, band + slice * 32),
            operand_descriptor<false>(slot, 3 * 64 * 128 + slice * 32), group > 0 || slice > 0);
    }
    commit_mmas();
    wait_for_mmas<InFlight>();
    if (InFlight == 0 && plan.period_cycles > 0) {
      while (cycle() - watch.began < (group + 1) * plan.period_cycles) __nanosleep(20);
    }
  }
  wait_for_mmas<0>();
  for (float& sum : sums) asm volatile("" : "+f"(sum)::"memory");
  __syncthreads();
  if (threadIdx.x == 0) watch.report(laps, __float_as_uint(sums[0]));
}

// The first warpgroup takes 64 exponentials a group, as a softmax does. A second multiplies for longer.
extern "C" __global__ void __launch_bounds__(threads, 1) probe_sfu(Lap* laps, MmaPlan plan) {
  fill_shared((64 + 256) * 128);
  if (warp_index() >= 4) {
    float sums[128];
    define(sums);
#pragma unroll 1
    for (int group = 0; group < 4 * plan.groups; ++group) {
      begin_mmas();
#pragma unroll
      for (int slice = 0; slice < 4; ++slice) {
        wgmma(sums, operand_descriptor<false>(smem_address(shared), slice * 32),
              operand_descriptor<false>(smem_address(shared), 64 * 128 + slice * 32), group > 0 || slice > 0);
      }
      commit_mmas();
      wait_for_mmas<1>();
    }
    wait_for_mmas<0>();
    for (float& sum : sums) asm volatile("" : "+f"(sum)::"memory");
    if (sums[0] == 1e30f) laps->cycles = 0;
    return;
  }
  float values[64], totals[2] = {0, 0};
#pragma unroll
  for (int i = 0; i < 64; ++i) values[i] = threadIdx.x + i;
  const float scale = -1.0f / plan.groups, base = threadIdx.x * scale;
  const Stopwatch watch;
#pragma unroll 1
  for (int group = 0; group < plan.groups; ++group) {
#pragma unroll
    for (int i = 0; i < 64; ++i) {
      asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(values[i]) : "f"(fmaf(values[i], scale, base)));
      totals[i % 2] += values[i];
    }
  }
  if (threadIdx.x == 0) watch.report(laps, __float_as_uint(totals[0] + totals[1]));
}

template <bool Remote>
WSMODEL_DEVICE void exchange(unsigned own, unsigned other, int side, int count) {
  if (side == 1) wait_for_phase(own, 0);
#pragma unroll 1
  for (int i = 0; i < count; ++i) {
    Remote ? arrive_at(other, 1 - side) : arrive(other);
    if (i + side < count) wait_for_phase(own, (i + side) & 1);
  }
}

// One exchange is a signal each way between two warps, which are in two CTAs if the launch has clusters.
extern "C" __global__ void probe_signal(Lap* laps, SignalPlan plan) {
  const unsigned barrier = smem_address(shared) + barriers_at;
  const int warp = warp_index();
  if (threadIdx.x == 0) initialize(barrier, 1), initialize(barrier + 8, 1);
  sync_cluster();
  const int side = plan.kind == AcrossCluster ? blockIdx.x % 2 : warp;
  const Stopwatch watch;
  if (plan.kind == WarpgroupSync) {
#pragma unroll 1
    for (int i = 0; i < plan.exchanges; ++i) fence_async_proxy(), sync_warpgroup();
  } else if (warp < (plan.kind == BetweenWarps ? 2 : 1) && elect_one()) {
    const unsigned own = barrier + 8 * side, other = barrier + 8 * (1 - side);
    if (plan.kind == OneWarp) exchange<false>(own, own, 0, plan.exchanges);
    if (plan.kind == BetweenWarps) exchange<false>(own, other, side, plan.exchanges);
    if (plan.kind == AcrossCluster) exchange<true>(own, other, side, plan.exchanges);
  }
  __syncwarp();
  if (threadIdx.x == 0) watch.report(laps);
  sync_cluster();
}

// A CTA's panel is `boxes` boxes tall. Step by step it moves along the panel's columns, and wraps around.
WSMODEL_DEVICE int first_row(const StreamPlan& plan) {
  return blockIdx.x / plan.sharers % plan.panels * plan.boxes * plan.box_rows;
}

// One warp loads stages into a ring by TMA, and another releases them as they land.
extern "C" __global__ void probe_load(Lap* laps, StreamPlan plan, const __grid_constant__ LoadMaps maps) {
  const unsigned slots = smem_address(shared), barriers = slots + barriers_at;
  const unsigned box_bytes = plan.box_rows * 128, rank = blockIdx.x % plan.receivers;
  const int warp = warp_index();
  if (threadIdx.x < plan.depth)
    initialize(barriers + 16 * threadIdx.x, 1), initialize(barriers + 16 * threadIdx.x + 8, plan.receivers);
  if (threadIdx.x == 0) prefetch(maps);
  sync_cluster();
  if (warp < 2 && elect_one()) {
    const int top = first_row(plan);
    const Stopwatch watch;
    unsigned issuing = 0;
#pragma unroll 1
    for (int step = 0, slot = 0, parity = 0, column = 0; step < plan.steps + (warp == 0 ? plan.depth : 0);
         ++step) {
      const unsigned full = barriers + 16 * slot;
      if (warp == 1) {
        wait_for_phase(full, parity);
        if (plan.receivers == 1) arrive(full + 8);
        for (int peer = 0; plan.receivers > 1 && peer < plan.receivers; ++peer) arrive_at(full + 8, peer);
      } else if (wait_for_phase(full + 8, parity ^ 1); step < plan.steps) {
        expect(full, plan.boxes * box_bytes);
        const unsigned began = cycle();
#pragma unroll 1
        for (int box = rank; box < plan.boxes; box += plan.receivers) {
          const unsigned destination = slots + (slot * plan.boxes + box) * box_bytes;
          const int row = top + box * plan.box_rows;
          if (plan.receivers == 1) {
            tma_load<1, 1, false>(maps, 1 << 30, row, column * 64, 0, destination, full, 0);
          } else {
            tma_load<1, 2, false>(maps, 1 << 30, row, column * 64, 0, destination, full,
                                  (1 << plan.receivers) - 1);
          }
        }
        issuing += cycle() - began;
      }
      if (++slot == plan.depth) slot = 0, parity ^= 1;
      if (++column == plan.columns) column = 0;
    }
    if (warp == 0) watch.report(laps, issuing);
  }
  sync_cluster();
}

// Each warp copies one box of a stage with cp.async, and leaves all but one of `depth` stages in flight.
extern "C" __global__ void probe_copy(Lap* laps, StreamPlan plan, const char* matrix, unsigned pitch) {
  const unsigned warp = warp_index(), lane = threadIdx.x % 32;
  const char* first =
      matrix + 1ull * (first_row(plan) + warp * plan.box_rows + lane / 8) * pitch + lane % 8 * 16;
  const Stopwatch watch;
  unsigned issuing = 0;
#pragma unroll 1
  for (int step = 0, slot = 0, column = 0; step < plan.steps; ++step) {
    const unsigned destination =
        smem_address(shared) + (slot * plan.boxes + warp) * plan.box_rows * 128 + lane * 16;
    const char* source = first + column * 128;
    const unsigned began = cycle();
#pragma unroll 8
    for (int row = 0; row < plan.box_rows; row += 4, source += 4 * pitch)
      asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16;" ::"r"(destination + row * 128),
                   "l"(source));
    issuing += cycle() - began;
    asm volatile("cp.async.commit_group;");
    if (plan.depth == 1) wait_for_copies();
    asm volatile("cp.async.wait_group 3;" ::: "memory");
    if (++slot == plan.depth) slot = 0;
    if (++column == plan.columns) column = 0;
  }
  wait_for_copies();
  __syncthreads();
  if (threadIdx.x == 0) watch.report(laps, issuing);
}

// TMA stores, with one stage or four in flight.
extern "C" __global__ void probe_store(Lap* laps, StreamPlan plan, const __grid_constant__ TensorMap map) {
  fill_shared(plan.box_rows * 128);
  if (threadIdx.x != 0) return;
  prefetch(map);
  const int top = first_row(plan);
  const Stopwatch watch;
#pragma unroll 1
  for (int step = 0, column = 0; step < plan.steps; ++step) {
    tma_store(map, top, column * 64, 0, smem_address(shared));
    plan.depth == 1 ? wait_for_stores<0>() : wait_for_stores<3>();
    if (++column == plan.columns) column = 0;
  }
  wait_for_stores<0>();
  watch.report(laps);
}

// What a warpgroup's threads move themselves. Each CTA has `words_each` of 16 B.
extern "C" __global__ void probe_threads(Lap* laps, ThreadPlan plan, uint4* words) {
  uint4* own = words + 1ull * blockIdx.x * plan.rounds * blockDim.x + threadIdx.x;
  const unsigned barrier = smem_address(shared) + barriers_at;
  if (threadIdx.x == 0) initialize(barrier, 1);
  sync_cluster();
  uint4 value = {threadIdx.x, 1, 2, 3};
  const Stopwatch watch;
  if (plan.kind == WriteWords) {
#pragma unroll 8
    for (int i = 0; i < plan.rounds; ++i) __stcg(own + i * blockDim.x, value);
  } else if (plan.kind == ReadWords) {
#pragma unroll 16
    for (int i = 0; i < plan.rounds; ++i) value.x ^= __ldcg(own + i * blockDim.x).y;
  } else if (plan.kind == ChaseWords) {
#pragma unroll 1
    for (int i = 0; i < plan.rounds; ++i) value.x = __ldcg(own + i * blockDim.x + (value.x == 0x7FFF7FFF)).y;
  } else if (plan.kind == CountArrivals) {
#pragma unroll 1
    for (int i = 0; i < plan.rounds; ++i) {
      if (threadIdx.x == 0)
        asm volatile("atom.acq_rel.gpu.global.add.u32 %0, [%1], 0;"
                     : "=r"(value.x)
                     : "l"(own + i * blockDim.x)
                     : "memory");
      __syncthreads();
    }
  } else {
    const unsigned peer = blockIdx.x % 2 ^ 1;
    const unsigned slot = in_peer(smem_address(shared) + threadIdx.x * 16, peer),
                   landed = in_peer(barrier, peer);
    if (threadIdx.x == 0) expect(barrier, plan.rounds * blockDim.x * 16);
#pragma unroll 8
    for (int i = 0; i < plan.rounds; ++i) {
      asm volatile(
          "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.u32 [%0], {%1, %1, %1, %1}, [%2];" ::
              "r"(slot + i % 32 * blockDim.x * 16),
          "r"(value.x), "r"(landed)
          : "memory");
    }
    wait_for_phase(barrier, 0);
  }
  const bool any = __syncthreads_or(value.x == 0x7FFF7FFF);
  if (threadIdx.x == 0) watch.report(laps, any);
  sync_cluster();
}
