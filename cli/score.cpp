#include "cli/arguments.h"
#include "cli/report.h"

namespace wsmodel::cli {

void run_score(const Arguments& arguments) {
  const Score result = score_files(arguments.files, arguments.output, arguments.options);
  if (arguments.json) return print_json(result, arguments.output);
  print_accuracy(result.accuracy);
  if (result.picks) print_picks(*result.picks);
  if (!arguments.output.empty()) print_line("wrote", arguments.output);
}

}  // namespace wsmodel::cli
