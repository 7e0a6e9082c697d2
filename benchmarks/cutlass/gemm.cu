// One BF16 GEMM from CUTLASS's collective builders, as its profiler instantiates them. The macros choose it.

#include <cutlass/gemm/device/gemm_universal_adapter.h>

#include <cutlass/epilogue/collective/collective_builder.hpp>
#include <cutlass/gemm/collective/collective_builder.hpp>
#include <cutlass/gemm/kernel/gemm_universal.hpp>
#include <type_traits>

#include "include/wsmodel/gemm_arguments.h"

namespace {

using Element = cutlass::bfloat16_t;
using Source = std::conditional_t<HAS_C, Element, void>;
using RowMajor = cutlass::layout::RowMajor;
using ColumnMajor = cutlass::layout::ColumnMajor;
using OutputLayout = std::conditional_t<COLUMN_MAJOR_D, ColumnMajor, RowMajor>;
using Tile = cute::Shape<cute::Int<TILE_M>, cute::Int<TILE_N>, cute::Int<TILE_K>>;
using Cluster = cute::Shape<cute::Int<CLUSTER_M>, cute::Int<CLUSTER_N>, cute::_1>;
constexpr int alignment = 8;

using Epilogue = cutlass::epilogue::collective::CollectiveBuilder<
    cutlass::arch::Sm90, cutlass::arch::OpClassTensorOp, Tile, Cluster,
    cutlass::epilogue::collective::EpilogueTileAuto, float, float, Source, OutputLayout, alignment, Element,
    OutputLayout, alignment,
    std::conditional_t<PINGPONG, cutlass::epilogue::TmaWarpSpecialized,
                       cutlass::epilogue::TmaWarpSpecializedCooperative>>::CollectiveOp;
using AllThatFit = cutlass::gemm::collective::StageCountAutoCarveout<sizeof(Epilogue::SharedStorage)>;
using MainLoop = cutlass::gemm::collective::CollectiveBuilder<
    cutlass::arch::Sm90, cutlass::arch::OpClassTensorOp, Element, RowMajor, alignment, Element, ColumnMajor,
    alignment, float, Tile, Cluster,
    std::conditional_t<STAGES == 0, AllThatFit, cutlass::gemm::collective::StageCount<STAGES>>,
    std::conditional_t<PINGPONG, cutlass::gemm::KernelTmaWarpSpecializedPingpong,
                       cutlass::gemm::KernelTmaWarpSpecializedCooperative>>::CollectiveOp;
using Kernel = cutlass::gemm::kernel::GemmUniversal<cute::Shape<int, int, int, int>, MainLoop, Epilogue>;
using Gemm = cutlass::gemm::device::GemmUniversalAdapter<Kernel>;

}  // namespace

extern "C" int stage_count() { return MainLoop::DispatchPolicy::Stages; }

// A column-major D is the row-major product of the exchanged operands, which is what `x` then describes.
extern "C" int launch(const wsmodel_gemm_arguments* x, cudaStream_t stream) {
  const int m = COLUMN_MAJOR_D ? x->n : x->m, n = COLUMN_MAJOR_D ? x->m : x->n, k = x->k;
  const Kernel::StrideA operand_stride = {k, {}, 0};
  Kernel::StrideD output_stride{};
  cute::get<COLUMN_MAJOR_D>(output_stride) = x->n;
  static const int sms = cutlass::KernelHardwareInfo::query_device_multiprocessor_count(0);
  const Gemm::Arguments arguments = {
      cutlass::gemm::GemmUniversalMode::kGemm,
      {m, n, k, 1},
      {static_cast<const Element*>(COLUMN_MAJOR_D ? x->b : x->a), operand_stride,
       static_cast<const Element*>(COLUMN_MAJOR_D ? x->a : x->b), operand_stride},
      {{1.0F, 0.0F}, nullptr, output_stride, static_cast<Element*>(x->d), output_stride},
      {0, sms}};
  cutlass::Status status = Gemm::can_implement(arguments);
  if (status == cutlass::Status::kSuccess) status = Gemm().run(arguments, nullptr, stream);
  return static_cast<int>(status);
}
