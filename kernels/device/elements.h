#pragma once

// What every family's reference kernels and the host have in common.

namespace wsmodel {

// begin generated text
enum Encoding : int { AsBf16, AsFp16, AsE4m3, AsE5m2, AsFp32 };  // NOLINT(performance-enum-size)

struct Findings {
  unsigned long long wrong, last_wrong, guards_written;
  float worst_error;
};
// end generated text

inline long long size_of(Encoding encoding) { return encoding == AsFp32 ? 4 : encoding <= AsFp16 ? 2 : 1; }

}  // namespace wsmodel
