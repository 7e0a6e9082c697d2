#pragma once

#include <array>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <random>
#include <span>
#include <utility>

#include "tests/emulator/ptx.h"

// One cluster of a launch, thread by thread. Warps run in a random order, and whatever is asynchronous
// happens at a random time, so that a missing wait shows as a wrong result or a fault.

namespace wsmodel::emulator {

/// What the driver's cuTensorMapEncodeTiled was given.
struct TensorMap {
  Word base;
  std::array<Word, 5> extents, strides;
  std::array<std::uint16_t, 5> box;
  std::uint8_t rank, swizzle_bytes;
  /// Of its elements, if they are real.
  Type added;
};
static_assert(sizeof(TensorMap) <= 128);

struct Launch {
  const Module& module;
  unsigned ctas, threads, cluster, smem_bytes;
  const void* parameters;
  /// The starts and ends of all that a kernel may touch in global memory.
  const std::map<Word, Word>& allocations;
};

struct Mbarrier {
  int count = 0, pending = 0;
  std::int64_t bytes = 0;
  unsigned phase = 0;

  void change(int arrivals, std::int64_t more_bytes);
};

class Cluster;

struct Cta {
  unsigned rank;
  std::vector<unsigned char> smem;
  std::map<unsigned, Mbarrier> mbarriers{};
  /// By named barrier: the warps that wait at it, how often it has opened, and whether any thread's flag is
  /// set.
  struct Barrier {
    unsigned warps = 0, generation = 0;
    bool any = false, last_any = false;
  };
  /// After the 16 that a kernel names, each warpgroup has one for its MMAs.
  std::array<Barrier, 24> barriers{};
  int running_warps = 0;
};

/// Work that has been issued and is not done yet.
using Deferred = std::function<void()>;

class Thread {
 public:
  Thread(Cluster& its_cluster, Cta& its_cta, unsigned index);

  [[nodiscard]] Word get(const Operand& operand) const {
    const Word value = (operand.reg < 0 ? 0 : registers[operand.reg]) + operand.constant;
    return operand.is_negated ? value ^ 1 : value;
  }
  void set(const Operand& operand, Word value) { registers[operand.reg] = value; }

  Cluster& cluster;
  Cta& cta;
  std::vector<Word> registers;
  std::vector<unsigned char> local;
  std::size_t next = 0;
  bool has_exited = false;
  /// Its cp.async copies, and its bulk stores in groups, of which the last is still open.
  std::vector<Deferred> copies;
  std::deque<std::vector<Deferred>> stores = std::deque<std::vector<Deferred>>(1);
};

class Warp {
 public:
  /// Those that have come to the instruction. The others have exited.
  [[nodiscard]] std::vector<Thread*> active();

  std::vector<Thread> lanes;
  unsigned index = 0;
  /// While it waits at a barrier: the generation that it has joined.
  std::optional<unsigned> joined;
  /// For each group of its wgmmas, checks that nothing has written what they read. The last is still open.
  std::deque<std::vector<Deferred>> mmas = std::deque<std::vector<Deferred>>(1);
};

class Cluster {
 public:
  Cluster(const Launch& its_launch, unsigned index, std::mt19937& its_random);
  /// Throws `Fault`.
  void run();

  /// The first address of a CTA's shared memory, as the GPU keeps the first KB.
  static constexpr unsigned smem_start = 1024;
  /// Each checks the bounds and the alignment.
  unsigned char* shared(Word address, std::size_t bytes, std::size_t alignment);
  [[nodiscard]] unsigned char* global(Word address, std::size_t bytes, std::size_t alignment) const;
  Mbarrier& mbarrier(Word address);
  void defer(Deferred work) { deferred_.push_back(std::move(work)); }

  const Launch& launch;
  const unsigned first_cta;
  std::mt19937& random;
  std::deque<Cta> ctas;
  unsigned arrived_threads = 0;

 private:
  /// Returns whether any of its threads got further.
  bool advance(Warp& warp);
  void finish_some_work();
  [[noreturn]] void report_deadlock();

  std::deque<Warp> warps_;
  std::vector<Deferred> deferred_;
};

}  // namespace wsmodel::emulator
