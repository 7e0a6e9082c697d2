#include "tests/sim/explorer.h"

#include <algorithm>
#include <bitset>
#include <stdexcept>
#include <string_view>
#include <utility>

#include "tests/sim/thread_ops.h"

namespace wsmodel::test {
namespace {

using Kind = ThreadOp::Kind;

struct Fault : std::runtime_error {
  using runtime_error::runtime_error;
};

struct Barrier {
  std::int32_t bytes;
  std::int16_t pending;
  std::int16_t parity;
};

/// With no padding, so that its bytes are its key.
struct State {
  std::array<std::uint8_t, 16> next;
  std::bitset<128> in_flight;
  std::array<Barrier, 16> barriers;
};

/// An op, and the place of its bit if it is asynchronous.
struct Event {
  int thread;
  int place;
  const ThreadOp* op;
  int bit;
};

bool same_slot(const sim::SlotUse& a, const sim::SlotUse& b) {
  return a.cta == b.cta && a.channel == b.channel && a.slot == b.slot;
}
bool writes(const ThreadOp& op) { return op.kind == Kind::Send || op.kind == Kind::Copy; }

/// Keys of one length. Open addressing spares most of std::unordered_set's cache misses.
class KeySet {
 public:
  /// Returns whether the key is new.
  bool insert(std::string_view key) {
    if (2 * size_ >= slots_.size()) grow();
    const auto hash = static_cast<std::uint32_t>(std::hash<std::string_view>()(key));
    Slot* const slot = find(hash, [&](const Slot& each) {
      return each.hash == hash &&
             std::string_view(keys_).substr((each.number - 1) * key.size(), key.size()) == key;
    });
    if (slot->number != 0) return false;
    keys_ += key;
    *slot = {hash, static_cast<std::uint32_t>(++size_)};
    return true;
  }
  [[nodiscard]] std::size_t size() const { return size_; }

 private:
  struct Slot {
    std::uint32_t hash = 0;
    /// From 1, in the order of insertion.
    std::uint32_t number = 0;
  };

  template <class Matches>
  Slot* find(std::size_t at, Matches matches) {
    for (;; ++at) {
      Slot& slot = slots_[at & (slots_.size() - 1)];
      if (slot.number == 0 || matches(slot)) return &slot;
    }
  }
  void grow() {
    for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
      if (slot.number != 0) *find(slot.hash, [](const Slot& /*other*/) { return false; }) = slot;
    }
  }

  std::vector<Slot> slots_ = std::vector<Slot>(1024);
  std::string keys_;
  std::size_t size_ = 0;
};

class Explorer {
 public:
  Explorer(const Pipeline& pipeline, const Values& values)
      : threads_(threads_of(pipeline, values)), rings_(sim::rings_of(pipeline, values)) {
    for (const sim::RingShape& ring : rings_)
      first_barriers_.push_back(std::exchange(per_cta_, per_cta_ + 2 * ring.depth));
    for (int cta = 0; cta <= threads_.back().cta; ++cta) {
      for (ChannelId id = 0; id < std::ssize(rings_); ++id) {
        for (int slot = 0; slot < rings_[id].depth; ++slot) {
          for (const sim::Side side : {sim::Side::Full, sim::Side::Empty})
            barrier(start_, {cta, id, slot, 0}, side).pending = expected(id, side);
        }
      }
    }
    for (int t = 0; t < std::ssize(threads_); ++t) {
      if (threads_[t].ops.size() > UINT8_MAX) throw std::logic_error("the instance is too long");
      bits_.emplace_back();
      for (int place = 0; place < std::ssize(threads_[t].ops); ++place) {
        const ThreadOp& op = threads_[t].ops[place];
        bits_[t].push_back(static_cast<int>(async_.size()));
        if (writes(op) || op.kind == Kind::ArriveLater) async_.push_back({t, place, &op, bits_[t].back()});
        if (op.kind == Kind::Read) reads_.push_back({t, place, &op, -1});
      }
    }
  }

  Exploration run() {
    try {
      for (visit(start_); !stack_.empty();) {
        const State state = stack_.back();
        stack_.pop_back();
        expand(state);
      }
    } catch (const Fault& fault) {
      return {fault.what(), seen_.size()};
    }
    return {"", seen_.size()};
  }

 private:
  void visit(const State& state) {
    const std::size_t used =
        offsetof(State, barriers) + sizeof(Barrier) * per_cta_ * (threads_.back().cta + 1);
    if (seen_.insert({reinterpret_cast<const char*>(&state), used})) stack_.push_back(state);
  }

  void expand(const State& state) {
    bool moved = false;
    bool ended = true;
    for (const Event& event : async_) {
      if (!state.in_flight[event.bit] ||
          (event.op->kind == Kind::ArriveLater && is_copying(state, event.thread, event.place)))
        continue;
      visit(landed(state, event));
      moved = true;
    }
    for (int t = 0; t < std::ssize(threads_); ++t) {
      if (has_ended(state, t)) continue;
      ended = false;
      if (State after = state; step(after, t)) visit(after), moved = true;
    }
    if (!moved && !ended) throw Fault("deadlock");
  }

  [[nodiscard]] bool has_ended(const State& s, int t) const { return s.next.at(t) == threads_[t].ops.size(); }

  void require_alive(const State& s, int cta) const {
    for (int t = 0; t < std::ssize(threads_); ++t) {
      if (threads_[t].cta == cta && !has_ended(s, t)) return;
    }
    throw Fault("touches a CTA that has exited");
  }

  [[nodiscard]] bool is_copying(const State& s, int thread, int before) const {
    return std::any_of(async_.begin(), async_.end(), [&](const Event& e) {
      return e.thread == thread && e.place < before && e.op->kind == Kind::Copy && s.in_flight[e.bit];
    });
  }

  [[nodiscard]] std::int16_t expected(ChannelId id, sim::Side side) const {
    return static_cast<std::int16_t>(side == sim::Side::Full ? rings_[id].puts : rings_[id].releases);
  }

  Barrier& barrier(State& s, const sim::SlotUse& use, sim::Side side) const {
    return s.barriers.at(use.cta * per_cta_ + first_barriers_[use.channel] + 2 * use.slot +
                         static_cast<int>(side));
  }

  void count(State& s, const ThreadOp& op, int arrivals, Int bytes) const {
    Barrier& b = barrier(s, op.use, op.side);
    if (arrivals > b.pending) throw Fault("a barrier's count underflows");
    b.pending = static_cast<std::int16_t>(b.pending - arrivals);
    b.bytes += static_cast<std::int32_t>(bytes);
    if (b.pending == 0 && b.bytes == 0)
      b = {0, expected(op.use.channel, op.side), static_cast<std::int16_t>(1 - b.parity)};
  }

  [[nodiscard]] State landed(State s, const Event& event) const {
    s.in_flight.reset(event.bit);
    if (writes(*event.op)) require_alive(s, event.op->use.cta);
    if (event.op->kind == Kind::Send) count(s, *event.op, 0, -event.op->bytes);
    if (event.op->kind == Kind::ArriveLater) count(s, *event.op, 1, 0);
    return s;
  }

  /// The slot is to hold all of this use's data, and nothing of a later one's.
  void check_read(const State& s, const ThreadOp& read) const {
    bool is_written = false;
    for (const Event& write : async_) {
      if (!writes(*write.op) || !same_slot(write.op->use, read.use)) continue;
      const bool has_begun = s.next[write.thread] > write.place;
      if (write.op->use.sequence > read.use.sequence ? has_begun : !has_begun || s.in_flight[write.bit])
        throw Fault("reads the wrong data");
      is_written |= write.op->use.sequence == read.use.sequence;
    }
    if (!is_written) throw Fault("reads what nothing writes");
  }

  /// wgmma sees a copy only through a fence that comes after it has landed.
  void check_fence(const State& s, int t) const {
    const std::vector<ThreadOp>& ops = threads_[t].ops;
    for (std::size_t place = s.next[t] + 1; place < ops.size() && ops[place].kind != Kind::Fence; ++place) {
      if (ops[place].until >= 0 && is_copied(ops[place])) check_read(s, ops[place]);
    }
  }

  [[nodiscard]] bool is_copied(const ThreadOp& read) const {
    return std::any_of(async_.begin(), async_.end(), [&](const Event& e) {
      return e.op->kind == Kind::Copy && same_slot(e.op->use, read.use);
    });
  }

  void check_write(const State& s, const ThreadOp& write) const {
    for (const Event& read : reads_) {
      const bool is_open = read.place < s.next[read.thread] && s.next[read.thread] <= read.op->until;
      if (is_open && same_slot(read.op->use, write.use)) throw Fault("overwrites what an MMA reads");
    }
  }

  /// Returns whether the thread could move.
  bool step(State& s, int t) const {
    const ThreadOp& op = threads_[t].ops[s.next[t]];
    const int partner = threads_[t].partner;
    switch (op.kind) {
      case Kind::Await: {
        const Int lap =
            op.use.sequence / rings_[op.use.channel].depth + (op.side == sim::Side::Empty ? 1 : 0);
        if (barrier(s, op.use, op.side).parity == lap % 2) return false;
        break;
      }
      case Kind::Arrive:
        require_alive(s, op.use.cta);
        count(s, op, 1, op.bytes);
        break;
      case Kind::Send:
      case Kind::Copy: check_write(s, op); [[fallthrough]];
      case Kind::ArriveLater: s.in_flight.set(bits_[t][s.next[t]]); break;
      case Kind::Read: check_read(s, op); break;
      case Kind::Fence: check_fence(s, t); break;
      case Kind::AwaitCopies:
        if (is_copying(s, t, s.next[t])) return false;
        break;
      case Kind::Converge:
        if (partner < 0) break;
        if (has_ended(s, partner) || threads_[partner].ops[s.next[partner]].kind != Kind::Converge)
          return false;
        ++s.next[partner];
        break;
      case Kind::Invalid: throw Fault("uses a slot before it has one");
    }
    ++s.next[t];
    return true;
  }

  std::vector<Thread> threads_;
  std::vector<sim::RingShape> rings_;
  std::vector<int> first_barriers_;
  int per_cta_ = 0;
  std::vector<Event> async_;
  std::vector<Event> reads_;
  /// By thread and place.
  std::vector<std::vector<int>> bits_;
  State start_{};
  std::vector<State> stack_;
  KeySet seen_;
};

}  // namespace

Exploration explore(const Pipeline& pipeline, const Values& values) {
  return Explorer(pipeline, values).run();
}

}  // namespace wsmodel::test
