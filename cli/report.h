#pragma once

#include <cstdio>
#include <string>
#include <vector>

#include "wsmodel/json.h"

// Results on standard output.

namespace wsmodel::cli {

template <class... Parts>
void print_json(const Parts&... parts) {
  std::puts(to_json(parts...).c_str());
}

/// One labelled line of a report.
void print_line(const std::string& label, const std::string& text);

///   problem    gemm --m 4096 --n 4096 --k 4096 --dtype bf16
///   config     --tile 128x256x64 --cluster 2x1 --stages 4 ...
///   predicted  175.2 us, 784 TFLOP/s at 1604 MHz (sim, h100, cold L2, burst)
///   interval   168.9 to 183.0 us, nine times in ten
///   bound      tensor: the tensor cores are busy
///   launch     132 CTAs of 384 threads, 229440 B shared memory, 3.88 waves, 100% of lanes useful
void print_prediction(const Prediction& prediction);

void print_outside_calibration(const std::vector<std::string>& notes);

///   time         0.6%    1.03 us  launch and the CTAs' prologue
///               92.1%  157.40 us  steady state: the main loops
///   floor      133.71 us, set by tensor; the kernel takes 1.28x that
void print_breakdown(const Prediction& prediction);

/// The prediction, and then what the GPU said.
void print_validation(const Validation& v);

///   engine  rows  mean error  median  p95    worst  mean of ranked  in interval  | near best  ...
///   sim     1160  4.0%        3.0%    11.0%  25.0%  3.0%            89.0%        | 412        ...
void print_accuracy(const std::vector<Accuracy>& scores);

///   picks      the first reaches 98.4% of the best measured over 15 problems, and 93.1% at worst
///              the best of the top 5 reaches 99.6%, and 97.8% at worst
void print_picks(const PickQuality& picks);

/// Columns padded to their widest cell.
void print_table(const std::vector<std::vector<std::string>>& rows);

}  // namespace wsmodel::cli
