#pragma once

#include <memory>

#include "wsmodel/attention_arguments.h"
#include "wsmodel/gemm_arguments.h"
#include "wsmodel/wsmodel.h"

// Running kernels in your own process: solved, compiled by NVRTC, and cached on disk.

namespace wsmodel {

struct LaunchOptions {
  /// Sizes that change from call to call, such as "m". Each is rounded up to one of 16 values in an octave,
  /// or of two if it sets the main loop's length, so that few kernels serve them all.
  std::vector<std::string> varying{};
  /// The GPU's ordinal.
  int device = 0;
};

/// Copies share one kernel, and threads may share them.
class Kernel {
 public:
  /// With no pins, a winner of `tune` comes before the solver's pick. This needs NVRTC, and no GPU yet.
  explicit Kernel(const Problem& problem, const Config& pins = {}, const LaunchOptions& how = {},
                  const Options& options = {});

  [[nodiscard]] const Config& config() const { return config_; }
  [[nodiscard]] bool is_tuned() const { return is_tuned_; }
  /// Whether every size of its class gets it. With tuning records, any size may have a winner of its own.
  [[nodiscard]] bool serves_class() const { return serves_class_; }
  /// Whether to set `programmatic_launch`. That hides the prologue, but seats each CTA wherever the previous
  /// kernel ends first, so that neighbours no longer share their loads within a GPC.
  [[nodiscard]] bool overlaps_well() const { return overlaps_well_; }
  /// Its entry in the cache.
  [[nodiscard]] const std::string& key() const;
  /// Otherwise it came from the cache.
  [[nodiscard]] bool was_compiled() const { return was_compiled_; }

  /// `arguments` is a `wsmodel_gemm_arguments`, or a `wsmodel_attention_arguments`.
  /// It may have any sizes that keep the problem's alignment. The first call of either loads the kernel.
  [[nodiscard]] std::size_t workspace_bytes(const void* arguments) const;
  /// Queues the call on a `cudaStream_t`, and neither allocates nor synchronizes.
  void launch(const void* arguments, void* stream) const;

 private:
  struct Compiled;
  static std::shared_ptr<Compiled> shared(std::shared_ptr<Compiled> made);

  std::shared_ptr<Compiled> compiled_;
  Config config_;
  bool is_tuned_ = false;
  bool serves_class_ = false;
  bool was_compiled_ = false;
  bool overlaps_well_ = true;
};

/// The values that a varying "m" is rounded up to, as far as that of `most`.
std::vector<std::int64_t> size_classes(std::int64_t most);

struct Tuning {
  /// The solver's short list, in its order.
  std::vector<Validation> candidates;
  /// The first of them within 1% of the fastest, timed again.
  Validation winner;
  /// From 1.
  std::size_t winner_rank = 0;
  std::string record_path;
};

/// Checks and times the solver's `top` configs on the GPU, and records the winner for `Kernel`.
Tuning tune(const Problem& problem, const Config& pins = {}, std::size_t top = 8,
            const Options& options = {});

/// `WSMODEL_CACHE_DIR`, or else wsmodel in the XDG cache folder.
std::string cache_folder();

struct CacheEntry {
  /// kernel or tuning.
  std::string kind;
  std::string path;
  std::uintmax_t bytes = 0;
  /// Empty if it is damaged.
  std::string description;
};

std::vector<CacheEntry> list_cache();

/// Removes the kernels and the solver's picks, and the tuning records only if asked to. Returns what it
/// removed.
std::vector<CacheEntry> clear_cache(bool with_tuning = false);

}  // namespace wsmodel
