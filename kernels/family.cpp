#include "kernels/family.h"

#include "base/text.h"
#include "kernels/attention/attention.h"
#include "kernels/gemm/gemm.h"
#include "wsmodel/error.h"

namespace wsmodel {

namespace {

const Family& gemm_family() {
  static const Pipeline pipeline = gemm::lower();
  static const Family family = {pipeline,
                                DemandModel(pipeline),
                                gemm::flop,
                                gemm::draft,
                                gemm::workload,
                                gemm::better_layout,
                                gemm::promise_no_more,
                                gemm::generalize,
                                gemm::signature,
                                gemm::arguments};
  return family;
}

const Family& attention_family() {
  static const Pipeline pipeline = attention::lower();
  static const Family family = {.pipeline = pipeline,
                                .demand = DemandModel(pipeline),
                                .flop = attention::flop,
                                .draft = attention::draft,
                                .workload = attention::workload,
                                .generalize = attention::generalize,
                                .signature = attention::signature,
                                .arguments = attention::arguments};
  return family;
}

/// Each is lowered when it is first asked for.
constexpr std::array<std::pair<const char*, const Family& (*)()>, 2> builtins = {
    {{"gemm", gemm_family}, {"attention", attention_family}}};

}  // namespace

std::vector<const Family*> families() {
  std::vector<const Family*> all;
  all.reserve(builtins.size());
  for (const auto& builtin : builtins) all.push_back(&builtin.second());
  return all;
}

std::vector<std::string> builtin_family_names() {
  std::vector<std::string> names;
  names.reserve(builtins.size());
  for (const auto& builtin : builtins) names.emplace_back(builtin.first);
  return names;
}

const Family& find_family(std::string_view name) {
  for (const auto& [own_name, family] : builtins) {
    if (own_name == name) return family();
  }
  throw InputError("kernel", "expected " + one_of(builtin_family_names()) + ", not " + quote(name));
}

}  // namespace wsmodel
