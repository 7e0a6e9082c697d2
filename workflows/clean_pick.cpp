#include "workflows/clean_pick.h"

#include <regex>
#include <thread>

#include "base/parallel.h"
#include "sim/protocol/protocol.h"

namespace wsmodel {

namespace {

/// What a spill of a few registers is taken to cost at most, as a factor.
constexpr double cost_of_small_spill = 1.1;

bool spills_little(const std::string& fault) {
  constexpr int most_bytes = 128;
  std::smatch match;
  return std::regex_search(fault, match, std::regex(R"((\d+) bytes spill stores)")) &&
         std::stoi(match[1]) <= most_bytes;
}

/// Side by side, as many as there are cores. The compiler remembers them.
void compile_ahead(const Family& family, std::span<const Ranked> candidates, const std::string& name) {
  parallel_for(std::min<std::size_t>(candidates.size(), std::thread::hardware_concurrency()),
               [&](std::size_t i) {
                 compile_cuda(family.source(family.pipeline, candidates[i].values, name), Spills::Unchecked);
               });
}

}  // namespace

void require_sound(const Family& family, const Values& values) {
  sim::require_sound(family.pipeline, values);
  if (!family.is_program()) return;
  for (const Int trips : {0, 1, 2}) sim::require_sound(family.with_trips(trips), values);
}

Ranked pick_clean(const Request& request, Query query, const Options& options, const std::string& name,
                  const std::function<void(const Values&, Spills)>& compile) {
  // A program's registers are harder to foresee.
  query.top = brief_contenders + (request.family().is_program() ? 1 : 0);
  std::vector<Ranked> candidates = request.rank(query, Legality::Generatable).candidates;
  std::string first_fault;
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    try {
      compile(candidates[i].values, Spills::Refused);
      return candidates[i];
    } catch (const CheckFailed& failure) {
      if (i > 0) continue;
      first_fault = failure.what();
      if (request.family().is_program() && spills_little(first_fault)) {
        const double most_us = cost_of_small_spill * candidates[0].estimate.time_us;
        std::erase_if(candidates, [&](const Ranked& each) { return each.estimate.time_us > most_us; });
      }
      compile_ahead(request.family(), std::span(candidates).subspan(1), name);
    }
  }
  if (!request.family().is_program() && request.space(Legality::Generatable).open().empty())
    throw CheckFailed(first_fault);
  compile(candidates.front().values, Spills::Unchecked);
  const Pipeline& pipeline = request.family().pipeline;
  warn(options, (pipeline.file.empty() ? pipeline.name : pipeline.file) + ": " + first_fault);
  return candidates.front();
}

Ranked pick_to_generate(const Request& request, const Options& options) {
  const Family& family = request.family();
  check_generatable(family);
  try {
    if (family.is_program()) {
      return pick_clean(request, {parse_engine(options.engine)}, options, "trial",
                        [&](const Values& values, Spills spills) {
                          compile_cuda(family.source(family.pipeline, values, "trial"), spills);
                        });
    }
  } catch (const MissingResource& lack) {
    warn(options, std::string("the kernel was not compiled, and may spill: ") + lack.what());
  }
  return request.pick(options, Legality::Generatable);
}

}  // namespace wsmodel
