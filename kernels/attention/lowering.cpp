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
    const double side = std::min(queries, keys);
    const double beside_triangle = side * (at("causal_align") != 0 ? queries - side : keys - side);
    pairs += at("causal") != 0 ? side * (side + 1) / 2 + beside_triangle : queries * keys;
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
