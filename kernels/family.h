#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/source_file.h"
#include "model/cost/demand.h"
#include "model/pipeline/pipeline.h"
#include "wsmodel/settings.h"

namespace wsmodel {

class DeviceFunction;
namespace compiler {
struct Program;
}

/// Queues one call on the GPU's stream.
using Job = std::function<void()>;

struct Baseline {
  std::string name;
  Job job;
};

/// Where a result may have been rounded to the output's type. A vendor's library also does so between its
/// kernels, before it adds C or a bias, and between the parts of a split K.
enum class Rounding : std::uint8_t { AtTheEnd, OnTheWay };

/// The output against the reference.
struct Verdict {
  bool correct = false;
  /// The largest error, as a share of its element's tolerance.
  double worst_error = 0;
  /// What is wrong, and where.
  std::string fault;
};

/// A launch function that was built elsewhere. It takes a family's arguments and a stream, and returns 0.
using ForeignLaunch = int (*)(const void* arguments, void* stream);

/// One problem on the GPU: seeded inputs, a guarded output and a reference result.
class Workload {
 public:
  virtual ~Workload() = default;

  /// A job that runs the compiled kernel of the config in `values`.
  virtual Job bind(const DeviceFunction& kernel, const Values& values) = 0;
  virtual Job bind_foreign(ForeignLaunch launch) = 0;

  /// The vendor's ways to do the same. Throws `MissingResource` without its library.
  virtual std::vector<Baseline> baselines() = 0;
  /// Fills the output and its guards with NaN, and the workspace with junk.
  virtual void poison() = 0;
  /// Compares every element, and checks the guards.
  virtual Verdict check(Rounding rounding) = 0;
  /// Makes the jobs made from now on take turns among copies of the operands and the output, which together
  /// exceed `bytes` unless the problem is tiny. The call after `poison` is on the copy that `check` reads.
  virtual void rotate_over(std::size_t bytes) = 0;
};

/// A kind of kernel. The engines and the solver see only its pipeline.
struct Family {  // NOLINT(bugprone-exception-escape): as `DemandOf`.
  Pipeline pipeline;
  DemandModel demand;

  // A pipeline from a file has these only if it names a built-in family, which is then its `base`.
  /// Useful floating-point operations.
  double (*flop)(const Pipeline& pipeline, const Values& values) = nullptr;
  std::function<SourceDraft(const Pipeline&, const Values&, const std::string& name)> draft{};
  std::function<std::unique_ptr<Workload>(const Pipeline&, const Values&)> workload{};
  /// Settings that lay the same problem out better in memory, if there are any.
  Settings (*better_layout)(const Pipeline& pipeline, const Values& values) = nullptr;
  /// Makes `values` promise no more of its arguments than a kernel that was generated for `other` relies on.
  void (*promise_no_more)(const Pipeline& pipeline, const Values& other, Values& values) = nullptr;
  /// `values` has sizes that stand for a class of problems. This makes its other settings stand for
  /// `actual`'s.
  void (*generalize)(const Pipeline& pipeline, const Values& actual, Values& values) = nullptr;
  std::function<Signature(const Pipeline&, const Values&)> signature{};
  /// The same for every config.
  std::function<const ArgumentStruct&()> arguments{};
  const Family* base = nullptr;
  /// If it is a tile program: that, a digest of its text, and its steps with loops of so many trips.
  const compiler::Program* program = nullptr;
  std::string digest{};
  std::string program_text{};
  std::function<Pipeline(Int trips)> with_trips{};
  /// What its predictions assume, each as a sentence.
  std::vector<std::string> guesses{};

  /// A self-contained .cu file, with the C function `name` and the kernel `name`_kernel.
  [[nodiscard]] std::string source(const Pipeline& steps, const Values& values,
                                   const std::string& name) const {
    return draft(steps, values, name).finish();
  }
  [[nodiscard]] bool is_from_file() const { return !pipeline.file.empty(); }
  [[nodiscard]] bool is_program() const { return program != nullptr; }
};

std::vector<const Family*> families();

std::vector<std::string> builtin_family_names();

/// Throws `InputError` for an unknown name.
const Family& find_family(std::string_view name);

}  // namespace wsmodel
