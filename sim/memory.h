#pragma once

#include <unordered_map>
#include <vector>

#include "model/pipeline.h"
#include "sim/clock.h"
#include "sim/events.h"

namespace wsmodel::sim {

/// A unit that serves requests in order of arrival.
class Server {
 public:
  /// Returns when the request is done.
  double serve(double now, double duration) { return free_at_ = std::max(free_at_, now) + duration; }

 private:
  double free_at_ = 0;
};

/// When something completes, and what a role that waits for it is waiting for.
struct Completion {
  double time = 0;
  State cause = State::WaitWriter;
};

/// Each SM's TMA unit, and the L2 and DRAM that all share. Requests must come in time order.
class Memory {
 public:
  Memory(const Pipeline& pipeline, const Values& values, const Machine& machine, Clock& clock, int ctas);

  /// A box that L2 has been asked for, once however many CTAs receive it.
  struct Fetch {
    double issued;
    double bytes;
    double port_cycles;

    Completion at_l2;
    double miss_latency;
  };
  Fetch fetch(const Load& load, const Values& values, int cta, double now);
  Completion deliver(const Fetch& fetch, int cta, bool is_issuer);

  /// Returns when the store has left shared memory.
  double store(const Box& box, const Values& values, int cta, double now);

 private:
  struct Shape {
    Int rows, columns, element_bytes;
  };
  struct Placed {
    Int row, column;
    double bytes;       // Of the rows that exist.
    double real_bytes;  // Less the columns beyond the edge.
    Int strides;
  };
  struct CachedBox {
    double ready;
    double traffic_at_use;
    /// A bit for each GPC that asked for it in `wave`.
    std::uint64_t asked_by = 0;
    Int wave = 0;
  };
  [[nodiscard]] Placed place(const Box& box, const Values& values) const;

  const Rates& rates_;
  Clock& clock_;
  std::vector<Shape> tensors_;
  std::vector<Server> load_ports_;
  std::vector<Server> store_ports_;
  /// By CTA.
  std::vector<int> gpc_;

  Server l2_;
  Server l2_stores_;
  Server dram_;
  /// By tensor, and then by a box's first row and column.
  std::vector<std::unordered_map<Int, CachedBox>> cache_;
  /// Bytes that have pushed others toward eviction.
  double traffic_ = 0;
  double written_ = 0;
};

}  // namespace wsmodel::sim
