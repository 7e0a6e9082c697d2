#include "formats/program_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <limits>

#include "base/spelling.h"
#include "base/text.h"
#include "compiler/compiler.h"
#include "model/expr/formula.h"
#include "model/expr/table.h"

namespace wsmodel::program_file {
namespace {

using compiler::Argument;
using compiler::Type;

constexpr std::int64_t format_version = 1;
constexpr std::size_t most_arguments = 100;
constexpr std::size_t most_knobs = 16;
constexpr std::size_t most_configs = 4096;
/// A pipeline's symbols are few, and the compiler needs most of them.
constexpr std::size_t most_sizes = 24;
constexpr Int largest = std::numeric_limits<Int>::max();
constexpr Int largest_size = std::numeric_limits<int>::max();

class Reader {
 public:
  Reader(const YamlNode& root, const std::string& kernel) : root_(root), program_{Pipeline(kernel)} {}

  compiler::Program read() && {
    root_.check_format({"program"}, format_version);
    root_.allow_only(
        {"kind", "version", "name", "source", "arguments", "knobs", "configs", "grid", "may_guess", "body"});
    program_.symbols.file = root_.at("source").text();
    if (program_.symbols.file.empty()) root_.at("source").fail("is empty");
    if (const std::optional<YamlNode> may_guess = root_.find("may_guess"))
      program_.may_guess = may_guess->boolean();
    for (const YamlNode& node : list_of("arguments", most_arguments)) read_argument(node);
    read_knobs();
    read_grid();
    const YamlNode body = root_.at("body");
    body.locating_errors([&] { read_body(body.text(), spellings_, program_); });
    return std::move(program_);
  }

 private:
  [[nodiscard]] std::vector<YamlNode> list_of(const std::string& key, std::size_t most) const {
    const std::optional<YamlNode> node = root_.find(key);
    std::vector<YamlNode> all = node && !node->is_null() ? node->one_or_many() : std::vector<YamlNode>();
    if (all.size() > most) node->fail(fmt::format("a program has at most {}", most));
    return all;
  }

  /// The name with as many underscores after it as it takes to be free, as a flag too.
  std::string take_name(const YamlNode& node, bool is_knob) {
    std::string name = node.text();
    const std::string with_letter = name.starts_with('_') ? "v" + name : name;
    if (!is_name(with_letter) || name.size() > 64)
      node.fail("expected a name of up to 64 letters, digits and underscores, not " + quote(name));
    if (symbols_.contains(name) || spellings_.arguments.contains(name))
      node.fail(quote(name) + " is named twice");
    // C++ keeps the names with a double underscore, and most with a leading one.
    name = replace_all(replace_all(with_letter, "__", "_u"), "__", "_u");
    for (int count = 0; compiler::is_taken(name, is_knob) || taken_.contains(name); ++count)
      name += count == 0 && !name.ends_with('_') ? "_" : "x";
    taken_.insert(name);
    return name;
  }

  static Type read_type(const YamlNode& node) {
    const std::optional<Type> type = compiler::type_named(node.text());
    if (!type) node.fail("expected a type such as bf16, fp32 or i32, not " + quote(node.text()));
    return *type;
  }

  static Int read_multiple(const YamlNode& node, const char* key, Int least) {
    const std::optional<YamlNode> given = node.find(key);
    const Int multiple = given ? given->integer(least, 16) : least;
    if (given && !std::has_single_bit(static_cast<std::uint64_t>(multiple)))
      given->fail("expected a power of two");
    return multiple;
  }

  void read_argument(const YamlNode& node) {
    Argument argument = {take_name(node.at("name"), false)};
    argument.is_pointer = node.find("pointer").has_value();
    argument.is_pointer ? read_pointer(node, argument) : read_scalar(node, argument);
    spellings_.arguments[node.at("name").text()] = static_cast<int>(program_.arguments.size());
    program_.arguments.push_back(std::move(argument));
  }

  static void read_pointer(const YamlNode& node, Argument& argument) {
    node.allow_only({"name", "pointer", "align", "storage", "elements", "data"});
    argument.type = read_type(node.at("pointer"));
    argument.multiple = read_multiple(node, "align", bytes_of(argument.type));
    argument.storage = static_cast<int>(node.at("storage").integer(0, most_arguments));
    argument.elements = node.at("elements").integer(0, Int{1} << 40);
    const std::optional<YamlNode> data = node.find("data");
    if (!data) return;
    std::vector<Int> entries;
    for (const std::string& word : split(replace_all(data->text(), "\n", " "), ' ')) {
      if (!word.empty())
        entries.push_back(
            data->locating_errors([&] { return parse_integer("data", word, -largest, largest); }));
    }
    argument.table = keep_table(std::move(entries));
  }

  void read_scalar(const YamlNode& node, Argument& argument) {
    node.allow_only({"name", "type", "value", "multiple", "is_one", "varies"});
    const auto holds = [&](const char* key) { return node.find(key) && node.at(key).boolean(); };
    const YamlNode value = node.at("value");
    const Type type = argument.type = read_type(node.at("type"));
    if (type == Type::Fp32) {
      const std::string text = value.text();
      const bool is_finite = text != "inf" && text != "-inf" && text != "nan";
      argument.value = real_number(type, is_finite ? value.real(-1e308, 1e308) : std::stod(text));
      return;
    }
    if (type != Type::I1 && type != Type::I32 && type != Type::I64 && type != Type::U64)
      node.at("type").fail("a scalar is fp32, i1, i32, i64 or u64");
    const Int whole = argument.value.whole = whole_number(type, value.integer(-largest - 1, largest)).whole;
    argument.multiple = read_multiple(node, "multiple", 1);
    argument.is_one = holds("is_one");
    if (whole % argument.multiple != 0 || (argument.is_one && whole != 1))
      value.fail("contradicts `multiple` or `is_one`");
    argument.size = whole;
    if (!holds("varies") || argument.is_one || whole < 0 || whole > largest_size ||
        program_.symbols.slots_of(SymbolKind::Size).size() == most_sizes) {
      symbols_[node.at("name").text()] = whole;
      return;
    }
    argument.size = symbols_[node.at("name").text()] =
        program_.symbols.add(Symbol{.name = argument.name,
                                    .kind = SymbolKind::Size,
                                    .help = "an argument of the program",
                                    .fallback = whole,
                                    .is_argument = true,
                                    .least = 0,
                                    .most = largest_size});
    defaults_[argument.size.value()] = whole;
  }

  void read_knobs() {
    const std::vector<YamlNode> names = list_of("knobs", most_knobs);
    std::vector<int> slots;
    for (const YamlNode& node : names) {
      const Expr knob = program_.symbols.add(Symbol{.name = take_name(node, true),
                                                    .help = "a knob of the program",
                                                    .least = -largest_size,
                                                    .most = largest_size});
      symbols_[node.text()] = spellings_.knobs[node.text()] = knob;
      slots.push_back(static_cast<int>(knob.value()));
    }
    for (const YamlNode& node : list_of("configs", most_configs)) {
      const std::vector<YamlNode> values = node.one_or_many();
      if (values.size() != slots.size())
        node.fail(fmt::format("expected a value for each of the {} knobs", slots.size()));
      Values config = defaults_;
      for (std::size_t i = 0; i < slots.size(); ++i) {
        std::vector<Int>& domain = program_.symbols.symbols[slots[i]].domain;
        config[slots[i]] = values[i].integer(-largest_size, largest_size);
        if (std::ranges::count(domain, config[slots[i]]) == 0)
          domain.insert(std::ranges::upper_bound(domain, config[slots[i]]), config[slots[i]]);
      }
      if (std::ranges::count(program_.configs, config) == 0) program_.configs.push_back(config);
    }
    if (program_.configs.empty() && !slots.empty())
      root_.fail("a program with knobs lists their combinations in `configs`");
    if (program_.configs.empty()) program_.configs = {defaults_};
  }

  void read_grid() {
    for (std::size_t axis = 0; const YamlNode& node : list_of("grid", 3)) {
      Expr& extent = program_.grid.at(axis++) =
          node.locating_errors([&] { return parse_formula(node.text(), Pipeline("grid"), symbols_); });
      if ((extent.symbols() << (max_symbols - builtin::SlotCount)).any())
        node.fail("names something other than an argument or a knob");
    }
  }

  const YamlNode& root_;
  compiler::Program program_;
  compiler::Spellings spellings_;
  /// The integers and the knobs, by the file's names for them.
  std::map<std::string, Expr> symbols_;
  std::set<std::string> taken_;
  Values defaults_{};
};

}  // namespace

bool is_program(const YamlNode& root) {
  const std::optional<YamlNode> kind = root.is_mapping() ? root.find("kind") : std::nullopt;
  return kind && is_same_word(kind->text(), "program");
}

compiler::Program read(const YamlNode& root, const std::string& kernel) {
  return Reader(root, kernel).read();
}

}  // namespace wsmodel::program_file
