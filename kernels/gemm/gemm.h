#pragma once

#include "kernels/family.h"

// D[M,N] = A[M,K] * B[N,K]^T, row-major, accumulated in fp32.

namespace wsmodel::gemm {

/// The values of the `dtype_*` settings.
enum ElementType : Int { Bf16, Fp16 };

/// TMA warps fill a ring, and MATH warpgroups share each tile by rows.
Pipeline lower();

double flop(const Pipeline& pipeline, const Values& values);
std::string source(const Pipeline& pipeline, const Values& values, const std::string& name);
std::unique_ptr<Workload> workload(const Pipeline& pipeline, const Values& values);

}  // namespace wsmodel::gemm
