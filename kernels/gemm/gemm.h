#pragma once

#include "codegen/signature/signature.h"
#include "kernels/family.h"

// D[M,N] = activation(alpha * A[M,K] * B[N,K]^T + beta * C + bias), accumulated in fp32.

namespace wsmodel::gemm {

/// DMA warps fill a ring, and MATH warpgroups share each tile by rows or take turns.
Pipeline lower();

double flop(const Pipeline& pipeline, const Values& values);
Settings better_layout(const Pipeline& pipeline, const Values& values);
void promise_no_more(const Pipeline& pipeline, const Values& other, Values& values);
void generalize(const Pipeline& pipeline, const Values& actual, Values& values);

SourceDraft draft(const Pipeline& pipeline, const Values& values, const std::string& name);
std::unique_ptr<Workload> workload(const Pipeline& pipeline, const Values& values);
const ArgumentStruct& arguments();
Signature signature(const Pipeline& pipeline, const Values& values);

}  // namespace wsmodel::gemm
