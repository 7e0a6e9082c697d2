// libFuzzer's target. WSMODEL_FUZZ_READER names the reader, which must accept the input or refuse it with an
// `InputError`. What has a writer must also read back the same. scripts/sanitize runs it.

#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <limits>
#include <random>
#include <regex>

#include "api/json_request.h"
#include "base/text.h"
#include "formats/pipeline_file/pipeline_file.h"
#include "formats/program_file.h"
#include "formats/shapes_file.h"
#include "formats/sweep_results.h"
#include "kernels/program/program.h"
#include "model/expr/formula.h"
#include "workflows/llm/model_config.h"
#include "workflows/request.h"
#include "workflows/sweep/plan.h"
#include "wsmodel/packing.h"

namespace wsmodel {
namespace {

const Machine& builtin_h100() {
  static const Machine machine = load_machine("h100");
  return machine;
}

/// For the readers that take a path.
std::string saved(const std::string& text) {
  std::string path = "input-" + std::to_string(getpid());
  std::ofstream(path, std::ios::binary) << text;
  return path;
}

/// Here even a refusal is a fault, so it leaves as an exception that nothing catches.
void check_reads_back(const std::string& written,
                      const std::function<std::string(const std::string&)>& read_and_write) {
  std::string again;
  try {
    again = read_and_write(written);
  } catch (const Error& error) {
    again = error.what();
  }
  if (again != written) throw std::logic_error(written + "\nread back as\n" + again);
}

void fuzz_number(const std::string& text) {
  constexpr Int most = std::numeric_limits<Int>::max();
  const auto whole = static_cast<double>(parse_integer("n", text, -most, most));
  if (parse_real("n", text, -1e300, 1e300) != whole) throw std::logic_error("another value as a real number");
}

void fuzz_formula(const std::string& text) {
  const auto rewrite = [](const std::string& formula) {
    return formula_of(parse_formula(formula, find_family("gemm").pipeline));
  };
  // Written out, it may pass the reader's limits on length, brackets or digits.
  static const std::regex long_number("[0-9]{16}");
  const std::string written = rewrite(text);
  if (written.size() > 1000 || std::count(written.begin(), written.end(), '(') > 50) return;
  if (!std::regex_search(written, long_number)) check_reads_back(written, rewrite);
}

void fuzz_machine(const std::string& text) {
  const Machine machine = parse_machine(text, "machine.yaml");
  check_reads_back(machine_yaml(machine),
                   [](const std::string& yaml) { return machine_yaml(parse_machine(yaml, "machine.yaml")); });
}

void fuzz_pipeline(const std::string& text) { pipeline_file::read(YamlNode::parse(text, "p.yaml"), "p"); }

/// Through verification, the passes and the lowering, as far as a pipeline that the engines can take.
void fuzz_program(const std::string& text) {
  program::family_of(program_file::read(YamlNode::parse(text, "p.yaml"), "p"));
}

void fuzz_problem(const std::string& text) {
  const Request bound(read_problem(saved(text)), {}, builtin_h100());
}

void fuzz_request(const std::string& text) {
  const JsonRequest request(text.c_str(), {});
  const Request bound(request.problem(), request.pins(), builtin_h100());
}

void fuzz_sweep(const std::string& text) {
  const SweepPlan plan = parse_sweep(text, "sweep.yaml", builtin_h100());
  if (plan.points > 0) (void)PointFinder(plan).at(plan.points - 1);
}

void fuzz_shapes(const std::string& text) {
  const std::string path = saved(text);
  read_shape_rows(kernel_of_shapes(path), path, {}, {});
}

void fuzz_measurements(const std::string& text) { read_measurements(saved(text), builtin_h100().limits); }

void fuzz_model(const std::string& text) { read_model_config(saved(text), {}); }

void fuzz_packed(const std::string& text) {
  const std::vector<std::uint8_t> blob(text.begin(), text.end());
  const PackedFormat format = packed_format(blob);
  dequantize(blob);
  // Only the header was checked, so packing may refuse a code or a scale. It also clears the padding.
  const UnpackedWeights parts = unpack_weights(blob);
  const auto matrix = [&](const std::vector<float>& numbers) {
    return host_matrix(numbers.data(), format.n, std::ssize(numbers) / format.n);
  };
  const std::vector<std::uint8_t> again =
      pack_weights(matrix(parts.values), matrix(parts.scales),
                   format.zero_points ? std::optional(matrix(parts.zeros)) : std::nullopt,
                   {format.dtype, format.group_size, format.scale_dtype});
  if (packed_format(again) != format || unpack_weights(again).values != parts.values)
    throw std::logic_error("packed weights read back as others");
}

/// Changed bytes seldom get past a reader's checks. So this gives a word's place to another of the text,
/// which starts alike and follows the same character.
std::string with_another_word(std::string text, std::minstd_rand& random) {
  const auto is_letter = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  const auto is_digit = [&](std::size_t at) {
    return std::isdigit(static_cast<unsigned char>(text[at])) != 0;
  };
  std::vector<std::pair<std::size_t, std::size_t>> words;
  for (std::size_t at = 1; at < text.size(); ++at) {
    if (!is_letter(text[at])) continue;
    if (words.empty() || !is_letter(text[at - 1])) words.emplace_back(at, 0);
    ++words.back().second;
  }
  if (words.empty()) return text;
  const std::pair old = words[random() % words.size()];
  std::erase_if(words, [&](const auto& word) {
    return text[word.first - 1] != text[old.first - 1] || is_digit(word.first) != is_digit(old.first);
  });
  const auto [start, length] = words[random() % words.size()];
  return text.replace(old.first, old.second, text.substr(start, length));
}

const std::map<std::string, void (*)(const std::string&)> readers = {
    {"number", fuzz_number},   {"formula", fuzz_formula},
    {"machine", fuzz_machine}, {"pipeline", fuzz_pipeline},
    {"problem", fuzz_problem}, {"request", fuzz_request},
    {"sweep", fuzz_sweep},     {"measurements", fuzz_measurements},
    {"shapes", fuzz_shapes},   {"model", fuzz_model},
    {"packed", fuzz_packed},   {"program", fuzz_program}};

}  // namespace
}  // namespace wsmodel

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names.
extern "C" std::size_t LLVMFuzzerMutate(char* data, std::size_t size, std::size_t most);

extern "C" std::size_t LLVMFuzzerCustomMutator(char* data, std::size_t size, std::size_t most,
                                               unsigned seed) {
  std::minstd_rand random(seed);
  if (random() % 3 == 0) return LLVMFuzzerMutate(data, size, most);
  return wsmodel::with_another_word({data, size}, random).copy(data, most);
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  static const char* const name = std::getenv("WSMODEL_FUZZ_READER");
  try {
    wsmodel::readers.at(name == nullptr ? "pipeline" : name)({data, size});
  } catch (const wsmodel::InputError&) {
    return 0;
  }
  return 0;
}
// NOLINTEND(readability-identifier-naming)
