#include <algorithm>

#include "kernels/attention/attention.h"
#include "kernels/attention/terms.h"
#include "model/pipeline/liveness.h"
#include "model/pipeline/resources.h"

namespace wsmodel::attention {

Pipeline lower() {
  Pipeline pipeline("attention");
  const Terms terms(pipeline);
  pipeline.roles = {dma_role(terms), transpose_role(terms), math_role(terms)};
  pipeline.rules = rules(terms, peak_registers(pipeline, pipeline.roles.back()));
  add_resource_rules(pipeline);
  for (Rule& rule : advice(terms, pipeline.schedule)) pipeline.rules.push_back(std::move(rule));
  return pipeline;
}

/// Two products for each pair of a query and a key that it sees.
double flop(const Pipeline& pipeline, const Values& values) {
  const auto at = [&](const char* name) { return pipeline.value_of(name, values); };
  const bool is_ragged = at("min_seq") < at("seq") || at("min_seq_kv") < at("seq_kv");
  const Int sampled = std::min<Int>(at("batch"), is_ragged ? 1024 : 1);
  double pairs = 0;
  for (Int sequence = 0; sequence < sampled; ++sequence) {
    const auto queries = static_cast<double>(length_of(sequence, at("min_seq"), at("seq")).value());
    const auto keys = static_cast<double>(length_of(sequence, at("min_seq_kv"), at("seq_kv")).value());
    const double lag = at("causal_align") != 0 ? 0 : keys - queries;
    // If the first query sees `extra` + 1 keys, and each later one another.
    const auto under_diagonal = [&](double extra) {
      const auto up_to = [&](double seen) {
        const double growing = std::clamp(seen, 0.0, keys);
        return growing * (growing + 1) / 2 + std::max(0.0, seen - keys) * keys;
      };
      return up_to(extra + queries) - up_to(extra);
    };
    const auto reach = static_cast<double>(at("window"));
    pairs += at("causal") == 0 ? queries * keys
                               : under_diagonal(lag) - (reach > 0 ? under_diagonal(lag - reach) : 0);
  }
  return 4 * pairs / static_cast<double>(sampled) * static_cast<double>(at("batch")) *
         static_cast<double>(at("heads") * at("head_dim"));
}

/// The shortest lengths keep their share of the longest, to a quarter.
void generalize(const Pipeline& pipeline, const Values& actual, Values& values) {
  for (const std::string most : {"seq", "seq_kv"}) {
    const Int longest = pipeline.value_of(most, actual);
    const Int rounded = pipeline.value_of(most, values);
    const Int quarters = (4 * pipeline.value_of("min_" + most, actual) + longest / 2) / longest;
    values[*pipeline.find("min_" + most)] = rounded * quarters / 4;
  }
}

}  // namespace wsmodel::attention
