#include <fmt/format.h>

#include <mutex>

#include "base/digest.h"
#include "base/parallel.h"
#include "codegen/runtime/kernel_cache.h"
#include "codegen/runtime/launcher.h"
#include "formats/families.h"
#include "model/cost/floor.h"
#include "model/engines/analytic.h"
#include "model/machine/conditions.h"
#include "workflows/clean_pick.h"
#include "workflows/launch/cache.h"
#include "workflows/launch/records.h"
#include "workflows/launch/size_classes.h"
#include "workflows/launch/tune.h"

namespace wsmodel {
namespace {

const std::string function_name = "wsmodel_cached";

struct KnownMachine {
  Machine machine;
  /// Of its values.
  std::string digest;
};

std::string machine_of_device(int device, const Options& options) {
  try {
    const std::string gpu = name_of_device(device);
    if (const std::optional<std::string> name = builtin_machine_for(gpu)) return *name;
    warn(options, fmt::format("no built-in machine describes the {}, so kernels are picked for an H100; "
                              "`wsmodel calibrate` makes one that does",
                              gpu));
  } catch (const MissingResource&) {
    return "h100";  // Kernels may be compiled ahead, on a computer without a GPU.
  }
  return "h100";
}

/// Reading a machine takes longer than all else that a new size needs, so each is read once in a process.
const KnownMachine& known_machine(int device, Options options) {
  static std::mutex mutex;
  static std::map<std::tuple<int, std::string, std::string, std::string>, KnownMachine> known;
  const std::lock_guard lock(mutex);
  const auto key = std::tuple{device, options.machine, options.l2, options.regime};
  if (const auto found = known.find(key); found != known.end()) return found->second;
  if (options.machine.empty()) options.machine = machine_of_device(device, options);
  const Machine machine = machine_for(options);
  return known[key] = {machine, digest(machine_yaml(machine))};
}

CachedCubin compiled(const Request& request, const Values& values, const std::string& machine,
                     const Options& options, Spills spills = Spills::Refused) {
  const Family& family = request.family();
  const Prediction p =
      request.describe(values, Engine::Analytic, estimate(Engine::Analytic, request.subject(), values));
  const SourceDraft draft = family.draft(family.pipeline, values, function_name);
  const KernelRecipe recipe = {draft.identity, draft.finish, problem_flags(p) + " " + config_flags(p),
                               compiler_identity(), machine};
  CachedCubin result = KernelCache(kernels_folder()).get(recipe, [&](const std::string& source) {
    Compilation compilation;
    parallel_for(2, [&](std::size_t i) {
      if (i == 0) return require_sound(family, values);
      compilation = compile_cuda_fully(source, spills);
    });
    return compilation;
  });
  if (!result.trouble.empty()) warn(options, "the kernel is not cached: " + result.trouble);
  return result;
}

std::pair<Values, CachedCubin> solved(const Request& request, const std::string& key,
                                      const std::string& machine, const Options& options) {
  if (const std::optional<Values> saved = saved_pick(request, key)) {
    try {
      return {*saved, compiled(request, *saved, machine, options)};
    } catch (const CheckFailed& failure) {
      warn(options, std::string("solving again, as ") + failure.what());
    }
  }
  CachedCubin cubin;
  const Ranked pick =
      pick_clean(request, {.engine = parse_engine(options.engine), .refines = false, .is_urgent = true},
                 options, function_name, [&](const Values& values, Spills spills) {
                   cubin = compiled(request, values, machine, options, spills);
                 });
  save_pick(request, key, pick.values);
  return {pick.values, cubin};
}

/// An early launch scatters lone CTAs as the hardware scatters clusters. That costs only where DRAM is busy
/// too, as neighbours then no longer meet on their misses.
bool gains_from_overlap(const Subject& subject, const Values& values) {
  const Machine& machine = subject.machine;
  Demand demand = subject.demand.evaluate(values);
  const Floor floor = physical_floor(subject.pipeline, subject.demand, values, demand, machine);
  if (2 * floor.operand_bytes / floor.dram_bytes_per_us < floor.flop / floor.peak_flop_per_us) return true;
  const double in_order_us = analytic(demand, machine).time_us;
  demand.as_clusters = 1;
  return analytic(demand, machine).time_us < in_order_us + machine.rates.launch_us;
}

}  // namespace

struct Kernel::Compiled {
  Compiled(const Family& its_family, const Values& its_values, CachedCubin its_cubin, int its_device)
      : family(its_family), values(its_values), cached(std::move(its_cubin)), device(its_device) {}

  const Family& family;
  Values values;
  CachedCubin cached;
  int device;
  std::once_flag is_loaded{};
  std::unique_ptr<Launcher> launcher{};

  const Launcher& loaded() {
    std::call_once(is_loaded, [&] {
      launcher =
          std::make_unique<Launcher>(family.pipeline, values, family.signature(family.pipeline, values),
                                     Binary{cached.cubin, function_name + "_kernel"}, device);
    });
    return *launcher;
  }
};

/// Classes of problems often have one kernel, which is then loaded once.
std::shared_ptr<Kernel::Compiled> Kernel::shared(std::shared_ptr<Compiled> made) {
  static std::mutex mutex;
  static std::map<std::pair<std::string, int>, std::shared_ptr<Compiled>> by_entry;
  const std::lock_guard lock(mutex);
  return by_entry.try_emplace({made->cached.key, made->device}, made).first->second;
}

Kernel::Kernel(const Problem& problem, const Config& pins, const LaunchOptions& how, const Options& options) {
  const Family& family = launchable_family(problem.kernel);
  const KnownMachine& known = known_machine(how.device, options);
  const Request exact = class_of({family, problem.settings, pins, known.machine}, {});
  const Request rounded = class_of(exact, how.varying);
  const auto adopt = [&](const Values& values, const CachedCubin& cached) {
    compiled_ = shared(std::make_shared<Compiled>(family, values, cached, how.device));
    config_ = settings_of(family.pipeline, SymbolKind::Knob, values);
    was_compiled_ = cached.was_compiled;
    overlaps_well_ = !family.is_program() && gains_from_overlap(rounded.subject(), values);
  };

  std::vector<Request> tunable;
  if (std::error_code unreadable; pins.empty() && std::filesystem::exists(tuning_folder(), unreadable))
    tunable = std::vector{exact, rounded, class_of(exact, how.varying, Classes::Wide)};
  serves_class_ = tunable.empty();
  for (const Request& request : tunable) {
    const std::optional<Values> winner = tuned_winner(request, options);
    if (!winner) continue;
    try {
      adopt(*winner, compiled(request, *winner, known.digest, options));
      is_tuned_ = true;
      return;
    } catch (const CheckFailed& failure) {
      warn(options, std::string("passed over a tuning record, as ") + failure.what());
    }
  }

  static std::mutex mutex;
  static std::map<std::tuple<std::string, std::string, int>,
                  std::tuple<std::shared_ptr<Compiled>, Config, bool>>
      by_class;
  const std::string key = pick_key(rounded, known.digest, parse_engine(options.engine));
  const auto place = std::tuple{cache_folder(), key, how.device};
  if (const std::lock_guard lock(mutex); by_class.contains(place)) {
    std::tie(compiled_, config_, overlaps_well_) = by_class.at(place);
    return;
  }
  std::apply(adopt, solved(rounded, key, known.digest, options));
  const std::lock_guard lock(mutex);
  by_class[place] = {compiled_, config_, overlaps_well_};
}

const std::string& Kernel::key() const { return compiled_->cached.key; }

std::size_t Kernel::workspace_bytes(const void* arguments) const {
  return compiled_->loaded().workspace_bytes(arguments);
}

void Kernel::launch(const void* arguments, void* stream) const {
  compiled_->loaded().launch(arguments, stream);
}

}  // namespace wsmodel
