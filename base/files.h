#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace wsmodel {

/// A text file's content, less any byte-order mark. Throws `InputError`.
std::string read_text_file(const std::string& path);

std::string read_binary_file(const std::string& path);

/// Replaces the file in one step, so that a failure leaves its old content whole.
void write_text_file(const std::string& path, std::string_view text);

/// The same for content that need not fit in memory. `parts` passes each part to its argument.
using WriteParts = std::function<void(const std::function<void(std::string_view)>& append)>;
void write_in_parts(const std::string& path, const WriteParts& parts);

/// For a file that is being written. No other thread, process or host takes the same.
std::string draft_name();

/// Devices and pipes, such as /dev/stdout, cannot be replaced by renaming.
bool is_stream(const std::string& path);

/// Throws `MissingResource` for an error number that is the disk's fault, and otherwise `InputError`.
[[noreturn]] void fail_to_write(const std::string& path, int error);

/// Throws what `write_text_file` would for a bad path, before the work that fills the file is done.
void check_writable(const std::string& path);

/// The same, and also throws if writing `output` would replace `input`.
void check_output(const std::string& output, const std::string& input);

}  // namespace wsmodel
