#include "codegen/signature/arguments.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <stdexcept>

#include "codegen/specialize/syntax.h"

namespace wsmodel {
namespace {

using Type = ArgumentStruct::Type;

std::size_t bytes_of(Type type) { return type == Type::Int32 || type == Type::Float ? 4 : 8; }

template <class T>
Int load(const char* address) {
  T value{};
  std::memcpy(&value, address, sizeof value);
  return value;
}

}  // namespace

Expr at_launch::symbol(Slot slot) {
  constexpr std::array names = {"resident", "shared_tiles", "parts"};
  return Expr::symbol(names.at(slot), slot);
}

ArgumentStruct::ArgumentStruct(std::string declarations) : declarations_(std::move(declarations)) {
  int slot = at_launch::SlotCount;
  for (const specialize::Statement& line : specialize::parse(declarations_)) {
    const Type type = line.has("*")       ? Type::Pointer
                      : line.has("float") ? Type::Float
                      : line.has("int")   ? Type::Int32
                                          : Type::Int64;
    for (const std::string& name : specialize::declared_in(line.head)) {
      const specialize::Token& after = std::ranges::find(line.head, name, &specialize::Token::text)[1];
      const int count = after.is_group('[') ? std::stoi(after.inside.at(0).text) : 0;
      size_ += -size_ % bytes_of(type);
      fields_.push_back({name, type, count, size_, slot});
      size_ += bytes_of(type) * std::max(1, count), slot += std::max(1, count);
    }
  }
  size_ += -size_ % sizeof(std::size_t);
  if (slot > max_symbols) throw std::logic_error("a kernel has too many arguments");
}

Expr ArgumentStruct::at(const std::string& name, int index) const {
  const auto field = std::ranges::find(fields_, name, &Field::name);
  if (field == fields_.end()) throw std::logic_error("no argument is named " + name);
  const std::string text = "x." + name + (field->count > 0 ? fmt::format("[{}]", index) : "");
  return Expr::symbol(field->type == Type::Pointer ? "address(" + text + ")"
                      : field->type == Type::Float ? "bits(" + text + ")"
                                                   : text,
                      field->slot + index);
}

Expr ArgumentStruct::if_any(const std::string& name) const {
  return std::ranges::count(fields_, name, &Field::name) > 0 ? at(name, 0) : 0;
}

std::vector<Int> ArgumentStruct::write(Values values) const {
  std::vector<Int> words(size_ / sizeof(Int));
  values[fields_.front().slot] = static_cast<Int>(size_);
  for (const Field& field : fields_) {
    const std::size_t bytes = bytes_of(field.type);
    for (int i = 0; i < std::max(1, field.count); ++i)
      std::memcpy(reinterpret_cast<char*>(words.data()) + field.offset + i * bytes, &values[field.slot + i],
                  bytes);
  }
  return words;
}

bool ArgumentStruct::read(const void* arguments, Values& values) const {
  const char* const bytes = static_cast<const char*>(arguments);
  if (bytes == nullptr || load<Int>(bytes) != static_cast<Int>(size_)) return false;
  for (const Field& field : fields_) {
    for (int i = 0; i < std::max(1, field.count); ++i) {
      const char* const own = bytes + field.offset + i * bytes_of(field.type);
      values[field.slot + i] = field.type == Type::Int32   ? load<std::int32_t>(own)
                               : field.type == Type::Float ? load<std::uint32_t>(own)
                                                           : load<Int>(own);
    }
  }
  return true;
}

}  // namespace wsmodel
