#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>

// What a machine file says of how far its rates can be trusted.

namespace wsmodel {

class YamlNode;

/// The 5% and 95% quantiles of measured over predicted time, among `count` measurements.
struct RatioInterval {
  double low = 1;
  double high = 1;
  std::int64_t count = 0;

  bool operator==(const RatioInterval&) const = default;
};

/// Kinds of call whose errors differ. `Pooled` holds them all, and stands in for a kind that is missing.
enum class ResidualGroup : std::uint8_t {
  Tma,
  Straddling,
  Irregular,
  Copies,
  Softmax,
  SplitSoftmax,
  Sustained,
  Pooled
};

/// By engine's name.
using Residuals = std::map<std::string, std::map<ResidualGroup, RatioInterval>>;

struct MeasuredRange {
  double least = 0;
  double most = 0;

  bool operator==(const MeasuredRange&) const = default;
};

/// What was measured of one kernel family.
struct FamilyCoverage {
  MeasuredRange time_us;
  std::map<std::string, MeasuredRange> sizes;
  /// Of each setting and knob that is no number, and of `l2` and `regime`.
  std::map<std::string, std::set<std::string>> labels;

  bool operator==(const FamilyCoverage&) const = default;
};

/// By family's name.
using Coverage = std::map<std::string, FamilyCoverage>;

/// What the microbenchmarks measured, by names that end in their units.
using Readings = std::map<std::string, double>;

Readings parse_readings(const YamlNode& section);
Residuals parse_residuals(const YamlNode& section);
Coverage parse_coverage(const YamlNode& section);

/// Each gives a whole section of a machine file, or nothing if it would be empty.
std::string readings_yaml(const Readings& readings);
std::string residuals_yaml(const Residuals& residuals);
std::string coverage_yaml(const Coverage& coverage);

}  // namespace wsmodel
