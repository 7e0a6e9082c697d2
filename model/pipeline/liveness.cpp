#include "model/pipeline/liveness.h"

#include <algorithm>
#include <map>
#include <set>

namespace wsmodel {
namespace {

/// A register tile, or one of an array of them.
using Element = std::pair<TileId, std::optional<Int>>;
/// The conditions on the config under which a step stands, by their numbers.
using Guard = std::set<int>;

struct Touch {
  Guard guard;
  bool reads = false;
  bool writes = false;
};

class Liveness {
 public:
  Liveness(const Pipeline& pipeline, const Role& role) : pipeline_(pipeline) {
    for_each_step(role.body, [&](const Step& step) {
      for (const auto* refs : {&step.tiles.reads, &step.tiles.writes}) {
        for (const TileRef& ref : *refs) {
          if (!ref.index || !ref.index->is_constant()) whole_.insert(ref.tile);
        }
      }
    });
    walk(role.body, {});
  }

  [[nodiscard]] Expr peak_bytes() const {
    std::set<std::pair<std::set<Element>, Guard>> points;
    for (const auto& [time, guard] : writes_) points.emplace(live_after(time, guard), guard);
    Expr peak = 0;
    for (const auto& point : points) {
      const auto& [live, guard] = point;
      const auto covers = [&](const auto& other) {
        return &other != &point && std::ranges::includes(other.first, point.first) &&
               std::ranges::includes(point.second, other.second);
      };
      if (std::ranges::any_of(points, covers)) continue;
      Expr bytes = 0;
      for (const Element& element : live) bytes = bytes + bytes_of(element, guard);
      bytes = select(holds(guard), bytes, 0);
      peak = peak.is(0) ? bytes : max(peak, bytes);
    }
    return peak;
  }

 private:
  /// A loop's body is walked twice, so that what one trip leaves for the next is live in between.
  void walk(const Steps& steps, const Guard& guard) {
    for (const Step& step : steps) {
      note(step, guard);
      step.visit([&]<class Kind>(const Kind& kind) {
        if constexpr (std::is_same_v<Kind, If>) {
          this->walk(kind.body, within(guard, kind.condition));
        } else if constexpr (std::is_same_v<Kind, Repeat>) {
          for (const Int trip : {0, 1}) this->walk(kind.body, within(guard, trip < kind.count));
        } else if constexpr (requires { kind.body; }) {
          for (int trip = 0; trip < 2; ++trip) this->walk(kind.body, guard);
        }
      });
    }
  }

  /// A condition that changes while the kernel runs counts as true.
  Guard within(Guard guard, const Expr& condition) {
    if (condition.is(1) || (condition.symbols() & pipeline_.runtime_symbols()).any()) return guard;
    const auto [entry, is_new] = numbers_.try_emplace(condition.text(), std::ssize(conditions_));
    if (is_new) conditions_.push_back(condition), negations_.push_back((!condition).text());
    guard.insert(entry->second);
    return guard;
  }

  void note(const Step& step, const Guard& guard) {
    ++time_;
    const auto touch = [&](const TileRef& ref) -> Touch& {
      const Element element = {ref.tile,
                               whole_.contains(ref.tile) ? std::nullopt : std::optional(ref.index->value())};
      return touches_[element].try_emplace(time_, Touch{guard}).first->second;
    };
    if (const auto* wait = std::get_if<Wait>(&step); wait != nullptr && wait->unit == Unit::Tensor) {
      for (const auto& [ref, own] : std::exchange(operands_, {})) {
        Touch& held = touch(ref);
        held.reads = true;
        held.guard.insert(own.begin(), own.end());
      }
    }
    for (const TileRef& ref : step.tiles.reads) {
      touch(ref).reads = true;
      if (is_mma(step)) operands_.emplace_back(ref, guard);
    }
    for (const TileRef& ref : step.tiles.writes) touch(ref).writes = true;
    if (!step.tiles.writes.empty()) writes_.emplace_back(time_, guard);
  }

  [[nodiscard]] bool exclude(const Guard& a, const Guard& b) const {
    const auto denies = [&](const Guard& own, const Guard& other) {
      return std::ranges::any_of(own, [&](int condition) {
        const auto negation = numbers_.find(negations_[condition]);
        return negation != numbers_.end() && other.contains(negation->second);
      });
    };
    return denies(a, b) || denies(b, a);
  }

  /// Just after a step, whose results may take the place of its inputs. An MMA may add to a tile, and a step
  /// may write a part of it, so no write ends what is still unread.
  [[nodiscard]] std::set<Element> live_after(int time, const Guard& guard) const {
    std::set<Element> live;
    for (const auto& [element, touches] : touches_) {
      const auto runs = [&](const auto& entry) { return !exclude(entry.second.guard, guard); };
      const auto later = touches.upper_bound(time);
      const auto next = std::find_if(later, touches.end(), runs);
      const auto last = std::find_if(std::make_reverse_iterator(later), touches.rend(), runs);
      if (next != touches.end() && last != touches.rend() && (next->second.reads || last->second.writes))
        live.insert(element);
    }
    return live;
  }

  [[nodiscard]] Expr holds(const Guard& guard) const {
    Expr all = 1;
    for (const int condition : guard) all = all && conditions_[condition];
    return all;
  }

  /// In a config under which `guard` holds. It has none of a tile that it never writes.
  [[nodiscard]] Expr bytes_of(const Element& element, const Guard& guard) const {
    std::set<Guard> ways;
    for (const auto& [time, touch] : touches_.at(element)) {
      Guard further;
      std::ranges::set_difference(touch.guard, guard, std::inserter(further, further.end()));
      if (touch.writes && !exclude(touch.guard, guard)) ways.insert(further);
    }
    Expr is_written = Int{ways.contains({})};
    for (const Guard& way : ways) is_written = is_written.is(1) ? is_written : is_written || holds(way);
    const RegisterTile& tile = pipeline_.register_tiles[element.first];
    return select(is_written, element.second ? tile.bytes : tile.count * tile.bytes, 0);
  }

  const Pipeline& pipeline_;
  /// The arrays that count as one, as some step takes all of them or an index that varies.
  std::set<TileId> whole_;
  std::vector<Expr> conditions_;
  std::vector<std::string> negations_;
  std::map<std::string, int> numbers_;
  int time_ = 0;
  std::map<Element, std::map<int, Touch>> touches_;
  std::vector<std::pair<int, Guard>> writes_;
  /// What MMAs have read since the last wait for them.
  std::vector<std::pair<TileRef, Guard>> operands_;
};

}  // namespace

Expr peak_registers(const Pipeline& pipeline, const Role& role) {
  constexpr Int register_bytes = 4;
  return ceil_div(Liveness(pipeline, role).peak_bytes(),
                  register_bytes * role.warps * builtin::symbol(builtin::WarpSize));
}

}  // namespace wsmodel
