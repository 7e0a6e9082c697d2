#include "workflows/query.h"

#include "base/files.h"
#include "base/spelling.h"
#include "formats/options.h"

namespace wsmodel {
namespace {

Method parse_method(const std::string& name) {
  return parse_label("method", name, {"smt", "enumerate"}) == 0 ? Method::Smt : Method::Enumerate;
}

}  // namespace

Query query_for(const SolveOptions& search, const Options& options, std::string& smt2) {
  if (search.top < 1 || search.top > 1000) throw InputError("top", "expected a whole number from 1 to 1000");
  if (!(search.timeout_s > 0 && search.timeout_s <= 1e6))
    throw InputError("timeout_s", "expected a positive number of seconds");
  Query query = {parse_engine(options.engine), parse_method(search.method), search.top, search.timeout_s,
                 [&options](std::size_t done, std::size_t total) {
                   report_progress(options, "re-ranking", done, total);
                 }};
  if (search.smt2_path.empty()) return query;
  if (query.method != Method::Smt) throw InputError("emit_smt2", "only the method smt has a query to write");
  check_writable(search.smt2_path);
  query.smt2 = &smt2;
  return query;
}

}  // namespace wsmodel
