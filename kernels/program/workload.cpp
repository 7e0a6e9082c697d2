#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstring>
#include <random>

#include "compiler/program/interpreter.h"
#include "kernels/checking.h"
#include "kernels/program/program.h"
#include "model/expr/table.h"

namespace wsmodel::program {
namespace {

using compiler::Type;
using HostBytes = std::vector<std::byte>;

constexpr std::size_t guard_bytes = 256;

/// Of the largest of a tensor's values and its root mean square. A program may round several times on the
/// way.
double tolerance_of(Type type) {
  return type == Type::Fp64              ? 0x1p-30
         : compiler::bytes_of(type) == 1 ? 0x1p-2
         : type == Type::Bf16            ? 0x1p-6
                                         : 0x1p-7;
}

class ProgramWorkload final : public Workload {
 public:
  ProgramWorkload(const compiler::CompiledProgram& compiled, const Values& values)
      : compiled_(compiled),
        program_(compiled.program()),
        tensors_(program_.arguments.size()),
        actuals_(tensors_.size()) {
    compiler::for_each_operation(program_.body, [&](const compiler::Operation& operation) {
      using enum compiler::Operation::Kind;
      if (operation.kind == Load) tensors_[operation.numbers[0]].is_read = true;
      if (operation.kind == Atomic) tensors_[operation.numbers[0]].is_read = adds_ = true;
      if (writes_memory(operation)) tensors_[operation.numbers[0]].is_written = true;
    });
    for (std::size_t index = 0; index < tensors_.size(); ++index) add_argument(index, values);
    interpret(values);
    copies_.resize(1);
    for (const OwnTensor& tensor : tensors_) copies_[0].push_back(uploaded(tensor));
  }

  Job bind(const DeviceFunction& kernel, const Values& values) override {
    std::vector<std::vector<Int>> structs;
    std::vector<std::pair<const void*, void**>> each;
    void* no_workspace = nullptr;
    each.reserve(copies_.size());
    for (const std::vector<DeviceBuffer>& buffers : copies_)
      each.emplace_back(structs.emplace_back(arguments_for(buffers, values)).data(), &no_workspace);
    return jobs_.bind_each(compiled_.pipeline(), values, CompiledSignature(compiled_.signature(values)),
                           kernel, each);
  }

  Job bind_foreign(ForeignLaunch /*launch*/) override {
    throw InputError("a program is compared with no kernel that was built elsewhere");
  }
  std::vector<Baseline> baselines() override { return {}; }

  void poison() override {
    Gpu::get().finish();
    for (std::size_t i = 0; i < tensors_.size(); ++i) {
      if (tensors_[i].is_written)
        Gpu::get().call("cuMemcpyHtoD_v2", copies_[0][i].data(), tensors_[i].before.data(),
                        tensors_[i].before.size());
    }
    *jobs_.calls = 0;
  }

  void rotate_over(std::size_t bytes) override {
    constexpr std::size_t most_copies = 256;
    std::size_t touched = 1;
    for (const OwnTensor& tensor : tensors_) touched += tensor.before.size();
    while (copies_.size() < std::min(bytes / touched + 1, most_copies)) {
      std::vector<DeviceBuffer>& copy = copies_.emplace_back();
      for (const OwnTensor& tensor : tensors_) copy.push_back(uploaded(tensor));
    }
  }

  Verdict check(Rounding /*rounding*/) override {
    Verdict verdict = {true, 0, ""};
    Gpu::get().finish();
    for (std::size_t i = 0; i < tensors_.size() && verdict.correct; ++i) {
      if (!tensors_[i].is_written) continue;
      HostBytes found(tensors_[i].before.size());
      Gpu::get().call("cuMemcpyDtoH_v2", found.data(), copies_[0][i].data(), found.size());
      compare(tensors_[i], program_.arguments[i], found, verdict);
    }
    return verdict;
  }

 private:
  struct OwnTensor {
    bool is_read = false, is_written = false;
    /// With their guards, and the bytes that put the first element at its alignment.
    HostBytes before, after;
    std::size_t start = 0;
    /// The elements that the interpreted programs have stored.
    std::vector<Int> stored;
  };

  static DeviceBuffer uploaded(const OwnTensor& tensor) {
    DeviceBuffer buffer(std::max<std::size_t>(16, tensor.before.size()));
    Gpu::get().call("cuMemcpyHtoD_v2", buffer.data(), tensor.before.data(), tensor.before.size());
    return buffer;
  }

  void add_argument(std::size_t index, const Values& values) {
    const compiler::Argument& argument = program_.arguments[index];
    actuals_[index].scalar = argument.value;
    if (!argument.is_pointer && !is_real(argument.type) &&
        argument.size.evaluate(values) != argument.value.whole)
      throw InputError(
          argument.name,
          "a program is measured only at the sizes that it was exported with, as its tensors have those");
    if (!argument.is_pointer) return;
    OwnTensor& tensor = tensors_[index];
    const std::size_t bytes = bytes_of(argument.type);
    tensor.start = guard_bytes + argument.multiple % 16;
    tensor.before.assign(tensor.start + argument.elements * bytes + guard_bytes, std::byte{0xFF});
    // Reals repeat after a prime number of them, which lines up with no stride.
    const Int period = is_real(argument.type) ? 1'000'003 : argument.elements;
    std::mt19937 random(index);
    std::normal_distribution<float> normal(0, 0.5F);
    for (Int i = 0; tensor.is_read && i < argument.elements; ++i) {
      std::byte* const element = &tensor.before[tensor.start + i * bytes];
      if (i >= period) {
        std::memcpy(element, element - period * bytes, bytes);
      } else {
        write_element(element, argument.type,
                      is_real(argument.type)
                          ? real_number(argument.type, normal(random))
                          : compiler::Number{argument.table ? look_up(*argument.table, i) : 0});
      }
    }
    if (tensor.is_written) tensor.after = tensor.before;
    actuals_[index] = {
        {}, (tensor.is_written ? tensor.after : tensor.before).data() + tensor.start, 0, argument.elements};
  }

  /// The first program and the last, and then random ones for a second or two. Sums need them all.
  void interpret(const Values& values) {
    compiler::GridPlace grid;
    for (const int axis : {0, 1, 2}) grid.at(axis) = program_.grid.at(axis).evaluate(values);
    compiler::Interpreter interpreter(program_, values, actuals_, grid);
    interpreter.on_store = [&](int argument, Int offset) { tensors_[argument].stored.push_back(offset); };
    const Int programs = grid[0] * grid[1] * grid[2];
    if (adds_ || programs == 0) return interpreter.run_all();
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(2);
    std::mt19937_64 random;
    std::set<Int> done;
    for (Int next = programs - 1;
         std::ssize(done) < programs && (done.size() < 2 || std::chrono::steady_clock::now() < deadline);
         next = done.size() == 1 ? 0 : static_cast<Int>(random() % programs)) {
      if (done.insert(next).second)
        interpreter.run({next % grid[0], next / grid[0] % grid[1], next / grid[0] / grid[1]});
    }
  }

  static void compare(const OwnTensor& tensor, const compiler::Argument& argument, const HostBytes& found,
                      Verdict& verdict) {
    const auto value_in = [&](const HostBytes& bytes, Int offset) {
      const compiler::Number number =
          read_element(&bytes[tensor.start + offset * bytes_of(argument.type)], argument.type);
      return converted(number, argument.type, Type::Fp64).real;
    };
    double squares = 0;
    for (const Int offset : tensor.stored) {
      if (const double value = value_in(tensor.after, offset); std::isfinite(value)) squares += value * value;
    }
    const double typical = std::sqrt(squares / std::max(1.0, static_cast<double>(tensor.stored.size())));
    for (const Int offset : tensor.stored) {
      const double expected = value_in(tensor.after, offset);
      const double actual = value_in(found, offset);
      if (expected == actual || (std::isnan(expected) && std::isnan(actual))) continue;
      const double error =
          std::abs(actual - expected) / (tolerance_of(argument.type) * std::max(std::abs(expected), typical));
      verdict.worst_error = std::max(verdict.worst_error, error);
      if (error <= 1 && is_real(argument.type)) continue;
      verdict = {false, verdict.worst_error,
                 fmt::format("element {} of {} is {}, and the interpreter has {}", offset, argument.name,
                             actual, expected)};
      return;
    }
    const auto is_intact = [](std::span<const std::byte> guard) {
      return std::ranges::count(guard, std::byte{0xFF}) == std::ssize(guard);
    };
    if (!is_intact(std::span(found).first(tensor.start)) || !is_intact(std::span(found).last(guard_bytes)))
      verdict = {false, verdict.worst_error, "bytes outside " + argument.name + " were written"};
  }

  /// In words, which align it.
  [[nodiscard]] std::vector<Int> arguments_for(const std::vector<DeviceBuffer>& buffers,
                                               const Values& values) const {
    const ArgumentStruct& layout = compiled_.arguments();
    Values fields{};
    const auto set = [&](const std::string& name, Int value) { fields.at(layout[name].value()) = value; };
    for (const int axis : {0, 1, 2})
      set(compiler::grid_names.at(axis), program_.grid.at(axis).evaluate(values));
    for (std::size_t i = 0; i < tensors_.size(); ++i) {
      const compiler::Argument& argument = program_.arguments[i];
      set(argument.name, argument.is_pointer      ? std::bit_cast<Int>(buffers[i].data() + tensors_[i].start)
                         : is_real(argument.type) ? static_cast<Int>(bits_of(argument.value, argument.type))
                                                  : argument.value.whole);
    }
    return layout.write(fields);
  }

  const compiler::CompiledProgram& compiled_;
  const compiler::Program& program_;
  /// By argument.
  std::vector<OwnTensor> tensors_;
  std::vector<compiler::Actual> actuals_;
  bool adds_ = false;
  std::vector<std::vector<DeviceBuffer>> copies_;
  Jobs jobs_;
};

}  // namespace

std::unique_ptr<Workload> workload(const compiler::CompiledProgram& compiled, const Values& values) {
  return std::make_unique<ProgramWorkload>(compiled, values);
}

}  // namespace wsmodel::program
