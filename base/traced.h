#pragma once

#include <cmath>
#include <compare>
#include <cstdint>
#include <vector>

namespace wsmodel {

/// A number that remembers how it was worked out, for reverse-mode differentiation. It belongs to the
/// `Derivation` that is open on its thread. Only an operation on two numbers that both vary is written down.
class Traced {
 public:
  constexpr Traced(double value = 0) : value_(value) {}  // NOLINT(google-explicit-constructor)

  friend double plain(Traced a) { return a.value_; }
  friend bool operator==(Traced a, Traced b) { return a.value_ == b.value_; }
  friend std::partial_ordering operator<=>(Traced a, Traced b) { return a.value_ <=> b.value_; }

  friend Traced operator-(Traced a) { return of(-a.value_, a, -1); }
  friend Traced operator+(Traced a, Traced b) { return of(a.value_ + b.value_, a, 1, b, 1); }
  friend Traced operator-(Traced a, Traced b) { return of(a.value_ - b.value_, a, 1, b, -1); }
  friend Traced operator*(Traced a, Traced b) { return of(a.value_ * b.value_, a, b.value_, b, a.value_); }
  friend Traced operator/(Traced a, Traced b) {
    const double quotient = a.value_ / b.value_;
    return of(quotient, a, 1 / b.value_, b, -quotient / b.value_);
  }
  Traced& operator+=(Traced b) { return *this = *this + b; }
  Traced& operator-=(Traced b) { return *this = *this - b; }
  Traced& operator*=(Traced b) { return *this = *this * b; }

  friend Traced sqrt(Traced a) {
    const double root = std::sqrt(a.value_);
    return of(root, a, 0.5 / root);
  }

 private:
  friend class Derivation;
  struct Step {
    std::uint32_t a, b;
    float by_a, by_b;
  };
  /// Step 0 stands for every constant.
  static inline thread_local std::vector<Step>* steps = nullptr;

  Traced(double value, double slope, std::uint32_t step)
      : value_(value), slope_(static_cast<float>(slope)), step_(slope == 0 ? 0 : step) {}
  static Traced of(double value, Traced a, double by_a) { return {value, by_a * a.slope_, a.step_}; }
  static Traced of(double value, Traced a, double by_a, Traced b, double by_b) {
    if (b.step_ == 0 || by_b == 0) return of(value, a, by_a);
    if (a.step_ == 0 || by_a == 0) return of(value, b, by_b);
    steps->push_back(
        {a.step_, b.step_, static_cast<float>(by_a * a.slope_), static_cast<float>(by_b * b.slope_)});
    return {value, 1, static_cast<std::uint32_t>(steps->size() - 1)};
  }

  double value_;
  /// Its derivative by the result of `step_`.
  float slope_ = 0;
  std::uint32_t step_ = 0;
};

inline double plain(double value) { return value; }

/// Records the arithmetic on `Traced` numbers while it lives.
class Derivation {
 public:
  Derivation() { Traced::steps = &steps_; }
  Derivation(const Derivation&) = delete;
  Derivation& operator=(const Derivation&) = delete;
  ~Derivation() { Traced::steps = nullptr; }

  /// All the inputs come ahead of any arithmetic.
  Traced input(double value) {
    steps_.push_back({});
    return {value, 1, static_cast<std::uint32_t>(++inputs_)};
  }

  /// By each input, in their order.
  [[nodiscard]] std::vector<double> derivatives(Traced result) const {
    std::vector<double> by_step(steps_.size());
    by_step[result.step_] = result.slope_;
    for (std::size_t i = steps_.size() - 1; i > inputs_; --i) {
      if (by_step[i] == 0) continue;
      by_step[steps_[i].a] += by_step[i] * steps_[i].by_a;
      by_step[steps_[i].b] += by_step[i] * steps_[i].by_b;
    }
    return {by_step.data() + 1, by_step.data() + 1 + inputs_};
  }

 private:
  std::vector<Traced::Step> steps_ = {{}};
  std::size_t inputs_ = 0;
};

}  // namespace wsmodel
