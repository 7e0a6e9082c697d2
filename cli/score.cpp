#include "cli/arguments.h"
#include "cli/json.h"
#include "cli/report.h"

namespace wsmodel::cli {

void run_score(const Arguments& arguments) {
  const std::vector<Accuracy> scores = score(arguments.subject, arguments.options);
  if (arguments.json) return print_json(scores);
  print_accuracy(scores);
}

}  // namespace wsmodel::cli
