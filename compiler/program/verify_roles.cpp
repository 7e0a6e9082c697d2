#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "compiler/program/verify.h"

namespace wsmodel::compiler {
namespace {

using OperationKind = Operation::Kind;

class RolesVerifier {
 public:
  RolesVerifier(const Program& program, const Roles& roles) : program_(program), roles_(roles) {}

  void run(const Region& dma, const Region& math) {
    const int line = std::max(
        {roles_.dma.line, roles_.math.line, roles_.channels.empty() ? 1 : roles_.channels.front().line});
    if (roles_.dma.line == 0 || roles_.math.line == 0 || roles_.channels.empty())
      program_.refuse(line, "a kernel with roles has a channel, a role dma and a role math");
    check_amounts();
    check_places(dma, math);
    check_fills(dma);
    for (int id = 0; const Roles::Channel& channel : roles_.channels) {
      if (!filled_.contains(id++)) program_.refuse(channel.line, "no role fills " + channel.name);
    }
  }

 private:
  void check_amount(int line, const std::optional<Expr>& amount, const char* what, Int least, Int most,
                    Int step = 1) const {
    for (const Values& config : program_.configs) {
      const Int value = amount ? amount->evaluate(config) : least;
      if (least <= value && value <= most && value % step == 0) continue;
      program_.refuse(
          line, fmt::format("{} must be {}from {} to {}, and not {}", what,
                            step > 1 ? fmt::format("a multiple of {} ", step) : "", least, most, value));
    }
  }

  void check_amounts() const {
    check_amount(roles_.dma.line, roles_.dma.warps, "the warps of dma", 1, 4);
    if (roles_.dma.warps && !roles_.dma.warps->is_constant())
      program_.refuse(roles_.dma.line, "the warps of dma must be a number");
    check_amount(roles_.math.line, roles_.math.warps, "the warps of math", 4, 16, 4);
    for (const Roles::Role* role : {&roles_.dma, &roles_.math})
      check_amount(role->line, role->registers, "a role's registers", 24, 248, 8);
    check_amount(roles_.dma.line, roles_.cluster, "the cluster's size", 1, 2);
    for (const Roles::Channel& channel : roles_.channels) {
      check_amount(channel.line, channel.depth, "a channel's depth", 1, 64);
      if (channel.tiles.empty() || std::ranges::any_of(channel.tiles, &Shape::empty, &Value::shape))
        program_.refuse(channel.line, "a channel holds matrices or vectors");
    }
  }

  void check_places(const Region& dma, const Region& math) const {
    const auto fills = [](const Operation& each) {
      return OperationKind::Acquire <= each.kind && each.kind <= OperationKind::Put;
    };
    const auto computes = [&](const Operation& each) {
      return !fills(each) && (steers(each) || writes_memory(each) || each.kind == OperationKind::Dot ||
                              each.kind == OperationKind::Barrier || each.kind == OperationKind::Print);
    };
    bool has_dot = false;
    for (const Region* region : {&program_.body, &dma, &math}) {
      for_each_operation(*region, [&](const Operation& each) {
        if (fills(each) && region != &dma)
          program_.refuse(each.line, "only the role dma acquires, fills and puts a slot");
        if (computes(each) && region != &math)
          program_.refuse(each.line,
                          "only the role math gets and releases slots, multiplies, waits, stores and prints");
        if (each.kind == OperationKind::Unpack)
          program_.refuse(each.line, "a kernel with roles takes no packed weights");
        has_dot |= each.kind == OperationKind::Dot;
      });
    }
    if (!has_dot) program_.refuse(roles_.math.line, "the role math needs a dot");
  }

  /// A slot is acquired, filled whole and put within one block.
  void check_fills(const Region& region) {
    std::map<int, std::pair<int, std::set<int>>> open;
    for (const Operation& each : region.operations) {
      for (const Region& inner : each.regions) check_fills(inner);
      if (!steers(each)) continue;
      const int id = each.numbers[each.kind == OperationKind::Fill ? 1 : 0];
      const Roles::Channel& channel = roles_.channels[id];
      if (each.kind == OperationKind::Acquire) {
        if (!acquired_.insert(id).second)
          program_.refuse(each.line, channel.name + " is acquired again before its slot is put");
        open[id].first = each.line;
      } else if (!open.contains(id)) {
        program_.refuse(each.line,
                        channel.name + " has no slot that this block has acquired and not yet put");
      } else if (each.kind == OperationKind::Fill) {
        if (!open[id].second.insert(each.numbers[2]).second)
          program_.refuse(each.line, "this tile of the slot is loaded already");
      } else {
        if (open[id].second.size() < channel.tiles.size())
          program_.refuse(each.line, channel.name + " is put before each of its tiles is loaded");
        open.erase(id), acquired_.erase(id), filled_.insert(id);
      }
    }
    for (const auto& [id, slot] : open)
      program_.refuse(slot.first, "this block does not put the slot of " + roles_.channels[id].name);
  }

  const Program& program_;
  const Roles& roles_;
  std::set<int> acquired_, filled_;
};

}  // namespace

void verify_roles(const Program& program, const Region& dma, const Region& math) {
  if (program.roles) return RolesVerifier(program, *program.roles).run(dma, math);
  for_each_operation(program.body, [&](const Operation& each) {
    if (steers(each)) program.refuse(each.line, "only a kernel with roles has asynchronous dots and waits");
  });
}

}  // namespace wsmodel::compiler
