#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <set>

#include "cli/arguments.h"
#include "cli/progress.h"

namespace wsmodel::cli {
namespace {

enum ExitStatus : std::uint8_t { Done = 0, FailedCheck = 1, BadInput = 2, Lacking = 3, Bug = 70 };

void show_warning(const std::string& message) {
  static std::set<std::string> shown;
  if (shown.insert(message).second) fmt::print(stderr, "wsmodel: warning: {}\n", message);
}

ExitStatus fail(ExitStatus status, std::string message) {
  std::replace_if(
      message.begin(), message.end(), [](unsigned char c) { return c < ' '; }, ' ');
  std::fputs(("wsmodel: " + message + "\n").c_str(), stderr);
  return status;
}

ExitStatus run(int argc, const char* const* argv) {
  try {
    if (std::optional<Arguments> arguments = parse_arguments(argc, argv)) {
      arguments->options.on_progress = show_progress;
      arguments->options.on_warning = show_warning;
      arguments->command(*arguments);
    }
    if (std::fflush(stdout) != 0)
      throw std::system_error(errno, std::generic_category(), "cannot write the output");
    return Done;
  } catch (const InputError& error) {
    return fail(BadInput,
                error.key().empty() ? error.reason() : flag_of(error.key()) + ": " + error.reason());
  } catch (const CheckFailed& error) {
    return fail(FailedCheck, error.what());
  } catch (const MissingResource& error) {
    return fail(Lacking, error.what());
  } catch (const std::system_error& error) {
    return fail(Lacking, error.what());
  } catch (const std::bad_alloc&) {
    return fail(Lacking, "out of memory");
  } catch (const std::exception& error) {
    return fail(Bug, std::string("internal error, please report it: ") + error.what());
  }
}

}  // namespace
}  // namespace wsmodel::cli

int main(int argc, char** argv) {
  // So that a limit on file size fails the write, as a full disk does, and its draft is removed.
  std::signal(SIGXFSZ, SIG_IGN);
  const int status = wsmodel::cli::run(argc, argv);
  if (status != wsmodel::cli::FailedCheck) return status;
  // After a hang, the CUDA libraries' exit handlers would wait for the kernel for ever.
  std::fflush(nullptr);
  std::_Exit(status);
}
