#include <fmt/format.h>

#include "base/text.h"
#include "codegen/wgmma.h"
#include "compiler/lower/lowering.h"
#include "compiler/lower/statement_writer.h"

namespace wsmodel::compiler {

std::string device_code_of(const Terms& t, const Values& values) {
  const Kernel& k = t.k;
  std::string text;
  for (const char* file : {"elements", k.has_large_dots ? "wgmma_axes" : "strided_axes", "tile", "global",
                           "atomics", "shared", "dot", "warp_dot", "transfer"})
    text += fmt::format("{}\n", embedded_file(fmt::format("compiler/device/{}.cuh", file)));

  const auto operand = [&](const DotOperand& own) {
    return MmaOperand{replace_all(name_of(type_of(k, own)), "fp16", "f16"), is_transposed(k, own),
                      own.is_in_registers};
  };
  text += "// ---- The program's tiles and dots ----\n\n";
  for_each_statement(k.body, [&](const Statement& s) {
    if (s.kind == Statement::Kind::Dot)
      text +=
          "\n" +
          print_wgmma(t.width(s.shape[1]).evaluate(values), operand(s.a), operand(s.b), wgmma_name(k, s)) +
          "\n";
    if (s.kind == Statement::Kind::Unpack) {
      const Packing& form = s.packing;
      text += fmt::format(
          "inline namespace {}_t {{\nconstexpr int dtype_a = {:d}, weight_bits = {}, weight_exponent_bits = "
          "{}, "
          "group_size = {};\n"
          "constexpr bool weight_is_signed = {}, zero_points = {};\n{}\n{}}}\n",
          k.variables[s.target].name, k.variables[s.target].type == Type::Fp16, form.bits, form.exponent_bits,
          form.group_size, form.is_signed, form.zero_points, embedded_file("codegen/device/codes.cuh"),
          replace_all(std::string(embedded_file("compiler/device/unpack.cuh")), "unpack(",
                      k.variables[s.target].name + "_unpack("));
    }
    if (s.is_staged) {
      const Int bytes = t.chunk_bytes(s).evaluate(values);
      text += fmt::format("using {}_t = Shared<{}, 64, {}, {}>;\n", s.name, cuda_name(s.value->type),
                          bytes / bytes_of(s.value->type), t.slab_bytes(s).evaluate(values));
    }
    if (s.kind != Statement::Kind::Fetch && s.kind != Statement::Kind::Share) return;
    const TileTerms& own = t.tiles[s.target];
    const bool is_slice =
        k.tiles[s.target].sliced == k.tiles[s.target].inner && t.cluster_n.evaluate(values) > 1;
    text += fmt::format("using {}_t = Shared<{}, {}, {}, {}, {}{}>;\n", k.tiles[s.target].name,
                        cuda_name(k.tiles[s.target].type), own.outer.text(), own.inner.text(),
                        own.slab_bytes.text(), own.padded_outer.text(),
                        is_slice      ? ", true"
                        : own.gap > 0 ? fmt::format(", false, {}", own.gap)
                                      : "");
  });
  return text;
}

}  // namespace wsmodel::compiler
