#pragma once

#include "formats/pipeline_file/draft.h"

namespace wsmodel::pipeline_file {

/// Where in a role a step stands.
struct Scope {
  int role = 0;
  /// The run-time symbols that have a value here.
  SymbolSet running{};
  /// Of those, the ones that are constant once the short loops are unrolled.
  SymbolSet unrolled = SymbolSet().set(builtin::Instance);
  /// In a loop: how far the innermost one has come.
  Expr progress = 0;
  bool in_main_loop = false;
  /// Whether the config has the step at all.
  Expr guard = 1;
  /// In a divergent branch: the lanes of each warp that take it.
  std::optional<Expr> lanes{};
  /// Whether it runs only if the CTA is, or is not, the last to arrive.
  bool hangs_on_arrival = false;
  int depth = 0;
};

/// One step's keys. A step that is given a single value takes it for its first key.
class StepFields {
 public:
  StepFields(const YamlNode& step, const std::vector<std::string>& keys, const Scope& own_scope,
             Draft& own_draft);

  [[nodiscard]] std::optional<YamlNode> find(const std::string& key) const;
  [[nodiscard]] YamlNode at(const std::string& key) const;
  [[nodiscard]] bool flag(const std::string& key, bool fallback = false) const;
  [[nodiscard]] std::string text(const std::string& key, const std::string& fallback = "") const;

  /// Known before the kernel runs.
  [[nodiscard]] Expr size(const std::string& key, const Expr& fallback, Int least,
                          Int most = largest_count) const;
  /// May change while it runs.
  [[nodiscard]] Expr running(const std::string& key, const Expr& fallback) const;
  /// The same, and never negative.
  [[nodiscard]] Expr amount(const std::string& key, const Expr& fallback = 0) const;

  [[nodiscard]] ChannelId channel(const YamlNode& name, Channel::Use use = Channel::Use::Ring) const;
  /// The staging ring of this name, if there is one.
  [[nodiscard]] std::optional<StagingId> staging(const YamlNode& name) const;
  [[nodiscard]] TensorId tensor() const;

  void require(const Expr& holds, const std::string& what, std::vector<Expr> figures = {}) const;
  void limit_generator(const Expr& holds, const std::string& what) const;
  /// For a step that a warp's lanes take together.
  void refuse_divergence() const;

  [[nodiscard]] const Role& role() const { return draft.pipeline.roles[scope.role]; }

  const YamlNode& node;
  const Scope& scope;
  Draft& draft;

 private:
  std::string first_key_;
};

/// A step that is no loop and no branch.
struct StepKind {
  std::string name;
  std::vector<std::string> keys;
  Steps (*read)(const StepFields&);
};

std::vector<StepKind> signal_steps();
std::vector<StepKind> transfer_steps();
std::vector<StepKind> work_steps();

/// Whether an entry of `reads` or `writes` is a register tile, and no channel or staging.
bool names_tile(const StepFields& f, const YamlNode& name);
/// The tiles that its keys name. With none, a step that has one of its family's calls uses what that call
/// does.
TileUses read_tile_uses(const StepFields& f, const Step& step);

/// Gives each `read` and `write` the defaults that it left out: those of the accumulators' layout, or if it
/// `is_plain`, those of whole rows.
void settle_accesses(Steps& steps, bool is_plain, const Role& role, const Pipeline& pipeline);

/// What a role does before its own steps, for the barriers that it takes part in.
Steps barrier_prologue(const Draft& draft, int role);

/// Stands for the bytes of a put that gives none, until its neighbours are known.
const Expr& bytes_of_its_loads();

}  // namespace wsmodel::pipeline_file
