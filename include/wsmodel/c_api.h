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
#include "wsmodel/matrix.h"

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

/// Takes a `problem` with its `kernel` alone, and gives the `size` of the struct that its launches take, and
/// its `fields`, each with `name`, `type`, `offset` and, unless it is no array, a `count` above 0.
wsmodel_status wsmodel_arguments(const char* request, char** result);

/// Takes the `text` of a program file and a `name`, and gives the `kernel` by which problems then call it,
/// and the names that its `arguments` and its `knobs` have there. With `dump`, it gives the compiler's
/// `passes` too.
wsmodel_status wsmodel_add_program(const char* request, char** result);
/// Solves for a program, and gives its own knobs as `config` and its roles as the `body` of a kernel in
/// Python.
wsmodel_status wsmodel_partition(const char* request, char** result);
/// Runs a program on the host, with a `config` that has all of its own knobs. `arguments` is the struct of
/// its launches. `storages` has two numbers for each of the program's arguments, which for a pointer are the
/// least offset that may be used, in elements, and the end.
wsmodel_status wsmodel_interpret(const char* request, const void* arguments, const int64_t* storages,
                                 char** result);

/// Solves for a kernel and compiles it, unless the cache has it. It also takes `device`, and `varying`, a
/// list of the sizes that change from call to call. The result has `config`, `tuned`, `compiled`,
/// `serves_class`, `overlaps_well` and the cache's `key`.
wsmodel_status wsmodel_kernel_open(const char* request, wsmodel_kernel** kernel, char** result);
/// Its code stays loaded, so calls that are queued or captured are safe.
void wsmodel_kernel_close(wsmodel_kernel* kernel);
/// `arguments` is a `wsmodel_gemm_arguments`, a `wsmodel_attention_arguments`, or a program's struct.
wsmodel_status wsmodel_kernel_workspace_bytes(const wsmodel_kernel* kernel, const void* arguments,
                                              size_t* bytes);
/// Queues the call on a `cudaStream_t`, and neither allocates nor synchronizes.
wsmodel_status wsmodel_kernel_launch(const wsmodel_kernel* kernel, const void* arguments, void* stream);
/// The SMs of the green context that a `cudaStream_t` belongs to, or 0 if it has the whole GPU. Any kernel's
/// launch is sized for them, and one that is opened with them as its pin `sms` is also solved for them.
int wsmodel_green_sms(void* stream);

// Low-bit weights, on the host, as wsmodel/packing.h describes them. `zeros` and `g_idx` may be null. A
// result has `n`, `k`, `dtype`, `group_size`, `zero_points`, `scale_dtype` and the blob's `bytes`. Nothing is
// packed if `blob` is null, so a first call gives the `capacity` that a second needs.

/// Takes `dtype`, `group_size`, `scale_dtype`, and `encoding`: "values" or "codes".
wsmodel_status wsmodel_pack_weights(const char* request, const wsmodel_matrix* values,
                                    const wsmodel_matrix* scales, const wsmodel_matrix* zeros, void* blob,
                                    size_t capacity, char** result);
/// Takes `group_size`, `scale_dtype`, `checkpoint_format`, `bits`, and what a `symmetric` layer becomes:
/// "signed", or "unsigned" with zero points.
wsmodel_status wsmodel_pack_gptq(const char* request, const wsmodel_matrix* qweight,
                                 const wsmodel_matrix* scales, const wsmodel_matrix* qzeros,
                                 const wsmodel_matrix* g_idx, void* blob, size_t capacity, char** result);
/// Takes `group_size` and `scale_dtype`.
wsmodel_status wsmodel_pack_awq(const char* request, const wsmodel_matrix* qweight,
                                const wsmodel_matrix* scales, const wsmodel_matrix* qzeros, void* blob,
                                size_t capacity, char** result);
/// Checks a stored blob.
wsmodel_status wsmodel_packed_format(const void* blob, size_t bytes, char** result);
/// `values` has room for n x k, and `scales` and `zeros` for n x groups. Any of them may be null.
wsmodel_status wsmodel_unpack_weights(const void* blob, size_t bytes, float* values, float* scales,
                                      float* zeros);
/// `weights` has room for n x k.
wsmodel_status wsmodel_dequantize(const void* blob, size_t bytes, float* weights);

#ifdef __cplusplus
}
#endif
