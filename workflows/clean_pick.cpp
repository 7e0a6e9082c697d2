#include "workflows/clean_pick.h"

#include "sim/protocol/protocol.h"

namespace wsmodel {

void require_sound(const Family& family, const Values& values) {
  sim::require_sound(family.pipeline, values);
  if (!family.is_program()) return;
  for (const Int trips : {0, 1, 2}) sim::require_sound(family.with_trips(trips), values);
}

Ranked pick_clean(const Request& request, Query query, const Options& options,
                  const std::function<void(const Values&, Spills)>& compile) {
  constexpr std::size_t tries = 4;
  query.top = tries;
  const std::vector<Ranked> candidates = request.rank(query, Legality::Generatable).candidates;
  std::string first_fault;
  for (const Ranked& candidate : candidates) {
    try {
      compile(candidate.values, Spills::Refused);
      return candidate;
    } catch (const CheckFailed& failure) {
      if (first_fault.empty()) first_fault = failure.what();
    }
  }
  if (!request.family().is_program()) throw CheckFailed(first_fault);
  compile(candidates.front().values, Spills::Unchecked);
  warn(options, request.family().pipeline.file + ": " + first_fault);
  return candidates.front();
}

Ranked pick_to_generate(const Request& request, const Options& options) {
  const Family& family = request.family();
  check_generatable(family);
  try {
    if (family.is_program()) {
      return pick_clean(request, {parse_engine(options.engine)}, options,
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
