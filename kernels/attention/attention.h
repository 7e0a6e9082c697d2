#pragma once

#include "codegen/signature/signature.h"
#include "kernels/family.h"

// O = softmax(scale * Q K^T) V for each head, with the scores and the sums in fp32.

namespace wsmodel::attention {

/// DMA warps fill a ring each for Q, K and V. Every MATH warpgroup has 64 rows of queries.
Pipeline lower();

double flop(const Pipeline& pipeline, const Values& values);
void generalize(const Pipeline& pipeline, const Values& actual, Values& values);

SourceDraft draft(const Pipeline& pipeline, const Values& values, const std::string& name);
std::unique_ptr<Workload> workload(const Pipeline& pipeline, const Values& values);
const ArgumentStruct& arguments();
Signature signature(const Pipeline& pipeline, const Values& values);

}  // namespace wsmodel::attention
