#include "workflows/sweep/journal.h"

#include <fmt/format.h>

#include <cerrno>
#include <charconv>
#include <filesystem>
#include <fstream>

#include "base/files.h"
#include "wsmodel/error.h"

namespace wsmodel {
namespace {

constexpr std::string_view done_mark = "#done ";
constexpr std::string_view note_mark = "#note ";

void cut(const std::string& path, std::uintmax_t bytes) {
  std::error_code error;
  std::filesystem::resize_file(path, bytes, error);
  if (error) fail_to_write(path, error.value());
}

}  // namespace

Journal::Journal(std::string path, const std::string& header, bool restart)
    : path_(std::move(path)), lock_(path_, FileLock::IfTaken::GiveUp) {
  if (lock_.is_held_elsewhere()) throw InputError("output", "another sweep is writing " + path_);
  if (!restart && take_up(header)) return;
  cut(path_, 0);
  append(header + "\n");
}

Journal::~Journal() {
  if (done_ == 0 && notes_.empty()) discard();
}

bool Journal::take_up(const std::string& header) {
  std::ifstream file(path_, std::ios::binary);
  std::string line;
  if (!std::getline(file, line) || file.eof()) return false;
  const bool is_ours = line == header;
  const bool is_journal = line.starts_with("shard ");
  std::uintmax_t read = line.size() + 1;
  std::uintmax_t whole = read;
  while (std::getline(file, line) && !file.eof()) {
    read += line.size() + 1;
    if (line.starts_with(done_mark))
      std::from_chars(line.data() + done_mark.size(), line.data() + line.size(), done_);
    if (line.starts_with(note_mark)) notes_.push_back(line.substr(note_mark.size()));
    if (line.starts_with('#')) whole = read;
  }
  if (is_ours) return cut(path_, whole), true;
  if (is_journal && done_ == 0) return notes_.clear(), false;
  throw InputError(
      fmt::format("{} holds the rows so far of another sweep, or of this one with other flags; finish that, "
                  "or drop them with --restart",
                  path_));
}

void Journal::append(const std::string& text) const {
  std::ofstream file(path_, std::ios::binary | std::ios::app);
  file << text;
  file.close();
  if (!file) fail_to_write(path_, errno);
}

void Journal::add(const std::string& lines, std::size_t units) {
  append(fmt::format("{}{}{}\n", lines, done_mark, done_ + units));
  done_ += units;
}

void Journal::add_note(const std::string& text) {
  append(fmt::format("{}{}\n", note_mark, text));
  notes_.push_back(text);
}

void Journal::discard() {
  std::error_code ignored;
  std::filesystem::remove(path_, ignored);
}

}  // namespace wsmodel
