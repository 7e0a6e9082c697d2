// What is no fault of a protocol, and still deserves its author's attention.

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "sim/program.h"
#include "sim/protocol/protocol.h"

namespace wsmodel::sim {
namespace {

/// Whether some way from the instruction `from` reaches a step on the channel with no proxy fence before it.
template <class Kind>
bool reaches_unfenced(const Program& program, int from, ChannelId channel) {
  std::set<int> seen;
  for (std::vector<int> ahead = {from}; !ahead.empty();) {
    const int place = ahead.back();
    ahead.pop_back();
    if (place == std::ssize(program) || !seen.insert(place).second) continue;
    const Instruction& instruction = program[place];
    if (const auto* step = std::get_if<Kind>(&instruction); step != nullptr && step->channel == channel)
      return true;
    if (const auto* fence = std::get_if<Fence>(&instruction); fence != nullptr && !fence->releases) continue;
    instruction.visit([&](const auto& step) {
      if constexpr (requires { step.exit; }) ahead.push_back(step.exit);
      if constexpr (requires { step.target; }) ahead.push_back(step.target);
    });
    if (!std::holds_alternative<Jump>(instruction)) ahead.push_back(place + 1);
  }
  return false;
}

bool is_loaded_unfenced(const std::deque<RoleProgram>& roles, ChannelId channel) {
  return std::any_of(roles.begin(), roles.end(), [&](const RoleProgram& role) {
    for (int place = 0; place < std::ssize(role.program); ++place) {
      const auto* acquire = std::get_if<Acquire>(&role.program[place]);
      if (acquire != nullptr && acquire->channel == channel &&
          reaches_unfenced<Load>(role.program, place, channel))
        return true;
    }
    return false;
  });
}

}  // namespace

std::vector<std::string> protocol_notes(const Pipeline& pipeline, const Values& values) {
  const std::deque<RoleProgram> roles = flatten_roles(pipeline, values);
  std::vector<std::string> notes;
  std::set<std::pair<int, ChannelId>> seen;
  for (const auto& [role, copy, program] : roles) {
    for (int place = 0; place < std::ssize(program); ++place) {
      const auto* work = std::get_if<Work>(&program[place]);
      if (work == nullptr || work->unit == Unit::Tensor) continue;
      const int line = program[place].line;
      for (const ChannelId channel : work->reads) {
        if (!seen.emplace(line, channel).second || !reaches_unfenced<Consumed>(program, place, channel) ||
            !is_loaded_unfenced(roles, channel))
          continue;
        notes.push_back(fmt::format(
            "the threads of {}{} read {}, and their reads want a fence before TMA refills the slot; put one "
            "before consumed",
            pipeline.roles[role].name, pipeline.place(line), pipeline.channels[channel].name));
      }
    }
  }
  return notes;
}

}  // namespace wsmodel::sim
