#include "kernels/gemm/gemm.h"
#include "model/resources.h"

namespace wsmodel::gemm {
namespace {

using builtin::symbol;
using Source = Rule::Source;

constexpr Int element_bytes = 2;
constexpr Int mma_rows = 64;
constexpr Int mma_depth = 16;
// One row of the 128 B swizzle. Operands come in slabs of K this deep, and output leaves in chunks this wide.
constexpr Int swizzle_elements = 64;
constexpr Int swizzle_bytes = 128;
constexpr Int largest_box_side = 256;
// What a MATH thread needs beside its accumulators.
constexpr Int spare_registers = 26;

std::vector<Int> range(Int first, Int last, Int stride = 1) {
  std::vector<Int> values;
  for (Int value = first; value <= last; value += stride) values.push_back(value);
  return values;
}

class Lowering {
 public:
  Pipeline finish() && {
    p_.schedule = {m_, n_, tile_m_, tile_n_, ceil_div(k_, tile_k_), cluster_m_, cluster_n_, raster_group_};
    p_.roles = {dma_role(), math_role()};
    add_rules();
    add_resource_rules(p_);
    return std::move(p_);
  }

 private:
  Expr size(const char* name, const char* help) { return p_.add(Symbol{name, SymbolKind::Size, help}); }
  Expr element_type(const char* name, const char* help, const Expr& fallback) {
    return p_.add(Symbol{name, SymbolKind::Size, help, {}, {"bf16", "fp16"}, fallback});
  }
  Expr knob(const char* name, const char* help, std::vector<Int> domain, std::optional<Expr> derived = {}) {
    return p_.add(Symbol{name, SymbolKind::Knob, help, std::move(domain), {}, std::move(derived)});
  }
  Expr choice(const char* name, const char* help, std::vector<std::string> labels) {
    return p_.add(Symbol{name, SymbolKind::Knob, help, {}, std::move(labels)});
  }
  Expr counter(const char* name) { return p_.add(Symbol{name, SymbolKind::Runtime}); }

  [[nodiscard]] Channel ring() const {
    return {"ring", stages_, stage_bytes_, dma_warps_, math_warpgroups_, true};
  }
  [[nodiscard]] Staging staging(const Expr& depth) const {
    return {"staging", depth, chunk_bytes_, math_warpgroups_};
  }

  /// Each CTA of a cluster loads its share of the rows that they all read, and multicasts it. Beyond the
  /// edge, a slot keeps stale rows, which reach only outputs that are never stored.
  [[nodiscard]] Role dma_role() const {
    const Expr column = (symbol(builtin::StepIndex) * slabs_ + slab_) * slab_columns_;
    const Expr a_row = (symbol(builtin::RankN) * a_boxes_ + box_) * a_box_rows_;
    const Expr b_row = symbol(builtin::RankM) * b_box_rows_;
    const Load load_a = {
        ring_,
        {a_, symbol(builtin::ItemM) * tile_m_ + a_row, column, a_box_rows_, slab_columns_, "a"},
        (slab_ * tile_m_ + a_row) * swizzle_bytes,
        cluster_n_,
        0};
    const Load load_b = {
        ring_,
        {b_, symbol(builtin::ItemN) * tile_n_ + b_row, column, b_box_rows_, slab_columns_, "b"},
        a_bytes_ + (slab_ * tile_n_ + b_row) * swizzle_bytes,
        cluster_m_,
        dma_warps_ - 1};
    const Expr copy = symbol(builtin::Copy);
    const Expr a_rows = max(0, min(tile_m_, m_ - symbol(builtin::ItemM) * tile_m_));
    const Expr b_rows = max(0, min(tile_n_, n_ - symbol(builtin::ItemN) * tile_n_));
    const Expr expected =
        (select(equal(copy, load_a.issuer), a_rows, 0) + select(equal(copy, load_b.issuer), b_rows, 0)) *
        (tile_k_ * element_bytes);
    return {"dma",
            dma_warps_,
            1,
            dma_registers_,
            {ForItems{{ForSteps{{
                 Acquire{ring_},
                 Put{ring_, expected},
                 Repeat{slab_, slabs_, {Repeat{box_, a_boxes_, {load_a}}, load_b}},
             }}}},
             // A CTA may not exit while a peer can still release one of its slots.
             If{1 < cluster_m_ * cluster_n_, {Repeat{lap_, stages_, {Acquire{ring_}}}}}},
            "const int m = params.m, n = params.n;"};
  }

  /// Rounds `columns` of one band through a staging slot to global memory.
  [[nodiscard]] Steps store_chunk(const Expr& chunk, const Expr& columns, const std::string& map) const {
    const Expr row = symbol(builtin::ItemM) * tile_m_ + (symbol(builtin::Copy) * bands_ + band_) * mma_rows;
    const Expr column = symbol(builtin::ItemN) * tile_n_ + chunk * swizzle_elements;
    // A conversion for two elements, and an stmatrix with its address for eight.
    const Expr operations = mma_rows * columns * 3 / 4;
    return {Wait{Unit::Store, store_buffers_ - 1},
            Sync{},
            Work{.unit = Unit::Alu,
                 .amount = operations,
                 .stages = staging_,
                 .call = "stage_chunk<" + columns.text() + ">(accumulator[band], " + chunk.text() +
                         ", staging.next_slot())"},
            Fence{},
            Sync{},
            Store{staging_, {d_, row, column, mma_rows, columns, map}}};
  }

  [[nodiscard]] Role math_role() const {
    const Work multiply = {
        .unit = Unit::Tensor,
        .amount = share(2 * tile_m_ * tile_n_ * tile_k_, math_warpgroups_),
        .mmas = share(tile_m_ / mma_rows * (tile_k_ / mma_depth), math_warpgroups_),
        // Every wgmma reads its own 64 rows of A, and all of B.
        .smem_bytes =
            share(tile_m_ / mma_rows * (mma_rows + tile_n_) * tile_k_ * element_bytes, math_warpgroups_),
        .reads = {ring_},
        .call = "multiply(accumulator, ring.slot(), copy, step > 0)"};
    return {"math",
            math_warpgroups_,
            4,
            math_registers_,
            {ForItems{{
                 // One group of MMAs stays in flight, so a slot is released a step late.
                 ForSteps{{Get{ring_}, multiply, Wait{Unit::Tensor, 1},
                           If{0 < symbol(builtin::StepIndex), {Consumed{ring_}}}}},
                 Wait{Unit::Tensor, 0, "settle(accumulator)"},
                 Consumed{ring_},
                 Repeat{band_,
                        bands_,
                        {Repeat{chunk_, whole_chunks_, store_chunk(chunk_, swizzle_elements, "d")},
                         If{0 < tail_columns_, store_chunk(whole_chunks_, tail_columns_, "d_tail")}}},
             }},
             Wait{Unit::Store, 0}},
            "Accumulator accumulator;"};
  }

  void add_rules() {
    const Expr accumulators = bands_ * tile_n_ / 2;
    const Expr one_mma = min(tile_n_, largest_box_side) / 2 + spare_registers;
    // A narrow last chunk has addresses of its own.
    const Expr spill_free = accumulators + select(0 < tail_columns_, 36, 32);
    p_.rules = {
        {"operand_types", Source::Hardware, equal(dtype_a_, dtype_b_),
         "wgmma needs dtype_a and dtype_b alike"},
        {"mma_rows",
         Source::Hardware,
         divides(mma_rows * math_warpgroups_, tile_m_),
         "tile_m {} does not give each of {} MATH warpgroups a multiple of 64 rows",
         {tile_m_, math_warpgroups_}},
        {"mma_width", Source::Hardware, divides(8, tile_n_), "tile_n {} is no multiple of 8", {tile_n_}},
        {"mma_depth",
         Source::Hardware,
         divides(mma_depth, tile_k_),
         "tile_k {} is no multiple of 16",
         {tile_k_}},
        {"accumulator_registers",
         Source::Hardware,
         accumulators + spare_registers <= math_registers_,
         "a MATH thread needs {} registers for accumulators and 26 more, and gets {}",
         {accumulators, math_registers_}},
        {"mma_registers",
         Source::Hardware,
         one_mma <= launch_registers_,
         "one wgmma needs {} registers, and {} threads launch with {}",
         {one_mma, threads_, launch_registers_}},
        {"even_multicast",
         Source::Hardware,
         divides(cluster_m_, tile_n_) && divides(cluster_n_ * a_boxes_, tile_m_),
         "a {}x{} cluster does not cut a {}x{} tile into equal boxes",
         {cluster_m_, cluster_n_, tile_m_, tile_n_}},
        {"ring_depth",
         Source::Hardware,
         2 <= stages_,
         "a ring of {} slot deadlocks, as a slot is held until the next one's MMAs are issued",
         {stages_}},
        {"spill_free",
         Source::Generator,
         spill_free <= math_registers_,
         "a MATH thread needs {} registers not to spill, and gets {}",
         {spill_free, math_registers_}},
        {"single_mma",
         Source::Generator,
         tile_n_ <= largest_box_side,
         "tile_n {} is wider than one wgmma, 256",
         {tile_n_}},
        {"swizzle_depth",
         Source::Generator,
         divides(swizzle_elements, tile_k_),
         "tile_k {} is no multiple of 64, one row of the 128 B swizzle",
         {tile_k_}},
        {"multicast_rows",
         Source::Generator,
         divides(8 * cluster_m_, tile_n_) && divides(8 * cluster_n_ * a_boxes_, tile_m_),
         "a {}x{} cluster does not cut a {}x{} tile into boxes of a multiple of 8 rows",
         {cluster_m_, cluster_n_, tile_m_, tile_n_}},
        {"warp_counts",
         Source::Generator,
         math_warpgroups_ <= 3 && dma_warps_ <= 2,
         "{} MATH warpgroups and {} DMA warps; at most 3 and 2 are generated",
         {math_warpgroups_, dma_warps_}},
        {"warp_size",
         Source::Generator,
         equal(symbol(builtin::WarpSize), 32),
         "CUDA's warps have 32 lanes, not {}",
         {symbol(builtin::WarpSize)}},
        {"operand_pitch",
         Source::Generator,
         divides(8, k_),
         "TMA needs rows of a multiple of 16 B; pad k from {} to {}",
         {k_, round_up(k_, 8)}},
        {"output_pitch",
         Source::Generator,
         divides(8, n_),
         "TMA needs rows of a multiple of 16 B; pad n from {} to {}",
         {n_, round_up(n_, 8)}},
        // Modelling a split as if it were absent would be wrong, so this one binds predictions too.
        {"whole_k",
         Source::Hardware,
         equal(split_k_, 1),
         "split_k is {}, and this pipeline gives each tile all of K",
         {split_k_}},
    };
  }

  // Declaration order is the order of the pipeline's symbols and definitions.
  Pipeline p_{"gemm"};

  Expr m_ = size("m", "rows of A and D");
  Expr n_ = size("n", "rows of B, and columns of D");
  Expr k_ = size("k", "columns of A and B");
  Expr dtype_a_ = element_type("dtype_a", "A's type", Int{Bf16});
  Expr dtype_b_ = element_type("dtype_b", "B's type", dtype_a_);
  Expr dtype_d_ = element_type("dtype_d", "D's type", dtype_a_);

  Expr tile_m_ = knob("tile_m", "rows of an output tile", range(64, 384, 64));
  Expr tile_n_ = knob("tile_n", "columns of an output tile", range(8, 256, 8));
  Expr tile_k_ = knob("tile_k", "depth of one stage", {64, 128});
  Expr stages_ = knob("stages", "slots in the ring", range(2, 16));
  Expr math_warpgroups_ = knob("math_warpgroups", "warpgroups that share a tile's rows", {1, 2, 3});
  Expr dma_warps_ = knob("dma_warps", "warps that issue loads: with two, one each for A and B", {1, 2});
  Expr cluster_m_ = knob("cluster_m", "CTAs along M that share B by multicast", {1, 2});
  Expr cluster_n_ = knob("cluster_n", "CTAs along N that share A by multicast", {1, 2});
  Expr schedule_ = choice("schedule", "how MATH warpgroups share the work", {"cooperative"});
  Expr loader_ = choice("loader", "what moves the operands", {"tma"});
  Expr split_k_ = knob("split_k", "CTAs that share a tile's K", {1});

  Expr a_bytes_ = p_.define("a_bytes", tile_m_* tile_k_* element_bytes);
  Expr b_bytes_ = p_.define("b_bytes", tile_n_* tile_k_* element_bytes);
  Expr stage_bytes_ = p_.define("stage_bytes", a_bytes_ + b_bytes_);
  // Only the widest swizzle is generated, but the narrower ones can be predicted.
  Expr slab_columns_ = p_.define("slab_columns", select(divides(swizzle_elements, tile_k_), swizzle_elements,
                                                        select(divides(32, tile_k_), 32, 16)));
  Expr slabs_ = p_.define("slabs", tile_k_ / slab_columns_);
  Expr a_boxes_ = p_.define("a_boxes", ceil_div(tile_m_ / cluster_n_, largest_box_side));
  Expr a_box_rows_ = p_.define("a_box_rows", tile_m_ / cluster_n_ / a_boxes_);
  Expr b_box_rows_ = p_.define("b_box_rows", tile_n_ / cluster_m_);
  Expr bands_ = p_.define("bands", share(tile_m_ / mma_rows, math_warpgroups_));
  Expr whole_chunks_ = p_.define("whole_chunks", tile_n_ / swizzle_elements);
  Expr tail_columns_ = p_.define("tail_columns", tile_n_ % swizzle_elements);
  Expr chunk_bytes_ = p_.define("chunk_bytes", min(tile_n_, swizzle_elements) * (mma_rows * element_bytes));

  // The DMA warps' warpgroup hands its spare registers over, unless there are plenty.
  Expr dma_warpgroups_ = ceil_div(dma_warps_, 4);
  Expr threads_ = (math_warpgroups_ + dma_warpgroups_) * 4 * symbol(builtin::WarpSize);
  Expr launch_registers_ = launch_registers(threads_);
  Expr plenty_ = symbol(builtin::MaxRegisters) <= launch_registers_;
  Expr dma_registers_ =
      p_.define("dma_registers", select(plenty_, launch_registers_, select(math_warpgroups_ <= 2, 40, 32)));
  Expr math_registers_ = p_.define(
      "math_registers",
      select(
          plenty_, launch_registers_,
          min(launch_registers_ + dma_warpgroups_ * (launch_registers_ - dma_registers_) / math_warpgroups_,
              symbol(builtin::MaxRegisters)) /
              8 * 8));

  Expr store_buffers_ =
      knob("store_buffers", "staging slots of each MATH warpgroup", {1, 2},
           select(smem_layout({ring()}, {staging(2)}).total_bytes <= symbol(builtin::MaxSmem), 2, 1));
  // A wave is about square if it is this tall.
  Expr raster_group_ = knob("raster_group", "rows of clusters that the tile order walks down", {},
                            max(1, 2048 / (tile_m_ * cluster_m_)));

  Expr slab_ = counter("slab");
  Expr box_ = counter("box");
  Expr lap_ = counter("lap");
  Expr band_ = counter("band");
  Expr chunk_ = counter("chunk");

  TensorId a_ = p_.add(Tensor{"a", Axis::M, m_, k_, element_bytes});
  TensorId b_ = p_.add(Tensor{"b", Axis::N, n_, k_, element_bytes});
  TensorId d_ = p_.add(Tensor{"d", Axis::M, m_, n_, element_bytes});
  ChannelId ring_ = p_.add(ring());
  StagingId staging_ = p_.add(staging(store_buffers_));
};

}  // namespace

Pipeline lower() { return Lowering().finish(); }

double flop(const Pipeline& pipeline, const Values& values) {
  const auto size = [&](const char* name) { return static_cast<double>(pipeline.value_of(name, values)); };
  return 2 * size("m") * size("n") * size("k");
}

}  // namespace wsmodel::gemm
