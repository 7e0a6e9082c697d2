#include "cli/arguments.h"
#include "cli/json.h"
#include "cli/report.h"

namespace wsmodel::cli {

void run_predict(const Arguments& arguments) {
  const Problem problem = arguments.problem();
  const Prediction prediction = predict(problem, arguments.pins(problem), arguments.options);
  if (arguments.json) return print_json(prediction);
  print_prediction(prediction);
}

}  // namespace wsmodel::cli
