#include "kernels/family.h"

#include "kernels/gemm/gemm.h"
#include "model/text.h"
#include "wsmodel/error.h"

namespace wsmodel {

const std::vector<const Family*>& families() {
  static const Pipeline gemm_pipeline = gemm::lower();
  static const Family gemm_family = {
      gemm_pipeline,       DemandModel(gemm_pipeline), gemm::flop,       gemm::source,  gemm::workload,
      gemm::better_layout, gemm::promise_no_more,      gemm::generalize, gemm::launcher};
  static const std::vector<const Family*> all = {&gemm_family};
  return all;
}

std::vector<std::string> builtin_family_names() {
  std::vector<std::string> names;
  for (const Family* family : families()) names.push_back(family->pipeline.name);
  return names;
}

const Family& find_family(std::string_view name) {
  for (const Family* family : families()) {
    if (family->pipeline.name == name) return *family;
  }
  throw InputError("kernel", "expected " + one_of(builtin_family_names()) + ", not " + quote(name));
}

}  // namespace wsmodel
