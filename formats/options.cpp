#include "formats/options.h"

#include "base/text.h"
#include "model/machine/conditions.h"
#include "solver/engines.h"

namespace wsmodel {

Machine machine_for(const Options& options) {
  parse_engine(options.engine);
  const Conditions conditions = {parse_l2(options.l2), parse_regime(options.regime)};
  parse_integer("repetitions", std::to_string(options.repetitions), 0, 1000);
  const Machine machine = load_machine(options.machine.empty() ? "h100" : options.machine);
  for (const std::string& rate : machine.retired)
    warn(options, options.machine + ": " + rate +
                      " has no effect, as it is no longer a rate; CHANGELOG.md names its successors");
  return under(conditions, machine);
}

void warn(const Options& options, const std::string& message) {
  if (options.on_warning) options.on_warning(message);
}

void report_progress(const Options& options, const std::string& task, std::size_t done, std::size_t total) {
  if (options.on_progress) options.on_progress(task, done, total);
}

}  // namespace wsmodel
