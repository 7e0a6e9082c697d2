#pragma once

#include <memory>

#include "codegen/signature/signature.h"
#include "compiler/program/program.h"

// The tile compiler. It splits a program into a DMA and a MATH role, and gives a pipeline like any other.

namespace wsmodel::compiler {

struct Economies;
struct Kernel;
struct Terms;

/// Threads may share it.
class CompiledProgram {
 public:
  /// With `trips`, each of the pipeline's loops makes so many, and its branches go both ways. Its settings
  /// and knobs are the same. Throws `InputError`.
  explicit CompiledProgram(const Program& program, std::optional<Int> trips = {});
  ~CompiledProgram();
  CompiledProgram(const CompiledProgram&) = delete;
  CompiledProgram& operator=(const CompiledProgram&) = delete;

  [[nodiscard]] const Program& program() const { return program_; }
  [[nodiscard]] const Pipeline& pipeline() const { return pipeline_; }
  [[nodiscard]] const ArgumentStruct& arguments() const { return arguments_; }
  /// The loops and branches that the model cannot follow, each as a sentence.
  [[nodiscard]] std::vector<std::string> guesses() const;
  [[nodiscard]] Signature signature(const Values& values) const;
  /// What the pipeline's steps call.
  [[nodiscard]] std::string device_code(const Values& values) const;
  /// The roles of a config as the body of a kernel in the language.
  [[nodiscard]] std::string partition(const Values& values);
  /// The kernel as text after each pass.
  [[nodiscard]] std::string dump_passes() const;

 private:
  void lower(const Economies& economies, std::optional<Int> trips);

  Program program_;
  std::unique_ptr<Kernel> kernel_;
  Pipeline pipeline_;
  std::unique_ptr<Terms> terms_;
  ArgumentStruct arguments_;
};

/// Whether a program's argument or knob must take another name, as C++ or the compiler has this one.
bool is_taken(const std::string& name, bool is_knob);

}  // namespace wsmodel::compiler
