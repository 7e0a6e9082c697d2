#pragma once

#include "calibrate/measure/bench.h"
#include "wsmodel/wsmodel.h"

// What the commands that measure share.

namespace wsmodel {

/// As `machine_for`. Unless the options name a machine, it is the built-in one that was calibrated on this
/// kind of GPU, if there is a GPU and such a machine.
Machine machine_for_this_gpu(const Options& options);

/// How often `validate` and `tune` time a kernel.
int repetitions_of(const Options& options);

/// Fills in what the GPU said of one of a bench run's trials.
void record_result(const Bench& bench, const BenchResult& result, std::size_t trial, Validation& validation);

/// Passes `gpu_complaints(idle)` on as warnings.
void warn_of_health(bool idle, const Options& options);

/// Warns if the machine is not this GPU, or the GPU is busy or slowed. Throws `MissingResource` without one.
void warn_before_measuring(const Machine& machine, const Options& options);

/// Warns of a missing baseline and of times that did not follow the method.
void warn_of_gaps(const Bench& bench, const BenchResult& result, const Options& options);

}  // namespace wsmodel
