// Keeps `generate` from steps that it would leave out, or that the family's launch function cannot serve.

#include <fmt/format.h>

#include <map>

#include "formats/pipeline_file/draft.h"
#include "model/expr/formula.h"

namespace wsmodel::pipeline_file {
namespace {

/// A step, and whether a config has it.
struct Guarded {
  const Step* step;
  Expr guard;
};

/// With `copy`, for that instance of the role alone.
void gather(const Pipeline& pipeline, const Steps& steps, const Expr& guard, std::optional<Int> copy,
            std::vector<Guarded>& found) {
  const auto within = [&](const Expr& condition, const Steps& body) {
    Values values{};
    values[builtin::Instance] = copy.value_or(0);
    const Expr holds = copy ? condition.bind(values, SymbolSet().set(builtin::Instance)) : condition;
    gather(pipeline, body, (holds.symbols() & pipeline.runtime_symbols()).none() ? guard && holds : guard,
           copy, found);
  };
  for (const Step& step : steps) {
    found.push_back({&step, guard});
    if (const auto* items = std::get_if<ForItems>(&step)) within(1, items->body);
    if (const auto* loop = std::get_if<ForSteps>(&step)) within(1, loop->body);
    if (const auto* repeat = std::get_if<Repeat>(&step)) within(0 < repeat->count, repeat->body);
    if (const auto* branch = std::get_if<If>(&step)) within(branch->condition, branch->body);
  }
}

std::vector<Guarded> steps_of(const Pipeline& pipeline) {
  std::vector<Guarded> found;
  for (const Role& role : pipeline.roles) gather(pipeline, role.body, 0 < role.instances, {}, found);
  return found;
}

/// What a step says that it does, if it has no device code of its own.
std::optional<std::string> silent_deed(const Pipeline& pipeline, const Step& step) {
  if (const auto* access = std::get_if<Access>(&step); access != nullptr && access->call.empty())
    return (access->direction == Direction::Read ? "read of " : "write of ") +
           pipeline.tensors[access->box.tensor].name;
  const auto* work = std::get_if<Work>(&step);
  if (work == nullptr || !work->call.empty() || work->unit == Unit::Tensor) return std::nullopt;
  const bool touches_slots = !work->reads.empty() || work->writes || work->stages;
  return touches_slots ? "alu or sfu step on a slot" : "alu or sfu step";
}

/// A TMA step's box, and whether the printer spells its instruction.
std::optional<std::pair<Box, bool>> tma_box(const Step& step) {
  if (const auto* load = std::get_if<Load>(&step)) return std::pair(load->box, load->call.empty());
  if (const auto* store = std::get_if<Store>(&step)) return std::pair(store->box, store->call.empty());
  return std::nullopt;
}

class Limiter {
 public:
  explicit Limiter(Draft& draft)
      : pipeline_(draft.pipeline), original_(draft.family->pipeline), originals_(steps_of(original_)) {}

  /// Some of the family's calls also do the work of steps beside them, but of no others.
  void limit_silent_steps() {
    std::map<std::string, Expr> spare;
    for (const auto& [step, guard] : originals_) {
      if (const auto deed = silent_deed(original_, *step)) spare[*deed] = spare[*deed] + guard;
    }
    for (const auto& [step, guard] : steps_of(pipeline_)) {
      const auto deed = silent_deed(pipeline_, *step);
      if (!deed) continue;
      limit(*step, implies(guard, 0 < spare[*deed]),
            fmt::format("this {} needs a call, as none of {}'s device functions does its work", *deed,
                        original_.name));
      spare[*deed] = spare[*deed] - guard;
    }
  }

  /// The launch function makes the tensor maps, each for one box of one tensor.
  void limit_tma_steps() {
    for (const auto& [step, guard] : steps_of(pipeline_)) {
      const auto own = tma_box(*step);
      if (!own) continue;
      const auto& [box, is_spelled] = *own;
      Expr has_map = 0;
      Expr has_box = 0;
      for (const Guarded& original : originals_) {
        const auto other = original.step->index() == step->index() ? tma_box(*original.step) : std::nullopt;
        if (!other || other->first.map != box.map) continue;
        const Box& served = other->first;
        has_map = has_map || original.guard;
        if (other->second && served.tensor == box.tensor && served.layer.text() == box.layer.text())
          has_box = has_box ||
                    (original.guard && equal(served.rows, box.rows) && equal(served.columns, box.columns));
      }
      const std::string& tensor = pipeline_.tensors[box.tensor].name;
      limit(*step, implies(guard, has_map),
            fmt::format("{}'s launch function makes no tensor map {} for this step on {}", original_.name,
                        box.map, tensor));
      if (is_spelled) {
        limit(*step, implies(guard && has_map, has_box),
              fmt::format("{}'s launch function makes the tensor map {} for another box than this one of {}",
                          original_.name, box.map, tensor));
      }
    }
  }

  /// On the device, a role reads a ring either at the place where it fills it, or at one of its own.
  void limit_lookahead(const Role& role) {
    constexpr Int most_copies = 32;
    std::map<ChannelId, std::pair<const Step*, Expr>> both;
    for (Int copy = 0; copy < most_copies; ++copy) {
      std::vector<Guarded> found;
      gather(pipeline_, role.body, copy < role.instances, copy, found);
      std::map<ChannelId, Expr> acquires;
      for (const auto& [step, guard] : found) {
        if (const auto* get = std::get_if<Get>(step); get != nullptr && get->acquired)
          acquires[get->channel] = acquires[get->channel] || guard;
      }
      for (const auto& [step, guard] : found) {
        const auto* get = std::get_if<Get>(step);
        if (get == nullptr || get->acquired) continue;
        auto& [blamed, happens] = both.try_emplace(get->channel, step, 0).first->second;
        happens = happens || (guard && acquires[get->channel]);
      }
    }
    for (const auto& [channel, entry] : both)
      limit(*entry.first, !entry.second,
            "a generated role that gets the slots that it acquired last gets no others of that channel");
  }

 private:
  void limit(const Step& step, const Expr& holds, const std::string& what) {
    if (!holds.is(1))
      pipeline_.rules.push_back(
          {fmt::format("{}:{}", pipeline_.file, step.line), Rule::Source::Generator, holds, literal(what)});
  }

  Pipeline& pipeline_;
  const Pipeline& original_;
  std::vector<Guarded> originals_;
};

}  // namespace

void limit_generated_steps(Draft& draft) {
  Limiter limiter(draft);
  limiter.limit_silent_steps();
  limiter.limit_tma_steps();
  for (const Role& role : draft.pipeline.roles) limiter.limit_lookahead(role);
}

}  // namespace wsmodel::pipeline_file
