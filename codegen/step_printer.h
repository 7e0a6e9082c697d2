#pragma once

#include <set>
#include <string>

#include "codegen/source_writer.h"
#include "model/pipeline/pipeline.h"

namespace wsmodel {

/// What a role's steps touch, and so what it must declare.
struct Uses {
  std::set<ChannelId> channels;
  std::set<ChannelId> released;
  /// Those that one instance fills ahead of the slots that it reads. It has a second view of each, to fill.
  std::set<ChannelId> filled_ahead;
  /// Those on which each copying lane arrives a second time, to publish its plain stores.
  std::set<ChannelId> signalled_twice;
  std::set<StagingId> stagings;
  std::set<std::string> maps;
  /// Whether a role of single warps needs every lane, and not just one.
  bool all_lanes = false;
  bool stamps = false;
};

/// Prints the steps that a role runs under one config. `surveyed` is what an earlier call returned.
Uses print_steps(const Pipeline& pipeline, const Role& role, const Values& values, const Uses& surveyed,
                 SourceWriter& out);

std::string filling_view(const Channel& channel);

/// The expression as C++, less the choices that the config settles.
std::string print_expr(const Pipeline& pipeline, const Expr& expr, const Values& values);

}  // namespace wsmodel
