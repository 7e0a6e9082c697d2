#include "workflows/interpret.h"

#include <algorithm>
#include <bit>

#include "compiler/program/interpreter.h"
#include "model/pipeline/binding.h"
#include "wsmodel/error.h"

namespace wsmodel {

void interpret(const Family& family, const Config& knobs, const void* arguments, const Int* storages) {
  if (!family.is_program()) throw InputError("kernel", "only a program can be interpreted");
  const compiler::Program& program = *family.program;
  const Values values = bind_settings(program.symbols, {}, {}, knobs).values;
  if (std::ranges::count(program.configs, values) == 0)
    throw InputError("config", "expected one of the listed combinations of the program's knobs");
  const ArgumentStruct& layout = family.arguments();
  Values fields{};
  if (!layout.read(arguments, fields)) throw InputError(Signature::bad_struct.text);

  std::vector<compiler::Actual> actuals;
  for (const compiler::Argument& argument : program.arguments) {
    const Int field = layout[argument.name].evaluate(fields);
    actuals.push_back(argument.is_pointer
                          ? compiler::Actual{{}, std::bit_cast<std::byte*>(field), storages[0], storages[1]}
                          : compiler::Actual{from_bits(field, argument.type)});
    storages += 2;
  }
  compiler::GridPlace grid;
  for (const int axis : {0, 1, 2}) grid.at(axis) = layout[compiler::grid_names.at(axis)].evaluate(fields);
  compiler::Interpreter(program, values, std::move(actuals), grid).run_all();
}

}  // namespace wsmodel
