#include "model/machine/calibration_record.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>

#include "base/yaml_node.h"

namespace wsmodel {
namespace {

constexpr std::array group_names = {"tma",     "straddling",    "irregular", "copies",
                                    "softmax", "split_softmax", "sustained", "pooled"};

RatioInterval parse_interval(const YamlNode& node) {
  node.allow_only({"low", "high", "count"});
  const RatioInterval interval = {node.at("low").real(1e-6, 1e6), node.at("high").real(1e-6, 1e6),
                                  node.at("count").integer(1, 1'000'000'000)};
  if (interval.low > interval.high) node.fail("low is more than high");
  return interval;
}

MeasuredRange parse_range(const YamlNode& node) {
  const std::vector<YamlNode> ends = node.one_or_many();
  if (ends.size() != 2) node.fail("expected [least, most]");
  const MeasuredRange range = {ends[0].real(0, 1e18), ends[1].real(0, 1e18)};
  if (range.least > range.most) node.fail("expected [least, most], in that order");
  return range;
}

FamilyCoverage parse_family(const YamlNode& node) {
  node.allow_only({"time_us", "sizes", "labels"});
  FamilyCoverage family;
  family.time_us = parse_range(node.at("time_us"));
  if (const auto sizes = node.find("sizes")) {
    for (const YamlNode& size : sizes->entries()) family.sizes[size.key()] = parse_range(size);
  }
  if (const auto settings = node.find("labels")) {
    for (const YamlNode& setting : settings->entries()) {
      for (const YamlNode& label : setting.one_or_many()) family.labels[setting.key()].insert(label.text());
    }
  }
  return family;
}

}  // namespace

Readings parse_readings(const YamlNode& section) {
  Readings readings;
  for (const YamlNode& reading : section.entries()) readings[reading.key()] = reading.real(-1e12, 1e12);
  return readings;
}

Residuals parse_residuals(const YamlNode& section) {
  section.allow_only({"sim", "ode", "analytic", "paper"});
  Residuals residuals;
  for (const YamlNode& engine : section.entries()) {
    engine.allow_only({group_names.begin(), group_names.end()});
    for (std::size_t group = 0; group < group_names.size(); ++group) {
      if (const auto node = engine.find(group_names[group]))
        residuals[engine.key()][static_cast<ResidualGroup>(group)] = parse_interval(*node);
    }
  }
  return residuals;
}

Coverage parse_coverage(const YamlNode& section) {
  Coverage coverage;
  for (const YamlNode& family : section.entries()) coverage[family.key()] = parse_family(family);
  return coverage;
}

std::string readings_yaml(const Readings& readings) {
  if (readings.empty()) return {};
  std::string text = "microbenchmarks:  # as measured; the fit starts from these\n";
  for (const auto& [name, value] : readings) text += fmt::format("  {}: {:.5g}\n", name, value);
  return text;
}

std::string residuals_yaml(const Residuals& residuals) {
  if (residuals.empty()) return {};
  std::string text =
      "residuals:  # 5% and 95% quantiles of measured over predicted time, on rows kept out of the fit\n";
  for (const auto& [engine, groups] : residuals) {
    text += fmt::format("  {}:\n", engine);
    for (const auto& [group, interval] : groups) {
      text += fmt::format("    {}: {{low: {:.5g}, high: {:.5g}, count: {}}}\n",
                          group_names.at(static_cast<std::size_t>(group)), interval.low, interval.high,
                          interval.count);
    }
  }
  return text;
}

std::string coverage_yaml(const Coverage& coverage) {
  if (coverage.empty()) return {};
  std::string text = "calibrated_over:\n";
  for (const auto& [name, family] : coverage) {
    text += fmt::format("  {}:\n    time_us: [{}, {}]\n", name, family.time_us.least, family.time_us.most);
    if (!family.sizes.empty()) text += "    sizes:\n";
    for (const auto& [size, range] : family.sizes)
      text += fmt::format("      {}: [{}, {}]\n", size, range.least, range.most);
    if (!family.labels.empty()) text += "    labels:\n";
    // Other YAML readers would take a bare yes or no for a boolean.
    for (const auto& [setting, labels] : family.labels)
      text += fmt::format("      {}: ['{}']\n", setting, fmt::join(labels, "', '"));
  }
  return text;
}

}  // namespace wsmodel
