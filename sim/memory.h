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
  Memory(const Pipeline& pipeline, const Values& values, const Machine& machine, Clock& clock, int ctas,
         double wave_share);

  /// A box that L2 has been asked for, once however many CTAs receive it.
  struct Fetch {
    double issued;
    double bytes;       // That count on a barrier.
    double real_bytes;  // That exist.
    double line_bytes;  // What those cost, in bytes of aligned rows.
    double misaligned_share;
    Completion at_l2;
    double miss_latency;
  };
  enum class Via : std::uint8_t { Tma, Multicast, Copy };
  Fetch fetch(const Box& box, Via via, Int wave, const Values& values, int cta, double now);
  Completion deliver(const Fetch& fetch, int cta, bool is_issuer);
  /// The same by cp.async, whose last instruction issues at `issued`.
  Completion deliver_copy(const Fetch& fetch, int cta, double lane_bytes, double issued);

  /// How much of a box exists.
  struct Extent {
    Int rows, columns;
  };
  [[nodiscard]] Extent real_extent(const Box& box, const Values& values) const;
  [[nodiscard]] WarpCopy describe(const Copy& copy, const Values& values) const;

  /// Each returns when it is done, which for a store is when it has left the SM.
  double store(const Box& box, const Values& values, int cta, double now);
  double access(const Access& access, const Values& values, int cta, double now);
  double exchange(const Partials& partials, const Values& values, int cta, double now);
  double send_to_peers(double bytes, int cta, double now);

  [[nodiscard]] int sm_of(int cta) const { return cta % sms_; }

 private:
  struct Shape {
    Int rows, columns, element_bytes, pitch_bytes, layers;
    bool transposed;
  };
  struct Placed {
    std::uint64_t key;
    double bytes;       // Of the rows that are loaded.
    double real_bytes;  // Less all that lies beyond an edge.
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
  Completion arrive(const Fetch& fetch, Server& port, double port_cycles, double latency_cycles);
  double write(double bytes, double port_cycles, double l2_cycles, int cta, double now);

  const Rates& rates_;
  Clock& clock_;
  int sms_;
  std::vector<Shape> tensors_;
  std::vector<Server> load_ports_;
  std::vector<Server> copy_ports_;
  /// Also for all that an epilogue's threads move themselves.
  std::vector<Server> store_ports_;
  /// By CTA.
  std::vector<int> gpc_;
  Server l2_;
  Server l2_stores_;
  Server dram_;
  /// By tensor, and then by a box's place.
  std::vector<std::unordered_map<std::uint64_t, CachedBox>> cache_;
  /// Bytes that have pushed others toward eviction.
  double traffic_ = 0;
  /// As if the waves that are skipped had run too.
  double written_ = 0;
  double wave_share_;
};

}  // namespace wsmodel::sim
