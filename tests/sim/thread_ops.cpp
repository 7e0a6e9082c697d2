#include "tests/sim/thread_ops.h"

#include <deque>
#include <stdexcept>

#include "sim/program.h"

namespace wsmodel::test {
namespace {

using Kind = ThreadOp::Kind;
using sim::Side;

class Tracer {
 public:
  Tracer(const Pipeline& pipeline, const Values& values, int cta, bool signals, std::vector<WorkItem> items)
      : values_(values),
        cta_(cta),
        signals_(signals),
        items_(std::move(items)),
        shape_(sim::cluster_shape(pipeline.schedule, values)),
        tensors_(sim::shapes_of(pipeline, values)),
        rings_(sim::rings_of(pipeline, values)),
        cursors_(rings_.size()) {
    sim::enter_cta(values_, sim::rank_of(cta, shape_), std::ssize(items_));
  }

  std::vector<ThreadOp> trace(const sim::Program& program) && {
    while (next_ < std::ssize(program)) program[next_++].visit([&](const auto& kind) { this->run(kind); });
    for (const int read : open_reads_) ops_[read].until = static_cast<int>(ops_.size());
    return std::move(ops_);
  }

 private:
  void add(Kind kind, ChannelId channel, Int sequence, int cta, Side side = Side::Full, Int bytes = 0) {
    if (sequence < 0) return ops_.push_back({Kind::Invalid});
    ops_.push_back(
        {kind, {cta, channel, static_cast<int>(sequence % rings_[channel].depth), sequence}, side, bytes});
  }
  [[nodiscard]] Int current(ChannelId channel) const { return cursors_[channel].written(); }
  void await(ChannelId channel, Side side, bool again) {
    add(Kind::Await, channel, cursors_[channel].awaited(side, again), cta_, side);
    cursors_[channel].pass(side, again);
  }
  [[nodiscard]] sim::Peers peers(ChannelId channel) const {
    return sim::Peers::around(cta_, rings_[channel].peers, rings_[channel].peer_stride);
  }

  void run(const sim::NextItem& loop) {
    if (sim::NextItem::begins_another(values_))
      return loop.enter(items_[values_[builtin::ItemIndex]], values_);
    next_ = loop.exit;
  }
  void run(const sim::NextStep& loop) {
    if (!loop.begins_another(values_, open_loops_)) next_ = loop.exit;
  }
  void run(const sim::Jump& jump) { next_ = jump.target; }
  void run(const sim::JumpUnless& jump) {
    if (jump.condition.evaluate(values_) == 0) next_ = jump.target;
  }
  void run(const Skip& s) { cursors_[s.channel].skip(s.count.evaluate(values_)); }
  void run(const Acquire& s) { await(s.channel, Side::Empty, false); }
  void run(const Get& s) { await(s.channel, Side::Full, s.acquired); }
  void run(const Put& s) {
    if (signals_)
      add(Kind::Arrive, s.channel, current(s.channel), cta_, Side::Full, s.bytes.evaluate(values_));
  }
  void run(const PutLanes& s) {
    add(s.on_landing ? Kind::ArriveLater : Kind::Arrive, s.channel, current(s.channel), cta_);
  }
  void run(const Consumed& s) {
    const Int sequence = cursors_[s.channel].released++;
    for (int i = 0; signals_ && i < peers(s.channel).count; ++i)
      add(Kind::Arrive, s.channel, sequence, peers(s.channel)[i], Side::Empty);
  }
  void run(const Load& s) {
    const sim::TensorShape& tensor = tensors_[s.box.tensor];
    const auto receivers = sim::Peers::receiving(cta_, static_cast<int>(s.multicast.evaluate(values_)),
                                                 tensor.follows, shape_.m);
    const Int bytes = tensor.overlap(s.box, values_).landed_bytes(s);
    for (int i = 0; i < receivers.count; ++i)
      add(Kind::Send, s.channel, current(s.channel), receivers[i], Side::Full, bytes);
  }
  void run(const Copy& s) { add(Kind::Copy, s.channel, current(s.channel), cta_); }
  /// Each of a warpgroup's two threads sends half.
  void run(const Scatter& s) {
    const sim::Peers all = peers(s.channel);
    for (int i = 0; i < all.count; ++i)
      add(Kind::Send, s.channel, current(s.channel), all[i], Side::Full,
          sim::dealt_bytes(s, values_, i, all.count) / 2);
  }
  void run(const Work& s) {
    if (s.writes) throw std::logic_error("no built-in role fills a channel from its registers");
    for (const ChannelId channel : s.reads) {
      if (s.unit == Unit::Tensor) open_reads_.push_back(static_cast<int>(ops_.size()));
      add(Kind::Read, channel, cursors_[channel].read(), cta_);
    }
  }
  void run(const Wait& s) {
    if (s.unit == Unit::Load) ops_.push_back({Kind::AwaitCopies});
    if (s.unit != Unit::Tensor) return;
    for (; std::ssize(open_reads_) > s.in_flight.evaluate(values_); open_reads_.pop_front())
      ops_[open_reads_.front()].until = static_cast<int>(ops_.size());
    ops_.push_back({Kind::Converge});
  }
  void run(const Sync& /*step*/) { ops_.push_back({Kind::Converge}); }
  void run(const Fence& /*step*/) { ops_.push_back({Kind::Fence}); }
  template <class Other>
  void run(const Other& /*step*/) {}

  Values values_;
  int cta_;
  bool signals_;
  std::vector<WorkItem> items_;
  ClusterShape shape_;
  std::vector<sim::TensorShape> tensors_;
  std::vector<sim::RingShape> rings_;
  std::vector<sim::Cursor> cursors_;
  std::vector<ThreadOp> ops_;
  std::deque<int> open_reads_;
  int next_ = 0;
  std::size_t open_loops_ = 0;
};

}  // namespace

std::vector<Thread> threads_of(const Pipeline& pipeline, const Values& values) {
  const Schedule& schedule = pipeline.schedule;
  const TileScheduler scheduler = schedule.scheduler(values);
  if (scheduler.split_plan.clusters != 1) throw std::logic_error("the instance is to have one cluster");
  const auto reduction = static_cast<int>(schedule.reduction.evaluate(values));
  std::vector<Thread> threads;
  for (int cta = 0; cta < schedule.cluster_size().evaluate(values); ++cta) {
    std::vector<WorkItem> items(scheduler.item_count(reduction, 0));
    for (int i = 0; i < std::ssize(items); ++i)
      items[i] = scheduler.item(reduction, 0, sim::rank_of(cta, scheduler.shape), i);
    for (const sim::RoleProgram& role : sim::flatten_roles(pipeline, values)) {
      const auto first = static_cast<int>(threads.size());
      const bool is_group = pipeline.roles[role.role].warps.evaluate(values) > 1;
      threads.push_back(
          {cta, Tracer(pipeline, values, cta, true, items).trace(role.program), is_group ? first + 1 : -1});
      if (is_group)
        threads.push_back({cta, Tracer(pipeline, values, cta, false, items).trace(role.program), first});
    }
  }
  return threads;
}

}  // namespace wsmodel::test
