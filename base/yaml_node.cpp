#include "base/yaml_node.h"

#include <fmt/format.h>
#include <yaml-cpp/depthguard.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <regex>
#include <set>
#include <sstream>
#include <utility>

#include "base/files.h"
#include "base/spelling.h"
#include "base/text.h"

namespace wsmodel {
namespace {

/// yaml-cpp takes up to 500 bytes of memory for each byte of a file.
constexpr std::size_t most_bytes = 2 << 20;
constexpr int deepest = 400;

[[noreturn]] void refuse_nesting(const std::string& file, const YAML::Mark& mark) {
  throw InputError(fmt::format("{}:{}: nested more than {} deep, or inside itself through an alias", file,
                               mark.line + 1, deepest));
}

/// The parser's own words seldom name the cause. It often finds a fault only on the line after it.
std::string hint_at(const std::string& text, int line) {
  if (text.find("\n\t") != std::string::npos) return "; indent with spaces, not tabs";
  const std::vector<std::string> lines = split(with_unix_newlines(text), '\n');
  for (int own = std::max(0, line - 1); own <= line && own < std::ssize(lines); ++own) {
    const std::string_view start = trimmed(lines[own]);
    if (lines[own].find("\xC2\xA0") != std::string::npos)
      return fmt::format("; line {} has a no-break space", own + 1);
    if (start.starts_with("//")) return "; a comment starts with #, not //";
    if (start.starts_with("```")) return "; remove the ``` around it";
  }
  return "";
}

/// At a comma outside any brackets, yaml-cpp finds one empty document after another until memory runs out.
class StallGuard : public YAML::EventHandler {
 public:
  void OnDocumentStart(const YAML::Mark& mark) override {
    if (std::exchange(last_start_, mark.pos) == mark.pos)
      throw YAML::ParserException(mark, "a comma outside any brackets");
  }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark&, YAML::anchor_t) override {}
  void OnAlias(const YAML::Mark&, YAML::anchor_t) override {}
  void OnScalar(const YAML::Mark&, const std::string&, YAML::anchor_t, const std::string&) override {}
  void OnSequenceStart(const YAML::Mark&, const std::string&, YAML::anchor_t,
                       YAML::EmitterStyle::value) override {}
  void OnSequenceEnd() override {}
  void OnMapStart(const YAML::Mark&, const std::string&, YAML::anchor_t, YAML::EmitterStyle::value) override {
  }
  void OnMapEnd() override {}

 private:
  int last_start_ = -1;
};

std::vector<YAML::Node> documents_in(const std::string& text) {
  std::istringstream stream(text);
  YAML::Parser parser(stream);
  for (StallGuard guard; parser.HandleNextDocument(guard);) continue;
  return YAML::LoadAll(text);
}

/// JSON escapes a character beyond 16 bits, such as an emoji, in two halves, and YAML whole.
std::string with_joined_surrogates(const std::string& text) {
  static const std::regex halves(R"(\\u(d[89ab][0-9a-f]{2})\\u(d[c-f][0-9a-f]{2}))", std::regex::icase);
  std::string joined;
  auto rest = text.begin();
  for (std::smatch pair; std::regex_search(rest, text.end(), pair, halves); rest = pair[0].second) {
    const auto bits = [&](int half) { return std::stoi(pair[half], nullptr, 16) & 0x3FF; };
    joined += fmt::format("{}\\U{:08X}", pair.prefix().str(), 0x10000 + (bits(1) << 10 | bits(2)));
  }
  return joined.append(rest, text.end());
}

/// Walks the values as a reader would, so that aliases of aliases cannot make that take for ever.
class Expansion {
 public:
  Expansion(const std::string& file, std::size_t most) : file_(file), most_(most) {}

  void walk(const YAML::Node& node, int depth) {
    if (depth > deepest) refuse_nesting(file_, node.Mark());
    if (++count_ > most_)
      throw InputError(fmt::format("{}: its aliases expand to more than {} values", file_, most_));
    for (const auto& child : node) walk(node.IsMap() ? child.second : child, depth + 1);
  }

 private:
  const std::string& file_;
  std::size_t most_;
  std::size_t count_ = 0;
};

}  // namespace

YamlNode::YamlNode(const YAML::Node& node, std::string file, std::string key, int line)
    : node_(std::make_shared<const YAML::Node>(node)),
      file_(std::move(file)),
      key_(std::move(key)),
      line_(line) {}

YamlNode YamlNode::parse(const std::string& text, const std::string& file) {
  if (text.size() > most_bytes)
    throw InputError(fmt::format("{}: more than {} MiB of YAML; a long list of shapes can be a CSV", file,
                                 most_bytes >> 20));
  std::vector<YAML::Node> documents;
  try {
    documents = documents_in(with_unix_newlines(text));
  } catch (const YAML::DeepRecursion& error) {
    refuse_nesting(file, error.mark);
  } catch (const YAML::Exception& error) {
    if (error.msg.starts_with(YAML::ErrorMsg::INVALID_UNICODE)) {
      if (const std::string joined = with_joined_surrogates(text); joined != text) return parse(joined, file);
    }
    throw InputError(fmt::format("{}:{}: not valid YAML: {}{}", file, error.mark.line + 1, error.msg,
                                 hint_at(text, error.mark.line)));
  }
  std::vector<YamlNode> filled;
  for (const YAML::Node& document : documents) {
    if (!document.IsNull()) filled.push_back({document, file, "", document.Mark().line + 1});
  }
  if (filled.empty()) throw InputError(file + ": the file is empty");
  if (filled.size() > 1) filled[1].fail("a second YAML document; expected one");
  // Without aliases there are fewer values than bytes.
  if (text.find('&') != std::string::npos) Expansion(file, 1'000'000 + text.size()).walk(*filled[0].node_, 0);
  return filled[0];
}

YamlNode YamlNode::read(const std::string& path) { return parse(read_text_file(path), path); }

bool YamlNode::is_list() const { return node_->IsSequence(); }

bool YamlNode::is_mapping() const { return node_->IsMap(); }
bool YamlNode::is_null() const { return node_->IsNull(); }

std::vector<YamlNode> YamlNode::entries() const {
  if (!node_->IsMap()) fail("expected 'key: value' entries");
  std::vector<YamlNode> own;
  std::vector<YamlNode> merged;
  std::set<std::string> seen;
  for (const auto& pair : *node_) {
    const YamlNode entry(pair.second, file_, pair.first.Scalar(), pair.first.Mark().line + 1);
    if (!pair.first.IsScalar()) entry.fail("expected a plain key");
    if (!seen.insert(entry.key_).second) entry.fail("given twice");
    if (entry.key_ != "<<") {
      own.push_back(entry);
      continue;
    }
    // yaml-cpp leaves merge keys to its callers. One level of them rules out cycles.
    for (const YamlNode& source : entry.one_or_many()) {
      if (!source.node_->IsMap() || (*source.node_)["<<"])
        entry.fail("expected a mapping with no '<<' of its own");
      for (const YamlNode& inherited : source.entries()) merged.push_back(inherited);
    }
  }
  for (const YamlNode& inherited : merged) {
    if (seen.insert(inherited.key_).second) own.push_back(inherited);
  }
  return own;
}

std::vector<YamlNode> YamlNode::entries(const std::vector<std::string>& names) const {
  std::vector<YamlNode> all = entries();
  std::set<std::string> seen;
  for (YamlNode& entry : all) {
    const std::optional<std::size_t> name = find_name(entry.key_, names);
    if (!name) continue;
    entry.key_ = names[*name];
    if (!seen.insert(entry.key_).second) entry.fail("given twice");
  }
  return all;
}

std::optional<YamlNode> YamlNode::find(const std::string& key) const {
  std::optional<YamlNode> alike;
  for (YamlNode& entry : entries()) {
    if (entry.key_ == key) return entry;
    if (alike || !is_same_word(entry.key_, key)) continue;
    entry.key_ = key;
    alike = entry;
  }
  return alike;
}

YamlNode YamlNode::at(const std::string& key) const {
  if (auto entry = find(key)) return *entry;
  YamlNode(*node_, file_, key, line_).fail("missing");
}

void YamlNode::allow_only(const std::vector<std::string>& keys) const {
  for (const YamlNode& entry : entries(keys)) {
    if (std::find(keys.begin(), keys.end(), entry.key_) != keys.end()) continue;
    if (entry.is_null() && entry.key_.find(')') != std::string::npos)
      entry.fail("inside { }, a formula with a comma needs quotes");
    entry.fail("unknown key" + suggestion(entry.key_, keys));
  }
}

YamlNode YamlNode::as_key() const { return {YAML::Node(), file_, text(), line_}; }

std::vector<YamlNode> YamlNode::one_or_many() const {
  if (!is_list()) return {*this};
  if (node_->size() == 0) fail("the list is empty");
  std::vector<YamlNode> items;
  for (const auto& item : *node_) items.push_back({item, file_, key_, item.Mark().line + 1});
  return items;
}

std::string YamlNode::text() const {
  if (!node_->IsScalar()) fail(node_->IsNull() ? "has no value" : "expected a single value");
  return node_->Scalar();
}

std::int64_t YamlNode::integer(std::int64_t least, std::int64_t most) const {
  const std::string value = text();
  return locating_errors([&] { return parse_integer(key_, value, least, most); });
}

std::size_t YamlNode::label(const std::vector<std::string>& labels) const {
  const std::string value = text();
  return locating_errors([&] { return parse_label(key_, value, labels); });
}

bool YamlNode::boolean() const { return label({"yes", "no"}) == 0; }

double YamlNode::real(double least, double most) const {
  const std::string value = text();
  return locating_errors([&] { return parse_real(key_, value, least, most); });
}

void YamlNode::check_format(const std::vector<std::string>& kinds, std::int64_t newest_version) const {
  if (const auto kind = find("kind")) static_cast<void>(kind->label(kinds));
  if (const auto version = find("version")) {
    const std::string value = version->text();
    version->locating_errors([&] { check_version(value, newest_version); });
  }
}

void YamlNode::fail(const std::string& reason) const {
  throw InputError(fmt::format("{}:{}: {}{}", file_, line_, key_.empty() ? "" : key_ + ": ", reason));
}

void YamlNode::relocate(const InputError& error) const {
  if (error.key().empty() || error.key() == key_) fail(error.reason());
  if (node_->IsMap()) {
    if (const auto entry = find(error.key())) entry->fail(error.reason());
  }
  YamlNode(*node_, file_, error.key(), line_).fail(error.reason());
}

std::string yaml_string(const std::string& text) {
  return fmt::format("'{}'", replace_all(replace_all(text, "'", "''"), "\n", " "));
}

void check_version(const std::string& text, std::int64_t newest_version) {
  const std::int64_t version = parse_integer("version", text, 1, 1'000'000);
  if (version <= newest_version) return;
  throw InputError("version",
                   fmt::format("{} needs a newer wsmodel; this one reads up to {}", version, newest_version));
}

}  // namespace wsmodel
