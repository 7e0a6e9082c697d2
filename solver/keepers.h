#pragma once

#include <limits>
#include <vector>

#include "solver/space.h"

// What a search keeps of the configs that it scores.

namespace wsmodel {

constexpr double unlimited_us = std::numeric_limits<double>::infinity();

struct Scored {
  Values values;
  double objective_us;
  /// By the closed form. It is the objective too, unless that is the wait.
  double time_us;
  Int smem_bytes;
  std::vector<double> resources;
  /// Otherwise it has a deadlock or a race.
  bool is_sound = true;

  /// Ties go to more resources, so that a config never beats one that dominates it.
  [[nodiscard]] bool beats(const Scored& other) const;
};

void sort_best_first(std::vector<Scored>& list);

class Keeper {
 public:
  virtual ~Keeper() = default;

  /// It keeps no config that needs this much shared memory or more, and whose objective is above this.
  [[nodiscard]] virtual double threshold_us(Int smem_bytes) const = 0;
  virtual void offer(const Scored& scored) = 0;

  std::vector<Scored> kept;
};

/// The best few, in order. No two agree in all the `telling` knobs.
class ShortList final : public Keeper {
 public:
  ShortList(std::size_t wanted, std::vector<int> telling) : wanted_(wanted), telling_(std::move(telling)) {}

  [[nodiscard]] double threshold_us(Int smem_bytes) const override;
  void offer(const Scored& scored) override;

 private:
  std::size_t wanted_;
  std::vector<int> telling_;
};

/// Each config that is faster than all that need no more shared memory, from the smallest on.
class Front final : public Keeper {
 public:
  [[nodiscard]] double threshold_us(Int smem_bytes) const override;
  void offer(const Scored& scored) override;

 private:
  [[nodiscard]] std::vector<Scored>::const_iterator first_above(Int smem_bytes) const;
};

}  // namespace wsmodel
