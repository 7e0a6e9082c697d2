#include <fmt/format.h>

#include <limits>

#include "compiler/device/folded_tiles.h"
#include "compiler/lower/coder.h"
#include "compiler/lower/estimates.h"
#include "compiler/lower/lowering.h"

namespace wsmodel::compiler {
namespace {

constexpr Refusal bad_size = {
    -2, "bad_size", "an integer does not fit its type, or the grid is negative or has over 2^30 programs"};
constexpr Refusal bad_pointer = {-3, "bad_pointer",
                                 "a pointer is less aligned than the kernel was generated for"};
constexpr Refusal bad_multiple = {
    -4, "bad_multiple",
    "an integer is not 1, or no multiple of 8 or 16, where the kernel was generated for that"};

class SignatureWriter {
 public:
  SignatureWriter(const Terms& terms, const ArgumentStruct& arguments, const Values& values)
      : t_(terms), program_(terms.k.program), values_(values), x_(arguments), s_{arguments} {}

  Signature build() && {
    add_scheduler();
    for (const char* name : grid_names) s_.set(s_.add<int>("int", name), x_[name]);
    for (int index = 0; index < std::ssize(program_.arguments); ++index) add_argument(index);
    for_each_statement(t_.k.body, [&](const Statement& access) {
      if (access.is_mappable != nullptr) add_map(access);
    });
    return std::move(s_);
  }

 private:
  [[nodiscard]] Int at(const Expr& expr) const { return expr.evaluate(values_); }
  [[nodiscard]] Expr grid(int axis) const { return x_[grid_names.at(axis)]; }

  void add_scheduler() {
    s_.bounds.push_back({{grid(0), grid(1), grid(2)}, 0, most_items, bad_size});
    const Expr programs = local("programs", min(grid(0) * grid(1), most_items + 1) * grid(2));
    s_.size_checks.push_back({most_items / at(t_.cluster_n) < programs, bad_size});
    s_.is_empty = !programs;
    const Expr rows = ceil_div(grid(t_.m_axis), at(t_.cluster_m));
    Expr batches = 1;
    for (const int axis : t_.batch_axes) batches = batches * grid(axis);
    const Expr resident = at_launch::symbol(at_launch::ResidentClusters);
    if (at(t_.order) != InRows) {
      s_.set<FoldedTiles::of>(s_.add_scheduler<FoldedTiles>("FoldedTiles"), "FoldedTiles::of", rows, batches,
                              at(t_.order), at(t_.cluster_m), at(t_.persistent), resident);
      return;
    }
    // Naming the resident clusters makes the launch ask for its device first, as any does.
    const Expr launched = at(t_.persistent) != 0 ? resident : max(resident, most_items);
    s_.set<WholeTiles::of>(s_.add_scheduler<WholeTiles>("WholeTiles"), "WholeTiles::of", rows,
                           t_.n_axis ? grid(*t_.n_axis) : 1, batches, 1, at(t_.p.schedule.group), 0,
                           at(t_.cluster_m), at(t_.cluster_n), launched);
  }

  void add_argument(int index) {
    const Argument& argument = program_.arguments[index];
    const Expr given = x_[argument.name];
    if (argument.is_pointer) {
      s_.refuse(argument.multiple > 1 ? given % argument.multiple : 0, bad_pointer);
      return s_.set(s_.add<char*>("char*", argument.name), given);
    }
    if (argument.type == Type::Fp32) return s_.set(s_.add<float>("float", argument.name), given);
    if (argument.is_one) return s_.refuse(!equal(given, 1), bad_multiple);
    if (argument.multiple > 1 && t_.k.affine.relied_on().contains(index))
      s_.refuse(given % argument.multiple, bad_multiple);
    if (argument.type == Type::I64) return s_.set(s_.add<long long>("long long", argument.name), given);
    if (argument.type == Type::U64)
      return s_.set(s_.add<unsigned long long>("unsigned long long", argument.name), given);
    s_.bounds.push_back(
        {{given}, std::numeric_limits<int>::min(), std::numeric_limits<int>::max(), bad_size});
    s_.set(s_.add<int>("int", argument.name), given);
  }

  [[nodiscard]] Expr on_host(Formula formula) const {
    const auto of_leaf = [&](Formula leaf, const auto& /*operands*/) -> std::optional<Expr> {
      if (leaf->kind == Node::Kind::Constant) return at(leaf->whole);
      return leaf->kind == Node::Kind::GridSize ? grid(leaf->id) : x_[program_.arguments[leaf->id].name];
    };
    return to_expr(formula, of_leaf).value_or(0);
  }

  /// As `Corner` in transfer.cuh reads it. One that the kernel will not use gets harmless values.
  void add_map(const Statement& access) {
    const bool loads = access.kind == Statement::Kind::Fetch;
    const Argument& pointer = program_.arguments[loads ? access.value->id : access.target];
    const Int bytes = bytes_of(pointer.type);
    const Window& window = access.window;
    const Int box_rows = loads ? at(t_.tiles[access.target].outer / t_.tiles[access.target].pieces) : 64;
    const Int slab_bytes = at(loads ? t_.tiles[access.target].slab_bytes : t_.slab_bytes(access));
    const Expr is_used = local(access.name + "_is_mapped", on_host(access.is_mappable));
    const Expr pitch = local(access.name + "_pitch", select(is_used, on_host(window.pitch) * bytes, 16));
    const Expr columns = window.columns != nullptr ? select(is_used, on_host(window.all_columns), 1)
                                                   : at(access.shape[window.inner]);
    constexpr Int rows = Int{1} << 30;
    s_.maps.push_back({s_.add<TensorMap>("TensorMap", access.name + "_map"),
                       // An empty tensor's address may be null.
                       max(x_[pointer.name], 4096),
                       access.op == nullptr         ? map_type_of_size(bytes)
                       : bytes == 4                 ? MapFp32
                       : pointer.type == Type::Bf16 ? MapBf16
                                                    : MapFp16,
                       {{columns, bytes, slab_bytes / bytes},
                        {rows, pitch, box_rows},
                        {2 * rows, 16, 1},
                        {rows + 1, 16 * rows - pitch, 1}},
                       slab_bytes > 16});
  }

  const Terms& t_;
  const Program& program_;
  const Values& values_;
  const ArgumentStruct& x_;
  Signature s_;
};

}  // namespace

std::string declare_arguments(const Program& program) {
  std::string text = fmt::format("  size_t size;  // Of this struct.\n  int64_t {}, {}, {};\n", grid_names[0],
                                 grid_names[1], grid_names[2]);
  for (const Argument& argument : program.arguments) {
    const char* const type = argument.is_pointer           ? "void*"
                             : argument.type == Type::Fp32 ? "float"
                                                           : "int64_t";
    const std::string remark =
        argument.is_pointer
            ? fmt::format("  // {}, aligned to {} B.", name_of(argument.type), argument.multiple)
        : argument.is_one       ? "  // Always 1."
        : argument.multiple > 1 ? fmt::format("  // A multiple of {}.", argument.multiple)
                                : "";
    text += fmt::format("  {} {};{}\n", type, argument.name, remark);
  }
  return text;
}

Signature signature_of(const Terms& terms, const ArgumentStruct& arguments, const Values& values) {
  return SignatureWriter(terms, arguments, values).build();
}

}  // namespace wsmodel::compiler
