#include "codegen/wgmma.h"

#include <fmt/format.h>

#include <utility>

#include "codegen/source_writer.h"

namespace wsmodel {

std::string print_wgmma(Int width, const MmaOperand& a, const MmaOperand& b, const std::string& name) {
  const bool is_fp8 = a.type.starts_with('e');
  const int depth = is_fp8 ? 32 : 16;
  const Int registers = width / 2;
  constexpr std::size_t longest_operands = 96;
  SourceWriter out;
  out.line(
      fmt::format("// d (64 x {}) = a (64 x {}) * b^T, plus d if `accumulate`. Asynchronous.", width, depth));
  out.open(fmt::format("WSMODEL_DEVICE void {}(float (&d)[{}], {} a, unsigned long long b, int accumulate)",
                       name, registers, a.in_registers ? "uint4" : "unsigned long long"));
  const Int b_operand = registers + (a.in_registers ? 4 : 1);
  out.line("asm volatile(");
  out.line(fmt::format(R"(    "{{.reg .pred p; setp.ne.b32 p, %{}, 0;\n")", b_operand + 1));
  out.line(fmt::format(R"(    "wgmma.mma_async.sync.aligned.m64n{}k{}.f32.{}.{} {{")", width, depth, a.type,
                       b.type));
  std::vector<std::string> outputs;
  std::string operands;
  for (Int i = 0; i < registers; ++i) {
    const Int run = i / 16 < registers / 16 ? 16 : 4;
    if (i % run == 0) outputs.push_back(fmt::format("WSMODEL_D{}({})", run, i));
    operands += fmt::format("%{}{}", i, i + 1 < registers ? "," : "");
    if (operands.size() < longest_operands) continue;
    out.line("    \"" + operands + "\"");
    operands.clear();
  }
  const std::string layouts = is_fp8           ? ""
                              : a.in_registers ? fmt::format(", {:d}", b.transposed)
                                               : fmt::format(", {:d}, {:d}", a.transposed, b.transposed);
  const std::string first = a.in_registers ? fmt::format("{{%{}, %{}, %{}, %{}}}", registers, registers + 1,
                                                         registers + 2, registers + 3)
                                           : fmt::format("%{}", registers);
  const std::string rest = fmt::format("}}, {}, %{}, p, 1, 1{};}}", first, b_operand, layouts);
  if (operands.size() + rest.size() > longest_operands)
    out.line("    \"" + std::exchange(operands, {}) + "\"");
  out.line("    \"" + operands + rest + "\"");
  out.wrapped("    : ", outputs, ",", "");
  out.line(fmt::format(R"(    : {}, "l"(b), "r"(accumulate));)",
                       a.in_registers ? R"("r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w))" : R"("l"(a))"));
  out.close();
  return out.text();
}

}  // namespace wsmodel
