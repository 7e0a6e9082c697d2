#pragma once

#include <string>
#include <vector>

#include "model/expr/expr.h"

namespace wsmodel {

/// What a launch knows only once it has its device, and then its scheduler. These are symbols too.
namespace at_launch {

enum Slot : int { ResidentClusters, SharedTiles, Parts, SlotCount };

Expr symbol(Slot slot);

}  // namespace at_launch

/// The C struct that a launch function takes. Each field is a symbol: a number, a pointer's address or a
/// float's bits.
class ArgumentStruct {
 public:
  enum class Type : std::uint8_t { Int64, Int32, Float, Pointer };
  struct Field {
    std::string name;
    Type type;
    /// Of an array, or 0.
    int count;
    std::size_t offset;
    int slot;
  };

  /// `declarations` are the struct's fields in C, of which the first is its own size.
  explicit ArgumentStruct(std::string declarations);

  [[nodiscard]] const std::string& declarations() const { return declarations_; }
  [[nodiscard]] const std::vector<Field>& fields() const { return fields_; }
  [[nodiscard]] std::size_t size() const { return size_; }

  [[nodiscard]] Expr operator[](const std::string& name) const { return at(name, 0); }
  [[nodiscard]] Expr at(const std::string& name, int index) const;
  /// Zero if the struct has no such field.
  [[nodiscard]] Expr if_any(const std::string& name) const;

  /// Returns false for null, and for a struct that gives another size.
  bool read(const void* arguments, Values& values) const;
  /// The struct that `read` takes these values from, in whole words. It fills in the size.
  [[nodiscard]] std::vector<Int> write(Values values) const;

 private:
  std::string declarations_;
  std::vector<Field> fields_;
  std::size_t size_ = 0;
};

}  // namespace wsmodel
