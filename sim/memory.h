#pragma once

#include <vector>

#include "model/cost/physics.h"
#include "model/machine/gpcs.h"
#include "model/pipeline/sharing.h"
#include "sim/clock.h"
#include "sim/events.h"
#include "sim/sampling/plan.h"
#include "sim/servers.h"
#include "sim/shapes.h"
#include "sim/stable_map.h"

namespace wsmodel::sim {
inline namespace WSMODEL_NUMBERS {

/// When something completes, and what a role that waits for it is waiting for.
struct Completion {
  Real time = 0;
  State cause = State::WaitWriter;
};

/// A box, laid over its tensor.
struct Placed {
  TensorId tensor;
  std::uint64_t key;
  /// How much of it exists.
  Int rows, columns;
  Footprint real;
  /// With the zeros that follow the rows' ends.
  double box_bytes;
  /// Of the rows beyond the edge, if it is filled with zeros there.
  double filled_bytes;
  /// The boxes to its right that a miss brings from DRAM too.
  Int promoted_boxes = 0;
  /// Of its rows, those of its own group.
  double own_share = 1;
  /// The boxes that it stands for, if several travel together.
  int count = 1;
  /// As `merge_saving` takes it.
  bool has_short_rows = false;
  /// Of each row, if TMA loads it and the tensor's edge cuts the rows short.
  double zero_requests = 0;

  [[nodiscard]] bool is_cut() const { return zero_requests > 0; }
};

/// The way from an SM through its GPC's port and L2 to DRAM. Requests must come in time order.
class Memory {
 public:
  Memory(const Pipeline& pipeline, const Values& values, const RealMachine& machine, Clock& clock,
         const std::vector<Seat>& seats, const Plan& plan);

  [[nodiscard]] Placed place(const Box& box, const Values& values) const;
  [[nodiscard]] Placed place(const Load& load, const Values& values) const;
  [[nodiscard]] WarpCopy describe(const Copy& copy, const Placed& placed, const Values& values) const;
  [[nodiscard]] StoreCost direct_store(const Access& access, const Placed& placed,
                                       const Values& values) const;
  [[nodiscard]] StoreCost tma_store(const Placed& box) const;

  enum class Via : std::uint8_t { Tma, Multicast, Copy, Plain };
  struct Requester {
    int cta;
    Int wave;
    const PlannedItem& item;
    /// In a main loop: its step, counted from the start of the tile's. Other loops give each trip some
    /// number.
    std::optional<Int> step;
  };
  /// A box that L2 has been asked for, once however many CTAs receive it.
  struct Fetch {
    Real issued;
    Completion at_gpc;
    Real latency_ns;  // Beyond that of a hit.
    Real miss_ns;
  };
  Fetch fetch(const Placed& box, Via via, const Requester& requester, Real now);
  Completion deliver(const Placed& box, const Fetch& fetch, int cta, bool is_issuer);
  /// The same by cp.async, whose last instruction issues at `issued`.
  Completion deliver_copy(const Placed& box, const Fetch& fetch, int cta, double lane_bytes, Real issued);
  /// When the SM's load unit has room for more cp.async.
  [[nodiscard]] Real takes_copies_at(int cta, Real now) const;

  /// Returns when the store has left the SM.
  Real write(const StoreCost& store, int cta, Real now);
  /// The same of one that adds to a box.
  Real add(const StoreCost& store, const Placed& box, int cta, Real now);
  /// Each of these returns when it is done.
  Real read(const Access& access, const Placed& placed, const Values& values, int cta, Real now);
  Real read_sums(Real bytes, Real traffic_at_write, const Requester& requester, Real now);
  Real send_to_peers(Real bytes, int cta, Real now);

  /// What the SM's other traffic adds to a visit to a counter. One that `releases` follows the SM's stores.
  [[nodiscard]] Real counter_delay(int cta, bool releases, Real now) const;
  /// Until the SM's stores have left it.
  [[nodiscard]] Real store_backlog(int cta, Real now) const;
  [[nodiscard]] bool is_dram_busy(Real now) const { return dram_.backlog(now) > 0; }
  /// Bytes that have entered L2.
  [[nodiscard]] Real traffic() const { return traffic_; }

 private:
  [[nodiscard]] Placed place(const Box& box, Int rows, const Values& values) const;
  struct SmPorts {
    Server loads;
    Server copies;
    /// Also for all that an epilogue's threads move themselves.
    Server stores;
    Real stores_left = 0;
    Real loads_land = 0;
    /// When its tensor maps and page tables have come.
    std::optional<Real> warm_at{};
  };
  struct GpcPorts {
    ChannelledServer loads;
    Server misses;
    Real misses_done = 0;
    Server stores;
  };
  /// GPCs that lie this far apart count as one for merging.
  static constexpr std::size_t merge_groups = 8;
  struct CachedBox {
    Real ready = 0;
    Real traffic_at_use = 0;
    Int wave = -1;
    std::optional<Int> step{};
    /// When each GPC's latest request for it left the port.
    std::array<Real, merge_groups> served{};
    Real requested_at = -1e18;
  };
  /// A tensor's requests that are not merged, and the distinct bytes that those in flight are for.
  struct Crowd {
    Server slices{};
    Real bytes = 0;
    Real counted_at = 0;
  };
  Real through_crowd(const Placed& box, CachedBox& cached, Real missing, Real now);
  [[nodiscard]] Real request_delay(const Seat& seat, Real now) const;
  [[nodiscard]] Real lost_since(const CachedBox& cached) const;
  [[nodiscard]] Real missing_share(const Placed& box, const CachedBox& cached, Via via,
                                   const Requester& requester) const;
  void bring_in(const Placed& box, Real missed, const Requester& requester, CachedBox& cached, Real now);
  Real through_fabric(Real bytes, Real port_bytes, const Seat& seat, Real now);
  Real allocate(Real bytes, Real now);
  Real from_dram(Real bytes, Real now);
  Real fetch_from_dram(Real bytes, const Seat& seat, Real now);
  [[nodiscard]] Real issuing_cycles(const Placed& box) const;
  Completion arrive(const Placed& box, const Fetch& fetch, SmPorts& sm, Real through_port, Real duration,
                    Real latency_cycles);

  const RealRates& rates_;
  Clock& clock_;
  const std::vector<Seat>& seats_;
  Real first_load_ns_ = 0;
  Real first_touch_share_;
  /// Of the kernel's waves, the share that runs.
  double wave_share_;
  Int tile_columns_;
  /// By axis: a cluster's tile, and the `togetherness` of the CTAs that share a panel in the first wave.
  std::array<Int, 2> cluster_sides_{};
  std::array<double, 2> together_{};
  std::vector<TensorShape> tensors_;
  std::vector<Sharing> sharings_;
  std::vector<SmPorts> sms_;
  std::vector<GpcPorts> gpcs_;
  Server l2_;
  Server l2_stores_;
  ChannelledServer dram_;
  /// By tensor, and then by a box's place.
  std::vector<StableMap<CachedBox>> cache_;
  std::vector<Crowd> crowds_;
  Real traffic_ = 0;
  Int leading_wave_ = 0;
  /// As if the waves that are skipped had run too.
  Real dirty_bytes_ = 0;
  /// What a dirty byte costs DRAM.
  Real write_back_cost_ = 1;
  /// Whether the call before has left its output in L2, where this one overwrites it.
  bool overwrites_ = false;
};

}  // namespace WSMODEL_NUMBERS
}  // namespace wsmodel::sim
