#pragma once

#include <string>
#include <string_view>

namespace wsmodel {

/// A text file's content, less any byte-order mark. Throws `InputError`.
std::string read_text_file(const std::string& path);

/// Replaces the file in one step, so that a failure leaves its old content whole.
void write_text_file(const std::string& path, std::string_view text);

/// Throws what `write_text_file` would for a bad path, before the work that fills the file is done.
void check_writable(const std::string& path);

/// The same, and also throws if writing `output` would replace `input`.
void check_output(const std::string& output, const std::string& input);

}  // namespace wsmodel
