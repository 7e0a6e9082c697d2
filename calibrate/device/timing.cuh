// The kernels around a timed call.

struct Stamp {
  unsigned long long cycles, ns;
  unsigned sm;
  float mhz;
};

__device__ Stamp stamp() {
  Stamp now = {};
  asm volatile("mov.u64 %0, %globaltimer;" : "=l"(now.ns));
  asm volatile("mov.u64 %0, %clock64;" : "=l"(now.cycles));
  asm volatile("mov.u32 %0, %smid;" : "=r"(now.sm));
  return now;
}

// Evicts L2 by reading. Writing would leave dirty lines for the timed call to flush.
extern "C" __global__ void wsmodel_evict(uint4* junk, unsigned long long count) {
  unsigned seen = 0;
  for (unsigned long long i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    const uint4 word = junk[i];
    seen |= word.x | word.y | word.z | word.w;
  }
  if (seen != 0) junk[0].x = seen;  // Never, as the junk is zero; but the loads must stay.
}

// Holds the stream while the host queues the whole call.
extern "C" __global__ void wsmodel_gate(Stamp* opened, unsigned long long hold_ns) {
  const unsigned long long until = stamp().ns + hold_ns;
  while (stamp().ns < until) {
  }
  *opened = stamp();
}

// Ends the call, and finds the mean clock since the gate opened. Each SM has its own cycle counter.
extern "C" __global__ void wsmodel_close(Stamp* opened) {
  const Stamp now = stamp();
  if (now.sm == opened->sm) opened->mhz = 1e3f * (now.cycles - opened->cycles) / (now.ns - opened->ns);
}
