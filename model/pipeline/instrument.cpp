#include "model/pipeline/instrument.h"

#include <algorithm>

#include "model/pipeline/loops.h"

namespace wsmodel {
namespace {

class Instrumenter {
 public:
  explicit Instrumenter(Instrumented& result) : result_(result) {}

  Steps whole(const Steps& body) {
    return Steps{stamp("prologue", {}, true)} + walk(body, {}) + Steps{stamp("exit", {}, true)};
  }

 private:
  struct Scope {
    bool in_step = false;
    bool repeated = false;
    /// Whether the loops around it are in their first trips.
    Expr is_first = 1;
  };

  Step stamp(const std::string& label, const Scope& scope, bool reads_timer = false,
             const Expr& also_if = 0) {
    std::vector<std::string>& labels = result_.labels;
    const auto index = static_cast<int>(std::find(labels.begin(), labels.end(), label) - labels.begin());
    if (index == std::ssize(labels)) labels.push_back(label);
    return TakeStamp{index, scope.in_step || scope.repeated ? also_if : Expr(1), reads_timer};
  }

  Steps walk(const Steps& steps, const Scope& scope) {
    Steps stamped;
    for (const Step& step : steps) {
      Steps own = step.visit([&](const auto& s) { return this->add(s, scope); });
      own.front().tiles = step.tiles, own.front().code = step.code;
      for (const Step& added : own) stamped.emplace_back(added).line = step.line;
    }
    return stamped;
  }

  Steps add(ForItems loop, const Scope& scope) {
    loop.body =
        Steps{stamp("find item", scope, true)} + walk(loop.body, scope) + Steps{stamp("end item", scope)};
    return {loop};
  }
  Steps add(const ForSteps& loop, const Scope& scope) {
    const LoopBounds bounds = bounds_of(loop);
    const Scope inner = {true, false, scope.is_first && equal(bounds.counter, bounds.begin)};
    return {ForSteps{walk(loop.body, inner), loop.bounds}, stamp("end main loop", scope)};
  }
  Steps add(Repeat loop, const Scope& scope) {
    loop.body = walk(loop.body, {scope.in_step, true, scope.is_first});
    return {loop};
  }
  Steps add(If branch, const Scope& scope) {
    branch.body = walk(branch.body, scope);
    return {branch};
  }
  Steps add(const Get& get, const Scope& scope) {
    const Expr first = scope.in_step ? scope.is_first : Expr(0);
    return {get, stamp("get " + name_of(get.channel), scope, false, first)};
  }
  template <class Plain>
  Steps add(const Plain& step, const Scope& scope) {
    const std::string label = label_of(step, scope);
    return label.empty() ? Steps{step} : Steps{step, stamp(label, scope)};
  }

  [[nodiscard]] std::string name_of(ChannelId channel) const {
    return result_.pipeline.channels[channel].name;
  }

  [[nodiscard]] std::string label_of(const Acquire& step, const Scope& /*scope*/) const {
    return "acquire " + name_of(step.channel);
  }
  [[nodiscard]] std::string label_of(const Copy& step, const Scope& /*scope*/) const {
    return "copy " + result_.pipeline.tensors[step.box.tensor].name;
  }
  [[nodiscard]] std::string label_of(const Load& step, const Scope& /*scope*/) const {
    return "load " + result_.pipeline.tensors[step.box.tensor].name;
  }
  static std::string label_of(const Scatter& /*step*/, const Scope& /*scope*/) { return "scatter"; }
  static std::string label_of(const Store& /*step*/, const Scope& /*scope*/) { return "stage and store"; }
  static std::string label_of(const AtomicArrive& step, const Scope& /*scope*/) {
    return step.only_if_last ? "check tally" : "tally";
  }
  static std::string label_of(const Partials& step, const Scope& /*scope*/) {
    return step.direction == Direction::Write ? "write sums" : "add sums";
  }
  static std::string label_of(const Access& step, const Scope& /*scope*/) {
    return step.call.empty() ? "" : step.direction == Direction::Write ? "write" : "read";
  }
  static std::string label_of(const Work& step, const Scope& scope) {
    return step.unit == Unit::Tensor ? "issue MMAs" : scope.in_step && !step.call.empty() ? "compute" : "";
  }
  static std::string label_of(const Wait& step, const Scope& scope) {
    if (step.unit == Unit::Tensor) return scope.in_step ? "wait for MMAs" : "wait for last MMAs";
    return step.unit == Unit::Load ? "wait for copies" : "wait for stores";
  }
  /// The rest take a few cycles, which count toward the next stamp.
  template <class Brief>
  static std::string label_of(const Brief& /*step*/, const Scope& /*scope*/) {
    return {};
  }

  Instrumented& result_;
};

}  // namespace

Instrumented instrument(const Pipeline& pipeline) {
  Instrumented result = {pipeline, {"prologue", "exit"}};
  Instrumenter instrumenter(result);
  for (Role& role : result.pipeline.roles) role.body = instrumenter.whole(role.body);
  return result;
}

}  // namespace wsmodel
