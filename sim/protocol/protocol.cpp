// Covers a grid's lists of items, in either of two ways that share the waves which have been run.

#include "sim/protocol/protocol.h"

#include <set>

#include "sim/protocol/state_graph.h"
#include "sim/protocol/wave_kinds.h"

namespace wsmodel::sim {
namespace {

using Place = StateGraph::Place;

class Coverage {
 public:
  Coverage(const Outline& outline, const ItemLists& lists, WaveKinds& kinds, Lastness lastness,
           Effort& effort)
      : outline_(outline),
        lists_(lists),
        kinds_(kinds),
        effort_(effort),
        graph_(outline, lastness, effort),
        clusters_(lists.scheduler().split_plan.clusters),
        is_persistent_(outline.pipeline.schedule.persistent.evaluate(outline.values) != 0) {}

  /// Follows the items that each cluster really gets, so a fault is the kernel's.
  void follow_real_lists() {
    for (const WorkItem& item : kinds_.examples()) {
      if (const std::optional<int> turn = turn_of(item)) follow(*turn % clusters_, *turn / clusters_);
    }
    for (int cluster = 0; cluster < clusters_; ++cluster) {
      for (int index = 0; index < (is_persistent_ ? 1 : lists_.count(cluster)); ++index)
        follow(cluster, index);
    }
  }

  /// Lets any kind of wave follow any other, which takes no longer for more items. A fault may then be in an
  /// order that no cluster has.
  void try_every_order() {
    std::set<int> counts;
    for (int cluster = 0; cluster < clusters_; ++cluster)
      counts.insert(is_persistent_ ? lists_.count(cluster) : 1);
    for (const int count : counts) try_every_order(count);
  }

 private:
  using States = std::set<int>;

  void pass_end(Place& place, Int index, Int count) {
    graph_.advance(place, kinds_.kind_of_ends(count), [&] { return kinds_.turns_of({}, index, count); });
  }

  /// The cluster's list, or where CTAs are not persistent, that of the launch at its place `launch`.
  void follow(int cluster, int launch) {
    if (is_persistent_ && !followed_.insert(cluster).second) return;
    const int first = is_persistent_ ? 0 : launch;
    const int count = is_persistent_ ? lists_.count(cluster) : 1;
    Place place = {StateGraph::outside, std::vector<Int>(outline_.ring_count()),
                   (cluster + first * clusters_) * outline_.cluster_size()};
    pass_end(place, 0, count);
    for (int index = 0; index < count; ++index) {
      const WorkItem item = lists_.item(cluster, {}, first + index);
      effort_.spend(lists_.are_unequal() ? 200 : 20);
      graph_.advance(place, kinds_.kind_of(item, index, count),
                     [&] { return kinds_.turns_of(item, index, count); });
    }
    pass_end(place, count, count);
  }

  /// Where a tile is dealt, if the plain tile order says so. A rare kind of wave would come late otherwise.
  [[nodiscard]] std::optional<int> turn_of(const WorkItem& item) const {
    const TileScheduler& scheduler = lists_.scheduler();
    const TileOrder& order = scheduler.order;
    const int row = item.m / outline_.cluster.m;
    const int column = item.n / outline_.cluster.n;
    const int down = order.transposed != 0 ? column : row;
    const int along = order.transposed != 0 ? row : column;
    const int band = down / order.band_height.value;
    const Int height = (band < order.full_bands ? order.band_height : order.last_band_height).value;
    const Int tile = Int{item.batch} * order.batch_size.value + Int{band} * order.band_size.value +
                     (band % 2 == 0 ? along : order.length - 1 - along) * height +
                     down % order.band_height.value;
    const Int turn =
        lists_.reduction() == InWorkspace ? tile * scheduler.split_plan.owners + item.part : tile;
    return turn < scheduler.split_plan.dealt() ? std::optional(static_cast<int>(turn)) : std::nullopt;
  }

  /// Adds the states that a family of waves leads to.
  void add_successors(int state, const WaveFamily& family, Int index, Int count, States& next) {
    const auto run = [&](Int steps) {
      Place place = {state};
      WorkItem item = family.item;
      item.steps = static_cast<int>(steps);
      const std::optional<Cycle> cycle = graph_.advance(place, kinds_.kind_of(family.course, item.steps),
                                                        [&] { return kinds_.turns_of(item, index, count); });
      next.insert(place.state);
      return cycle;
    };
    Int end = family.most_steps;
    if (const std::optional<Cycle> cycle = run(family.most_steps))
      end = std::min(end, std::max<Int>(cycle->steps, family.least_steps) + cycle->period);
    for (Int steps = family.least_steps; steps < end; ++steps) run(steps);
  }

  void try_every_order(Int count) {
    struct Mark {
      Int index;
      States states;
    };
    Place start;
    pass_end(start, 0, count);
    States states = {start.state};
    RepeatFinder<Mark> finder(1);
    for (Int index = 0; index < count; ++index) {
      finder.visit(
          [&] {
            return Mark{index, states};
          },
          [&](const Mark& mark) {
            if (states != mark.states) return false;
            const Int strides = kinds_.strides_ahead(index, index - mark.index, count);
            index += strides * (index - mark.index);
            return strides > 0;
          });
      effort_.spend(200);
      States next;
      for (const WaveFamily& family : kinds_.families_at(index, count)) {
        for (const int state : states) add_successors(state, family, index, count, next);
      }
      states = std::move(next);
    }
    for (const int state : states) {
      Place place = {state};
      pass_end(place, count, count);
    }
  }

  const Outline& outline_;
  const ItemLists& lists_;
  WaveKinds& kinds_;
  Effort& effort_;
  StateGraph graph_;
  int clusters_;
  bool is_persistent_;
  std::set<int> followed_;
};

constexpr std::array every_lastness = {Lastness::Never, Lastness::AtFirstLook, Lastness::OnArriving};

/// Runs every wave of lists that the pipeline makes up itself.
void check_custom_lists(const Outline& outline, Lastness lastness, Effort& effort) {
  const std::vector<std::vector<WorkItem>> lists = outline.pipeline.schedule.custom(outline.values);
  for (int first = 0; first < std::ssize(lists); first += outline.cluster_size()) {
    const auto own = std::span(lists).subspan(first, outline.cluster_size());
    const auto wave_at = [&](Int index) {
      Wave wave = {index, {}};
      for (const std::vector<WorkItem>& list : own)
        wave.turns.push_back({index < std::ssize(list) ? list[index] : WorkItem{}, index, std::ssize(list)});
      return wave;
    };
    ClusterRun run(outline, wave_at(0), lastness);
    run.renumber(run.origins(), first);
    const auto longest = std::ranges::max_element(own, {}, &std::vector<WorkItem>::size);
    for (Int index = 0; index <= std::ssize(*longest); ++index) run.run(wave_at(index), effort);
    run.finish();
  }
}

/// Returns whether `way` came to its end within `share`, and what earlier ways have left.
template <class Way>
bool finishes(Effort& effort, Int share, const Way& way) {
  effort.add(share);
  try {
    way();
    return true;
  } catch (const Effort::Spent&) {
    return false;
  }
}

/// Returns why the kernel is not covered, if it is not.
std::optional<std::string> cover(const Pipeline& pipeline, const Values& values, Int most_effort,
                                 Effort& effort) {
  const Outline outline(pipeline, values);
  std::string reason = "its conditions tell too many steps or items apart";
  if (pipeline.schedule.custom) {
    const auto run_all = [&] {
      for (const Lastness lastness : every_lastness) check_custom_lists(outline, lastness, effort);
    };
    return finishes(effort, most_effort, run_all) ? std::nullopt : std::optional(reason);
  }
  const ItemLists lists(pipeline.schedule, values);
  WaveKinds kinds(outline, lists, effort);
  std::deque<Coverage> coverages;
  for (const Lastness lastness : std::span(every_lastness).first(kinds.minds_lastness() ? 3 : 1))
    coverages.emplace_back(outline, lists, kinds, lastness, effort);

  const auto real_lists = [&] {
    return finishes(effort, most_effort / 2, [&] {
      for (Coverage& coverage : coverages) coverage.follow_real_lists();
    });
  };
  const auto every_order = [&] {
    try {
      return finishes(effort, most_effort / 2, [&] {
        for (Coverage& coverage : coverages) coverage.try_every_order();
      });
    } catch (const CheckFailed& fault) {
      reason = std::string("it has too many items to tell whether they come in an order that has this ") +
               fault.what();
      return false;
    }
  };
  constexpr int few_items = 2000;
  const bool is_covered = lists.scheduler().split_plan.dealt() <= few_items ? real_lists() || every_order()
                                                                            : every_order() || real_lists();
  return is_covered ? std::nullopt : std::optional(reason);
}

}  // namespace

bool is_generated(const Pipeline& pipeline) { return pipeline.file.empty() || pipeline.is_compiled; }

double require_sound(const Pipeline& pipeline, const Values& values) {
  constexpr Int usual_effort = 2'000'000'000;
  // The user of a built-in kernel or of a program has not written its conditions, and so has no way round.
  const Int most_effort = is_generated(pipeline) ? 10 * usual_effort : usual_effort;
  Effort effort(0);
  if (const std::optional<std::string> reason = cover(pipeline, values, most_effort, effort)) {
    throw Uncovered("the check for deadlocks and races cannot cover " + pipeline.name +
                    " at these sizes, so try smaller ones: " + *reason);
  }
  return static_cast<double>(effort.spent()) / usual_effort;
}

bool check_protocol(const Pipeline& pipeline, const Values& values) {
  constexpr Int most_effort = 6'000'000;
  Effort effort(0);
  return !cover(pipeline, values, most_effort, effort);
}

}  // namespace wsmodel::sim
