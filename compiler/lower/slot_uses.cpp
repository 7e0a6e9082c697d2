#include "compiler/lower/slot_uses.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <deque>

#include "wsmodel/error.h"

namespace wsmodel::compiler {
namespace {

/// Runs one program without its tiles, the DMA role first.
class SlotFollower {
 public:
  SlotFollower(const Kernel& kernel, Controls& controls)
      : k_(kernel), roles_(kernel.program.roles.value_or(Roles{})) {
    int depth = 0;
    const auto prepare = [&](const auto& self, const Block& block) -> void {
      for (const Statement& each : block) {
        touches_.emplace(&each, Touches(each));
        if ((each.kind != Kind::For && each.kind != Kind::If) || !k_.is_steering(each)) continue;
        const Expr control = controls.in_case(each.value, builtin::symbol(builtin::ItemM), 1, [&](int loop) {
          return Expr::symbol("trip", counters_.at(loop));
        });
        controls_.emplace(&each, control), read_symbols_ |= control.symbols();
        if (each.kind == Kind::For) counters_[each.target] = max_symbols - ++depth;
        self(self, each.body), self(self, each.otherwise);
        if (each.kind == Kind::For) --depth;
      }
    };
    prepare(prepare, k_.body);
    cases_ = controls.cases();
  }

  SlotUses run() && {
    std::set<Values> configs;
    for (Values config : k_.program.configs) {
      for (std::size_t slot = 0; slot < config.size(); ++slot) config[slot] *= Int{read_symbols_[slot]};
      configs.insert(config);
    }
    for (const Values& config : configs) {
      for (Int number = 0; number < cases_; ++number) {
        values_ = config, values_[builtin::ItemM] = number;
        course_.clear();
        walk(k_.body);
        finish();
      }
    }
    for (const auto& [wait, sums] : unfinished_) {
      for (const int variable : sums) uses_.finished[wait].erase(variable);
    }
    return std::move(uses_);
  }

 private:
  using Kind = Statement::Kind;

  struct Slot {
    int line;
    Int number = 0;
    /// Its rings.
    std::set<int> read_by_lanes{};
    bool is_multiplied = false;
  };
  struct Dot {
    const Statement* statement;
    std::set<Int> slots;
  };

  [[noreturn]] void fail(const char* fault, int line, const std::string& what) const {
    std::vector<std::string> course;
    course.reserve(course_.size());
    for (const auto& [own, text] : course_) course.push_back(text);
    const bool is_usual = values_[builtin::ItemM] == 0 || course.empty();
    throw CheckFailed(fmt::format("{}:{}: {}: {}{}", k_.symbols.file, line, fault, what,
                                  is_usual ? "" : fmt::format(", if {}", fmt::join(course, " and "))));
  }
  [[nodiscard]] const std::string& name(int channel) const { return roles_.channels[channel].name; }

  void walk(const Block& block) {
    constexpr Int most_statements = 20'000'000;
    for (const Statement& s : block) {
      if (++statements_ > most_statements)
        k_.program.refuse(s.line, "the roles' loops are too long to check");
      if (const auto control = controls_.find(&s); control != controls_.end()) {
        enter(s, control->second.evaluate(values_));
      } else if (s.kind == Kind::Fetch) {
        fetch(s);
      } else if (s.kind == Kind::Get) {
        get(s);
      } else if (s.kind == Kind::Consumed) {
        release(s);
      } else if (s.kind == Kind::Wait) {
        wait(s);
      } else {
        work(s);
      }
    }
  }

  void enter(const Statement& s, Int control) {
    if (s.kind == Kind::If) {
      if (s.value->counters.empty())
        course_[s.line] =
            fmt::format("the condition in line {} {}", s.line, control != 0 ? "holds" : "fails");
      else if (control == 0)
        course_[s.line] = fmt::format("the condition in line {} fails on a trip", s.line);
      return walk(control != 0 ? s.body : s.otherwise);
    }
    course_[s.line] = fmt::format("the loop in line {} makes {} trip{}", s.line, std::max<Int>(0, control),
                                  control == 1 ? "" : "s");
    for (Int trip = 0; trip < control; ++trip) values_[counters_.at(s.target)] = trip, walk(s.body);
  }

  void fetch(const Statement& s) {
    const SharedTile& tile = k_.tiles[s.target];
    const int channel = tile.channel.value_or(0);
    if (s.target == k_.rings[k_.rings_of_channel(channel).front()].tiles.front())
      filled_[channel].push_back(s.line);
  }

  void get(const Statement& s) {
    if (filled_[s.target].empty())
      fail("deadlock", s.line, "math gets more slots of " + name(s.target) + " than dma puts");
    if (const std::deque<Slot>& held = held_[s.target];
        !held.empty() && !held.back().is_multiplied && held.back().read_by_lanes.empty())
      fail("lost slot", s.line,
           fmt::format(
               "math can read only the latest slot of {}, and has neither read nor released that of line {}",
               name(s.target), held.back().line));
    filled_[s.target].pop_front();
    held_[s.target].push_back({s.line, ++slots_});
    uses_.most_held[s.target] = std::max(uses_.most_held[s.target], std::ssize(held_[s.target]));
  }

  void release(const Statement& s) {
    if (held_[s.target].empty())
      fail("race", s.line, "math releases a slot of " + name(s.target) + " and holds none");
    const Slot& slot = held_[s.target].front();
    for (const Dot& dot : dots_) {
      if (dot.slots.contains(slot.number))
        fail("race", s.line,
             fmt::format("math releases a slot of {} that the dot in line {} may still read", name(s.target),
                         dot.statement->line));
    }
    for (const int ring : k_.rings_of_channel(s.target)) {
      if (!slot.is_multiplied || slot.read_by_lanes.contains(ring)) uses_.unmet.emplace(&s, ring);
    }
    held_[s.target].pop_front();
    released_in_[s.target] = s.line;
  }

  void wait(const Statement& s) {
    for (; std::ssize(dots_) > s.target; dots_.pop_front())
      uses_.finished[&s].insert(dots_.front().statement->target);
    for (const Dot& dot : dots_) unfinished_[&s].insert(dot.statement->target);
  }

  void work(const Statement& s) {
    const Touches& touches = touches_.at(&s);
    for (const Dot& dot : dots_) {
      const Statement& earlier = *dot.statement;
      const bool only_adds = s.kind == Kind::Dot && !s.clears && s.target == earlier.target;
      if (only_adds || !touches.conflicts_with(touches_.at(&earlier))) continue;
      const bool needs_sums =
          touches.reads.contains(earlier.target) || touches.writes.contains(earlier.target);
      fail("race", s.line,
           fmt::format("math {} of the dot in line {} before a wait for it",
                       needs_sums ? "uses the sums" : "writes the registers that hold an operand",
                       earlier.line));
    }
    Dot own = {&s, {}};
    for (const int id : touches.tiles) {
      const SharedTile& tile = k_.tiles[id];
      if (!tile.channel) continue;
      if (held_[*tile.channel].empty())
        fail("race", s.line,
             fmt::format("math reads a slot of {} that it has released in line {}", name(*tile.channel),
                         released_in_[*tile.channel]));
      Slot& slot = held_[*tile.channel].back();
      own.slots.insert(slot.number);
      if (s.kind == Kind::Dot) slot.is_multiplied = true;
      if (s.kind != Kind::Dot) slot.read_by_lanes.insert(tile.ring);
    }
    if (s.is_async) dots_.push_back(std::move(own));
  }

  /// A CTA may run another program next.
  void finish() {
    if (!dots_.empty()) fail("race", dots_.back().statement->line, "math ends without a wait for this dot");
    for (const auto& [channel, slots] : held_) {
      if (!slots.empty())
        fail("deadlock", slots.back().line, "math gets more slots of " + name(channel) + " than it releases");
    }
    for (const auto& [channel, lines] : filled_) {
      if (!lines.empty())
        fail("deadlock", lines.back(), "dma puts more slots of " + name(channel) + " than math gets");
    }
  }

  const Kernel& k_;
  Roles roles_;
  std::map<const Statement*, Expr> controls_;
  std::map<const Statement*, Touches> touches_;
  /// By loop: the slot of its counter in `values_`.
  std::map<int, int> counters_;
  SymbolSet read_symbols_;
  Int cases_ = 0, statements_ = 0, slots_ = 0;
  Values values_{};
  /// By line: what its loop or its branch has done.
  std::map<int, std::string> course_;
  /// By channel: the lines that filled the slots which wait, and the slots that MATH holds.
  std::map<int, std::deque<int>> filled_;
  std::map<int, std::deque<Slot>> held_;
  /// By channel: the line of the latest release.
  std::map<int, int> released_in_;
  std::deque<Dot> dots_;
  std::map<const Statement*, std::set<int>> unfinished_;
  SlotUses uses_;
};

}  // namespace

SlotUses follow_slots(const Kernel& kernel, Controls& controls) {
  return SlotFollower(kernel, controls).run();
}

}  // namespace wsmodel::compiler
