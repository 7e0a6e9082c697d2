#pragma once

// wsmodel for C, and for other languages' foreign calls. Any thread may call any function.
//
// A request is a JSON object. `problem` holds `kernel` and the settings, and `config` any pins. `machine`,
// `engine`, `l2` and `regime` are as the flags. A result is the JSON object that the command of the same name
// prints, with a list of `warnings`.

#include <stddef.h>
#include <stdint.h>

#include "wsmodel/attention_arguments.h"
#include "wsmodel/gemm_arguments.h"

#ifdef __cplusplus
extern "C" {
#endif

// NOLINTBEGIN(modernize-use-using, readability-identifier-naming): it is C.

/// The command's exit statuses.
typedef enum wsmodel_status {
  WSMODEL_OK = 0,
  WSMODEL_CHECK_FAILED = 1,
  WSMODEL_BAD_INPUT = 2,
  WSMODEL_MISSING_RESOURCE = 3,
  WSMODEL_BUG = 70
} wsmodel_status;

typedef struct wsmodel_kernel wsmodel_kernel;

// NOLINTEND(modernize-use-using, readability-identifier-naming)

const char* wsmodel_version(void);
/// Why this thread's last call that failed did. It lasts until the next one fails.
const char* wsmodel_last_error(void);
/// For each `*result`, which is null after a failure.
void wsmodel_free(char* result);

wsmodel_status wsmodel_predict(const char* request, char** result);
/// Takes `configs`, a list of pins, and gives lists of `predicted_us`, `bound` and `refusal`, with nulls.
wsmodel_status wsmodel_predict_many(const char* request, char** result);
/// Also takes `top`, `method`, `timeout_s`, `require` (a list), `minimize`, `budget_us`, `budget_percent` and
/// `pareto`.
wsmodel_status wsmodel_solve(const char* request, char** result);
/// Also takes `name`.
wsmodel_status wsmodel_generate(const char* request, char** result);
/// Also takes `top`.
wsmodel_status wsmodel_tune(const char* request, char** result);
/// Takes `most` alone, and gives the `classes` of a varying size up to that.
wsmodel_status wsmodel_size_classes(const char* request, char** result);

/// Solves for a kernel and compiles it, unless the cache has it. It also takes `device`, and `varying`, a
/// list of the sizes that change from call to call. The result has `config`, `tuned`, `compiled` and the
/// cache's `key`.
wsmodel_status wsmodel_kernel_open(const char* request, wsmodel_kernel** kernel, char** result);
/// Its code stays loaded, so calls that are queued or captured are safe.
void wsmodel_kernel_close(wsmodel_kernel* kernel);
/// `arguments` is a `wsmodel_gemm_arguments`, or a `wsmodel_attention_arguments`.
wsmodel_status wsmodel_kernel_workspace_bytes(const wsmodel_kernel* kernel, const void* arguments,
                                              size_t* bytes);
/// Queues the call on a `cudaStream_t`, and neither allocates nor synchronizes.
wsmodel_status wsmodel_kernel_launch(const wsmodel_kernel* kernel, const void* arguments, void* stream);

#ifdef __cplusplus
}
#endif
