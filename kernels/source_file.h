#pragma once

#include <functional>
#include <string>

#include "codegen/signature/signature.h"
#include "model/pipeline/pipeline.h"

namespace wsmodel {

/// Cutting a file down takes a tenth of a second, which a kernel that is found in the cache does not need.
struct SourceDraft {
  /// All that the file's code is made from.
  std::string identity;
  /// It refers to the pipeline and the values that the draft was made from.
  std::function<std::string()> finish;
};

/// Puts a generated .cu file together, and cuts it down to what its config uses.
class SourceFile {
 public:
  SourceFile(std::string family, const Pipeline& pipeline, const Values& values)
      : family_(std::move(family)), pipeline_(pipeline), values_(values) {}

  struct Parts {
    /// What the kernel computes, as a comment that follows its name.
    std::string summary;
    /// Code that every target compiles, ahead of `Params` and after it.
    std::string types;
    std::string common;
    std::string device_functions;
    /// As `print_kernel` takes it.
    std::string early_call;
    /// Host code that its signature calls.
    std::string host{};
    /// Whether the device functions branch on the config's constants in ways that are worth folding.
    bool is_folded = true;
  };
  [[nodiscard]] SourceDraft draft(const std::string& name, const Signature& signature,
                                  const Parts& parts) const;

  /// The types of its parameters, from the family's `device/params.h`.
  [[nodiscard]] std::string parameter_types() const;
  [[nodiscard]] std::string device_file(const std::string& name) const;
  [[nodiscard]] Int at(const std::string& name) const { return pipeline_.value_of(name, values_); }
  [[nodiscard]] bool has(const std::string& name) const { return at(name) != 0; }
  [[nodiscard]] std::string label(const std::string& name) const;

 private:
  [[nodiscard]] std::string finish(const std::string& name, const std::string& whole, const Parts& parts,
                                   const std::string& arguments) const;
  [[nodiscard]] std::string command() const;

  std::string family_;
  const Pipeline& pipeline_;
  const Values& values_;
};

}  // namespace wsmodel
