// The protocol check against an exhaustive search, on the built-in pipelines with one channel operation
// dropped, doubled or moved.

#include <fmt/format.h>

#include <boost/mp11/algorithm.hpp>
#include <random>
#include <set>

#include "base/parallel.h"
#include "sim/program.h"
#include "sim/protocol/protocol.h"
#include "tests/sim/explorer.h"
#include "tests/support.h"

namespace wsmodel::test {
namespace {

struct Instance {
  const char* name;
  Int m, n, k;
  Config pins;
};

/// Each has one cluster, which takes several tiles and laps its ring.
const std::vector<Instance> instances = {
    {"one_warpgroup", 192, 64, 192, {}},
    {"no_mma_in_flight", 128, 64, 192, {{"mma_depth", 0}}},
    {"two_mmas_in_flight", 128, 64, 256, {{"mma_depth", 2}, {"stages", 3}}},
    {"cooperative", 256, 64, 192, {{"tile", "128x64x64"}, {"math_warpgroups", 2}, {"dma_warps", 2}}},
    {"pingpong", 320, 64, 128, {{"schedule", "pingpong"}, {"math_warpgroups", 2}}},
    {"staggered",
     384,
     64,
     128,
     {{"tile", "128x64x64"}, {"math_warpgroups", 2}, {"stagger", 1}, {"stages", 3}}},
    {"multicast", 256, 64, 128, {{"cluster", "2x1"}, {"sms", 2}}},
    {"cp_async", 128, 64, 192, {{"loader", "cp_async"}, {"dma_warps", 2}}},
    {"cp_async_wait", 128, 64, 192, {{"loader", "cp_async_wait"}, {"dma_warps", 2}}},
    {"tma_and_cp_async", 128, 64, 192, {{"loader", "cp_async"}, {"tma_operand", "b"}}},
    {"cluster_reduction", 128, 64, 128, {{"reduction", "cluster"}, {"split_k", 2}, {"sms", 2}}},
};

Values values_of(const Instance& instance) {
  const Config usual = {
      {"tile", "64x64x64"},   {"cluster", "1x1"},  {"swap", "no"}, {"ctas_per_sm", 1},
      {"reduction", "none"},  {"split_k", 1},      {"stages", 2},  {"dma_warps", 1},
      {"math_warpgroups", 1}, {"store", "direct"}, {"sms", 1},     {"schedule", "cooperative"}};
  return gemm_values(instance.m, instance.n, instance.k, with(usual, instance.pins));
}

/// Calls `action` on the list and the place of each step, until it returns true.
bool find_step(Steps& steps, const std::function<bool(Steps&, std::size_t)>& action) {
  for (std::size_t i = 0; i < steps.size(); ++i) {
    if (action(steps, i)) return true;
    const auto search = [&](auto& kind) {
      if constexpr (requires { kind.body; }) return find_step(kind.body, action);
      return false;
    };
    if (std::visit(search, static_cast<Step::variant&>(steps[i]))) return true;
  }
  return false;
}

/// The built-in pipeline, with a line number for each step.
Pipeline numbered() {
  Pipeline pipeline = gemm().pipeline;
  pipeline.file = "gemm";
  int line = 0;
  for (Role& role : pipeline.roles)
    find_step(role.body, [&](Steps& steps, std::size_t i) { return steps[i].line = ++line, false; });
  return pipeline;
}

struct Mutation {
  enum class Kind : std::uint8_t { Drop, Double, MoveBefore, MoveAfter };
  Kind kind;
  int role;
  int line;
  int target = 0;

  [[nodiscard]] Pipeline applied_to(Pipeline pipeline) const {
    const auto at = [&](int wanted, const std::function<void(Steps&, Steps::iterator)>& edit) {
      find_step(pipeline.roles[role].body, [&](Steps& steps, std::size_t i) {
        if (steps[i].line != wanted) return false;
        edit(steps, steps.begin() + static_cast<std::ptrdiff_t>(i));
        return true;
      });
    };
    Step own = Sync{};
    at(line, [&](Steps& steps, Steps::iterator step) {
      own = *step;
      kind == Kind::Double ? steps.insert(step, own) : steps.erase(step);
    });
    if (target != 0)
      at(target, [&](Steps& steps, Steps::iterator step) {
        steps.insert(step + (kind == Kind::MoveAfter ? 1 : 0), own);
      });
    return pipeline;
  }
};

/// Every drop and every doubling of an operation that the config runs, and `moves` seeded moves.
std::vector<Mutation> mutations_of(const Pipeline& pipeline, const Values& values, std::size_t moves) {
  std::set<std::pair<int, int>> steps;
  std::set<std::pair<int, int>> operations;
  for (const sim::RoleProgram& role : sim::flatten_roles(pipeline, values)) {
    for (const sim::Instruction& instruction : role.program) {
      if (instruction.line != 0) steps.emplace(role.role, instruction.line);
      instruction.visit([&]<class Kind>(const Kind& /*kind*/) {
        if (boost::mp11::mp_contains<std::tuple<Acquire, Put, PutLanes, Get, Consumed, Skip>, Kind>::value)
          operations.emplace(role.role, instruction.line);
      });
    }
  }
  std::vector<Mutation> all;
  std::vector<Mutation> moved;
  for (const auto& [role, line] : operations) {
    all.insert(all.end(), {{Mutation::Kind::Drop, role, line}, {Mutation::Kind::Double, role, line}});
    for (const auto& [its_role, target] : steps) {
      if (its_role == role && target != line)
        moved.insert(moved.end(), {{Mutation::Kind::MoveBefore, role, line, target},
                                   {Mutation::Kind::MoveAfter, role, line, target}});
    }
  }
  std::sample(moved.begin(), moved.end(), std::back_inserter(all), moves, std::mt19937_64(5));
  return all;
}

std::string verdict_on(const Pipeline& pipeline, const Values& values) {
  try {
    sim::require_sound(pipeline, values);
    return "";
  } catch (const CheckFailed& fault) {
    return fault.what();
  }
}

class Mutants : public testing::TestWithParam<Instance> {};

TEST_P(Mutants, AreFlaggedJustWhenAnExhaustiveSearchFindsAFault) {
  const Pipeline pipeline = numbered();
  const Values values = values_of(GetParam());
  const Exploration whole = explore(pipeline, values);
  ASSERT_EQ(whole.fault, "");
  ASSERT_EQ(verdict_on(pipeline, values), "");

  const std::vector<Mutation> mutations = mutations_of(pipeline, values, 1000);
  std::vector<std::string> faults(mutations.size());
  std::vector<std::string> verdicts(mutations.size());
  parallel_for(mutations.size(), [&](std::size_t i) {
    const Pipeline mutant = mutations[i].applied_to(pipeline);
    faults[i] = explore(mutant, values).fault;
    verdicts[i] = verdict_on(mutant, values);
  });
  for (std::size_t i = 0; i < mutations.size(); ++i) {
    const Mutation& m = mutations[i];
    EXPECT_EQ(faults[i].empty(), verdicts[i].empty())
        << fmt::format("mutation {} of line {} to {}: the search finds '{}', and the check '{}'",
                       static_cast<int>(m.kind), m.line, m.target, faults[i], verdicts[i]);
  }
  const auto sound = static_cast<std::size_t>(std::count(faults.begin(), faults.end(), ""));
  EXPECT_GT(sound, 0);
  EXPECT_LT(sound, mutations.size());
  fmt::print("{} mutants, {} with a fault and {} sound; unmutated, {} states\n", mutations.size(),
             mutations.size() - sound, sound, whole.states);
}

INSTANTIATE_TEST_SUITE_P(BuiltIn, Mutants, testing::ValuesIn(instances),
                         [](const auto& each) { return each.param.name; });

}  // namespace
}  // namespace wsmodel::test
