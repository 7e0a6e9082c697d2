#pragma once

#include "compiler/lower/statement_writer.h"

namespace wsmodel::compiler {

/// The program with its tiles. It waits for a slot or a dot just before the first use, and releases a slot
/// just after the last, unless the author has placed those.
class MathWriter : protected StatementWriter {
 public:
  explicit MathWriter(Terms& terms) : StatementWriter(terms) {}

  Role role();

 protected:
  Steps walk(const Block& block);
  [[nodiscard]] virtual Step settled(int variable) const {
    return code("settle(" + k_.variables[variable].name + ");");
  }
  virtual Steps ahead_of_loop(const Statement& s);
  virtual Step if_later_trip(const Statement& s, Steps body);
  [[nodiscard]] virtual std::optional<LateStore> late_store_of(const Statement& loop) const {
    return find_late_store(k_, loop);
  }
  [[nodiscard]] virtual std::optional<EarlyShare> early_share_of(
      std::span<const Statement* const> rest) const {
    return late_ || !in_flight_.empty() ? std::nullopt : find_early_share(k_, rest);
  }

 private:
  using Sequence = std::vector<const Statement*>;

  /// A run of statements, and the rings that it alone gets and releases.
  struct Run {
    Steps steps{};
    std::set<int> got{};
    /// Those that it has finished with, but for dots that may still read them.
    std::set<int> due{};
    std::set<int> read_by_lanes{};
  };

  static Sequence all_of(const Block& block);
  /// What follows the program's first dots. Nothing hides its loads, as the tensor cores then stand still.
  [[nodiscard]] std::span<const Statement> epilogue() const;
  [[nodiscard]] std::set<int> rings_of(const Touches& touches) const;
  [[nodiscard]] std::set<int> rings_filled_in(const Block& block) const;
  /// A ring once for each of its slots that the block fetches.
  [[nodiscard]] std::multiset<int> slots_fetched_in(const Block& block) const;
  Steps pass_over_slots();
  [[nodiscard]] Step wait_for_dots(std::size_t ended) const;
  [[nodiscard]] Step wait_for(const std::set<int>& sums, Int unfinished) const;
  void end_dots(Run& run, std::size_t ended);
  [[nodiscard]] Steps get_of(int ring) const;
  /// A signal or a wait that the author has placed.
  Steps steering(const Statement& s);
  /// Whether the author's waits are the only ones for it. The slots of a computed operand are not theirs to
  /// release.
  [[nodiscard]] bool is_left_to_author(const Statement& dot) const;
  [[nodiscard]] Steps release_of(int ring, bool was_read_by_lanes) const;
  void release(Run& run) const;
  /// How many of the dots in flight must end before it starts.
  [[nodiscard]] std::size_t dots_awaited_by(const Statement& statement) const;
  void note_lane_reads(Run& run, const Statement& statement) const;
  /// Keeps what later dots of a run take in registers from being worked out while its first one runs.
  [[nodiscard]] Steps settling(std::span<const Statement* const> from_first_dot) const;
  /// What a late store needs ahead of a statement, and of the waits for its dots.
  Steps ahead_of(const Statement& statement);
  /// `own` are the rings that it gets and releases. Dots may still be in flight at its end.
  Run run_of(const Sequence& statements, const std::set<int>& own);
  Steps finished(const Sequence& statements, const std::set<int>& own);
  /// It follows the last statement that reads a matrix. A turn gets all its slots, and so those of the
  /// vectors that come later too.
  Steps pass_baton(const Statement& statement);
  Steps steps_with_bodies(const Statement& s);
  Steps loop_steps(const Statement& s);
  Steps plain_loop(const Statement& s);
  /// The first trip's head and the last one's tail make up the trip that the loop passes over. The closed
  /// form counts that trip in their place.
  Steps overlapped_loop(const Statement& s, const Overlap& overlap);

  std::set<int> got_early_;
  /// Of the loop whose statements are being written.
  std::optional<LateStore> late_;
};

}  // namespace wsmodel::compiler
