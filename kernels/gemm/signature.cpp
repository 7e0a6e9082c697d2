// What a GEMM's launch refuses, and how its arguments become its parameters.

#include "codegen/source_writer.h"
#include "kernels/gemm/device/params.h"
#include "kernels/gemm/gemm.h"
#include "kernels/gemm/packing/layout.h"
#include "kernels/gemm/terms.h"

namespace wsmodel::gemm {
namespace {

constexpr Refusal bad_size = {
    -2, "bad_size",
    "m, n, k, batch and the tile count must be from 0 to 2^30, and n must keep the kernel's alignment"};
constexpr Refusal bad_size_with_options = {
    bad_size.status, bad_size.name,
    "m, n, k, batch and the tile count must be from 0 to 2^30, and n must keep the alignment that the kernel "
    "was generated for, and be even under SwiGLU; groups need a k above 0"};
constexpr Refusal bad_pointer = {
    -3, "bad_pointer", "a, b, c and d must be device pointers, aligned as the kernel was generated for"};
constexpr Refusal bad_pitch = {-4, "bad_pitch",
                               "a pitch must cover its row, pitches and strides must keep the kernel's "
                               "alignment, and a batch needs a stride_d"};
constexpr Refusal bad_packed_pitch = {
    bad_pitch.status, bad_pitch.name,
    "a pitch must cover its row, pitches and strides must keep the kernel's alignment, a batch needs a "
    "stride_d, and packed weights have no ldb"};
constexpr Refusal bad_option = {
    -6, "bad_option",
    "give a_rows, scale_a, scale_b, alpha, beta, bias and group_ends just if the kernel has them; "
    "scale_a's strides are for block scales, and gathered ones need them"};
constexpr Refusal bad_groups = {
    -8, "bad_groups", "groups must be from 1 to the number that the kernel was generated for, with no batch"};
constexpr Refusal bad_groups_given = {bad_groups.status, bad_groups.name,
                                      "the kernel was generated without groups"};
constexpr Refusal bad_halves = {
    -9, "bad_halves",
    "SwiGLU needs an n that is a multiple of 128 for packed weights, and of 256 for block scales"};

/// A batch of matrices as memory holds them. A row is what is contiguous, and the pitch and the stride are in
/// bytes.
struct Matrix {
  Expr base, pitch, stride;
  Expr rows, columns, batches;
  Int element_bytes;
};

class SignatureBuilder {
 public:
  SignatureBuilder(const Pipeline& pipeline, const Values& values) : pipeline_(pipeline), values_(values) {}

  Signature build() && {
    check_sizes();
    check_options();
    check_matrices();
    add_parameters();
    add_maps();
    return std::move(s_);
  }

 private:
  [[nodiscard]] Int at(const std::string& name) const { return pipeline_.value_of(name, values_); }
  [[nodiscard]] bool has(const std::string& name) const { return at(name) != 0; }

  [[nodiscard]] Matrix matrix(const std::string& name, const Expr& rows, const Expr& columns, bool transposed,
                              Int element_bytes, const Expr& batches) const {
    const Expr length = transposed ? rows : columns;
    const Expr pitch = x_["ld" + name];
    return {x_[name],
            local(name + "_pitch", select(pitch, pitch, length) * element_bytes),
            local(name + "_stride", select(1 < batches, x_["stride_" + name] * element_bytes, 0)),
            transposed ? columns : rows,
            length,
            batches,
            element_bytes};
  }

  /// Packed weights are one row of bytes.
  [[nodiscard]] Matrix matrix_b() const {
    const Expr batches = has("grouped") ? x_["groups"] : batches_;
    if (!has("packed")) return matrix("b", n_, k_, has("b_transposed"), at("input_bytes"), batches);
    return matrix("b", 1, local("packed_bytes", packed_.total_bytes()), false, 1, batches);
  }

  void check_sizes() {
    const Int groups = at("groups");
    s_.bounds = {
        {{m_, n_, k_, x_["batch"]}, 0, most_items, bad_size_},
        {{x_["groups"]}, std::min<Int>(1, groups), groups, groups > 0 ? bad_groups : bad_groups_given},
        {{x_["lda"], x_["ldb"], x_["ldc"], x_["ldd"]}, 0, most_items, bad_pitch_},
        {{x_["stride_a"], x_["stride_b"], x_["stride_c"], x_["stride_d"]}, 0, longest_stride, bad_pitch_}};
    if (has("block_scaled")) {
      s_.bounds.push_back({{x_["scale_a_row_stride"]}, 0, most_items / 2, bad_pitch_});
      s_.bounds.push_back({{x_["scale_a_block_stride"]}, 0, longest_stride, bad_pitch_});
    }
    const auto refuse = [&](bool applies, const Expr& fails, const Refusal& refusal) {
      if (applies) s_.size_checks.push_back({fails, refusal});
    };
    refuse(groups > 0, 1 < x_["batch"], bad_groups);
    refuse(has("gated") && (has("packed") || has("block_scaled")), n_ % (has("packed") ? 128 : 256),
           bad_halves);
    refuse(has("packed"), x_["ldb"], bad_pitch_);
    const Expr ctas =
        (rows_ + (groups > 0 ? x_["groups"] : 0)) * columns_ * (at("cluster_m") * at("cluster_n"));
    refuse(true, most_items / at("split_k") / batches_ < ctas, bad_size_);
    refuse(has("gated"), n_ % 2, bad_size_);
    s_.is_empty = !m_ || !n_;
  }

  void check_options() {
    const Expr has_strides = x_["scale_a_row_stride"] || x_["scale_a_block_stride"];
    s_.refuse(!has("block_scaled") ? has_strides : has("gathered") ? !has_strides : 0, bad_option);
    for (const auto& [pointer, option, align] : {std::tuple{"group_ends", "grouped", Int{4}},
                                                 {"a_rows", "gathered", 4},
                                                 {"scale_a", "scale_a", 4},
                                                 {"scale_b", "scale_b", 4},
                                                 {"bias", "bias", at("output_bytes")}})
      s_.refuse(has(option) ? is_misaligned(x_[pointer], align) : x_[pointer], bad_option);
    const Expr is_one = equal(x_["alpha"], Int{std::bit_cast<std::uint32_t>(1.0F)});
    if (!has("alpha"))
      s_.refuse(spelled("(x.alpha != 0 && x.alpha != 1)", magnitude(x_["alpha"]) && !is_one), bad_option);
    if (!has("beta")) s_.refuse(spelled("x.beta != 0", 0 < magnitude(x_["beta"])), bad_option);
  }

  static Expr magnitude(const Expr& float_bits) { return float_bits % (Int{1} << 31); }

  void check_matrices() {
    const auto when = [](const Expr& is_used, const Expr& fails) {
      return is_used.is(1) ? fails : is_used && fails;
    };
    const auto check = [&](const Matrix& own, Int align, const Expr& is_used) {
      s_.refuse(when(is_used, is_misaligned(own.base, align)), bad_pointer);
      s_.refuse(when(is_used,
                     own.pitch < own.columns * own.element_bytes || own.pitch % align || own.stride % align),
                bad_pitch_);
    };
    check(d_, at("d_align"), 1);
    s_.refuse(1 < x_["batch"] && !x_["stride_d"], bad_pitch_);
    s_.refuse(d_.columns * d_.element_bytes % at("d_align"), bad_size_);
    if (has("beta")) check(c_, at("output_bytes"), magnitude(x_["beta"]));
    if (has("grouped")) s_.refuse(!k_, bad_size_);
    check(a_, at("a_align"), k_);
    check(b_, at("b_align"), k_);
    if (has("gated") && has("b_transposed"))
      s_.refuse(k_ && d_.columns * at("input_bytes") % at("b_align"), bad_size_);
    s_.detour = {!k_,
                 has_addends() ? "finish_zeros(params, batches, stream)"
                               : "clear_output(x, d_pitch, d_stride, stream)",
                 "k", "is 0, which only a generated launch function takes"};
  }

  template <class T>
  void add(const char* type, const char* name, const Expr& value, bool is_used = true) {
    if (is_used) s_.set(s_.add<T>(type, name), value);
  }

  void add_scheduler() {
    const Expr resident = at_launch::symbol(at_launch::ResidentClusters);
    if (at("reduction") == NoReduction && !has("grouped")) {
      return s_.set<WholeTiles::of>(s_.add_scheduler<WholeTiles>("WholeTiles"), "WholeTiles::of", rows_,
                                    columns_, batches_, ceil_div(k_, at("tile_k")), at("raster_group"),
                                    at("raster"), at("cluster_m"), at("cluster_n"),
                                    has("persistent") ? resident : most_items);
    }
    // Each group but the first may add a row of tiles.
    s_.set<TileScheduler::of>(s_.add_scheduler<TileScheduler>("TileScheduler"), "TileScheduler::of",
                              has("grouped") ? rows_ + x_["groups"] - 1 : rows_, columns_, batches_,
                              ceil_div(k_, at("tile_k")), at("raster_group"), at("raster"), at("cluster_m"),
                              at("cluster_n"), at("reduction"), at("split_k"), at("hand_off_steps"),
                              at("persistent"), resident);
  }

  [[nodiscard]] bool has_addends() const { return has("bias") || has("beta"); }

  void add_parameters() {
    add_scheduler();
    for (const char* name : {"m", "n", "k"}) add<int>("int", name, x_[name]);
    add<int>("int", "is_programmatic", x_["programmatic_launch"]);
    for (const char* name : {"alpha", "beta"}) add<float>("float", name, x_[name], has(name));
    const bool threads_write =
        has_addends() || !has("stores_by_tma") || has("grouped") || at("reduction") != NoReduction;
    for (const auto& [name, own] : {std::pair{"d", &d_}, {"a", &a_}, {"b", &b_}, {"c", &c_}}) {
      if (own == &c_ ? !has("beta") : own == &d_ ? !threads_write : !has("lanes_copy")) continue;
      s_.set_members<char*, long long, long long>(s_.add<Strided>("Strided", name), own->base, own->pitch,
                                                  own->stride);
    }
    add<const int*>("const int*", "a_rows", x_["a_rows"], has("gathered"));
    for (const char* name : {"scale_a", "scale_b"})
      add<const float*>("const float*", name, x_[name], has(name));
    add<long long>("long long", "stride_scale_a", has("grouped") ? 0 : x_["stride_scale_a"], has("scale_a"));
    add<long long>("long long", "stride_scale_b", x_["stride_scale_b"], has("scale_b"));
    const Expr has_strides = x_["scale_a_row_stride"] || x_["scale_a_block_stride"];
    add<long long>("long long", "scale_a_block_stride", select(has_strides, x_["scale_a_block_stride"], m_),
                   has("block_scaled"));
    add<unsigned>("unsigned", "scale_a_pitch", 4 * select(has_strides, x_["scale_a_row_stride"], 1),
                  has("block_scaled"));
    add<int>("int", "groups", x_["groups"], has("grouped"));
    add<const int*>("const int*", "group_ends", x_["group_ends"], has("grouped"));
    add<const char*>("const char*", "bias", x_["bias"], has("bias"));
    const Int ctas = at("cluster_m") * at("cluster_n");
    // Each warpgroup of a tile has a counter.
    const Signature::Workspace workspace = {8 * ctas * at("team"), 4 * ctas * at("tile_m") * at("tile_n"),
                                            static_cast<int>(at("reduction")),
                                            static_cast<int>(at("split_k"))};
    s_.add_workspace(has("in_workspace") ? std::optional(workspace) : std::nullopt);
  }

  /// Boxes that are 128 B wide are swizzled.
  void map(const Place<TensorMap>& place, const Matrix& own, const Expr& box_rows, Int box_columns) {
    s_.maps.push_back({place,
                       own.base,
                       map_type_of_size(own.element_bytes),
                       {{own.columns, own.element_bytes, box_columns},
                        {own.rows, own.pitch, box_rows},
                        {own.batches, own.stride, 1}},
                       box_columns * own.element_bytes == swizzle_bytes});
  }

  void map_for_loads(const std::string& name, const std::string& operand, const Matrix& own) {
    const auto place = s_.add<LoadMaps>("LoadMaps", name);
    const Int rows = at(operand + (has(operand + "_transposed") ? "_box_columns" : "_box_rows"));
    const Expr promotion = pipeline_.lookup(operand + "_promotion_bytes").value_or(swizzle_bytes);
    const auto add_map = [&](const Place<TensorMap>& member, const Expr& box_rows) {
      map(member, own, box_rows, swizzle_bytes / own.element_bytes);
      s_.maps.back().promotion_bytes = static_cast<int>(promotion.evaluate(values_));
    };
    add_map(place.member(&LoadMaps::whole, "whole"), rows);
    add_map(place.member(&LoadMaps::last, "last"), (own.rows - 1) % rows + 1);
  }

  void map_bands(const std::string& name, const Expr& offset, const Expr& band_bytes, Int lines) {
    const Expr bands = local("half_bands", packed_.bands / at("halves"));
    for (Int half = 0; half < at("halves"); ++half) {
      const auto place = s_.add<BandsMap>("BandsMap", name + (half == 0 ? "_map" : "_up_map"));
      s_.maps.push_back({place.member(&BandsMap::map, "map"),
                         b_.base + offset + half * bands * band_bytes,
                         MapUint16,
                         {{64, 2, 64},
                          {band_bytes / 128, 128, lines},
                          {bands, band_bytes, at("b_tile_rows") / 64},
                          {b_.batches, b_.stride, 1}},
                         false});
    }
  }

  void add_maps() {
    if (has("a_by_tma")) map_for_loads("a_maps", "a", a_);
    if (has("b_by_tma") && !has("packed")) {
      Matrix half = b_;
      (has("b_transposed") ? half.columns : half.rows) = n_ / at("halves");
      map_for_loads("b_maps", "b", half);
      half.base =
          half.base + (has("b_transposed") ? half.columns * half.element_bytes : half.rows * half.pitch);
      if (has("gated")) map_for_loads("b_up_maps", "b", half);
    }
    for (const auto& [name, width] :
         {std::pair{"d_map", Int{swizzle_elements}}, {"d_tail_map", at("tail_width")}}) {
      if (!has("stores_by_tma") || width == 0) continue;
      map(s_.add<TensorMap>("TensorMap", name), d_, has("swapped") ? width : mma_rows,
          has("swapped") ? mma_rows : width);
      s_.maps.back().type = at("dtype_d") == OutBf16 ? MapBf16 : MapFp16;
    }
    if (!has("packed")) return;
    map_bands("codes", PackedLayout::header_bytes, packed_.band_code_bytes,
              at("tile_k") * at("weight_bits") / 16);
    map_bands("scales", packed_.scales_offset(), packed_.band_scale_bytes,
              at("stage_groups") * (1 + at("zero_points")));
  }

  static constexpr Int longest_stride = (Int{1} << 38) - 1;

  const Pipeline& pipeline_;
  const Values& values_;
  const ArgumentStruct& x_ = arguments();
  Signature s_ = {x_};
  Expr m_ = x_["m"], n_ = x_["n"], k_ = x_["k"];
  Expr batches_ = local("batches", max(1, x_["batch"]));
  /// In clusters.
  Expr rows_ = local("rows", ceil_div(m_, at("tile_m") * at("cluster_m")));
  Expr columns_ = local("columns", ceil_div(n_, at("tile_n") * at("cluster_n")));
  LayoutOf<Expr> packed_ = LayoutOf<Expr>::of(n_, k_, static_cast<int>(at("weight_bits")),
                                              static_cast<int>(at("group_size")), has("zero_points"));
  Matrix a_ = matrix("a", m_, k_, has("a_transposed"), at("input_bytes"), batches_);
  Matrix b_ = matrix_b();
  Matrix c_ = matrix("c", m_, n_, false, at("output_bytes"), batches_);
  Matrix d_ = matrix("d", m_, n_ / at("halves"), false, at("output_bytes"), batches_);
  Refusal bad_size_ = has("gated") || has("grouped") ? bad_size_with_options : bad_size;
  Refusal bad_pitch_ = has("packed") ? bad_packed_pitch : bad_pitch;
};

}  // namespace

const ArgumentStruct& arguments() {
  static const ArgumentStruct fields(embedded_section("include/wsmodel/gemm_arguments.h", "fields"));
  return fields;
}

Signature signature(const Pipeline& pipeline, const Values& values) {
  return SignatureBuilder(pipeline, values).build();
}

}  // namespace wsmodel::gemm
