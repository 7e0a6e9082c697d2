#include "compiler/passes/fetches.h"

#include <algorithm>

namespace wsmodel::compiler {

FetchChooser::FetchChooser(Kernel& kernel, const std::vector<ValueFacts>& facts, bool fetches_rows)
    : k_(kernel), facts_(facts), fetches_rows_(fetches_rows) {
  for_each_operation(k_.program.body, [&](const Operation& each) {
    all_loops_ += static_cast<int>(each.kind == Operation::Kind::For && facts_[each.operands[0]].is_needed);
  });
  for (std::size_t id = 0; id < facts_.size(); ++id) {
    has_dots_ |= !facts_[id].multiplied.empty();
    if (facts_[id].is_needed) highest_rank_ = std::max(highest_rank_, k_.program.values[id].shape.size());
  }
}

bool FetchChooser::is_known_ahead(const Operation& load) const {
  const ValueFacts& own = facts_[load.results[0]];
  const auto is_data = [&](ValueId operand) { return facts_[operand].level == Level::Data; };
  return own.level == Level::Data && own.control != Level::Data && !k_.f.may_be_written(load.numbers[0]) &&
         std::ranges::none_of(load.operands, is_data);
}

std::optional<SharedTile> FetchChooser::claim_tile(ValueId id, Formula read) {
  if (read->kind != Node::Kind::Read) return std::nullopt;
  using Source = SharedTile::Source;
  const ValueFacts& own = facts_[id];
  const Value& value = k_.program.values[id];
  const Shape& shape = value.shape;
  const std::string& name = value.name.empty() ? k_.program.arguments[read->id].name : value.name;
  if (own.is_unpacked) {
    if (!has_aligned_rows(read, shape)) return std::nullopt;
    return SharedTile{name, read->type, shape, Source::Rows, static_cast<int>(shape.size()) - 1};
  }
  if (k_.has_large_dots && shape.size() < 2) {
    // Nothing hides the wait for a vector or a scalar in a loop, or after the last.
    const bool is_exposed = own.is_in_loop || k_.loops == all_loops_;
    if (!is_exposed || !is_in_words(read, at_least_vector(shape))) return std::nullopt;
    return SharedTile{name, read->type, at_least_vector(shape), Source::Words, 0};
  }
  const int bytes = bytes_of(read->type);
  int inner = k_.affine.contiguous_dimension(read->operands[0], shape);
  const bool has_whole_runs = inner >= 0 && k_.always(divides(16, shape[inner] * bytes));
  if (!k_.has_large_dots && !(has_whole_runs && is_in_aligned_rows(id, read))) return std::nullopt;
  if (k_.has_large_dots && own.multiplied.empty() &&
      !(has_whole_runs && (own.leads_to_dot || own.is_in_loop || claims_room(shape, bytes)) &&
        lane_fetches_++ < k_.economies.most_lane_fetches))
    return std::nullopt;
  // wgmma takes FP8 only with the summed dimension contiguous.
  if (!own.multiplied.empty() && (inner < 0 || bytes == 1)) inner = own.multiplied.begin()->summed;
  return SharedTile{name, read->type, shape, k_.has_large_dots ? Source::Copy : Source::Rows, inner};
}

bool FetchChooser::is_in_words(Formula read, const Shape& shape) {
  const int bytes = bytes_of(read->type);
  const bool has_words = bytes >= 4 || (k_.affine.contiguous_dimension(read->operands[0], shape) == 0 &&
                                        k_.always(divides(4, shape[0] * bytes)));
  return has_words && read->is_pure();
}

bool FetchChooser::claims_room(const Shape& shape, int element_bytes) {
  constexpr Int most_bytes = Int{64} << 10;
  const Expr all = epilogue_bytes_ + shape[0] * shape[1] * element_bytes;
  const auto fits = [&](const Values& config) { return all.evaluate(config) <= most_bytes; };
  if (2 * std::ranges::count_if(k_.program.configs, fits) <= std::ssize(k_.program.configs)) return false;
  epilogue_bytes_ = all;
  return true;
}

bool FetchChooser::is_in_aligned_rows(ValueId id, Formula read) {
  if (!fetches_rows_ || has_dots_ || !facts_[id].differs_by_program ||
      k_.program.values[id].shape.size() < highest_rank_)
    return false;
  return has_aligned_rows(read, k_.program.values[id].shape);
}

bool FetchChooser::has_aligned_rows(Formula read, const Shape& shape) {
  const Window window = k_.affine.window_of(read->operands[0], read->operands[1], shape, true);
  const auto is_aligned = [&](Formula elements) {
    return elements == nullptr || k_.affine.multiple_of(elements) * bytes_of(read->type) >= 16;
  };
  return window.holds->equals(1) && k_.program.arguments[read->id].multiple == 16 &&
         is_aligned(window.origin) && is_aligned(window.pitch) && is_aligned(window.columns);
}

}  // namespace wsmodel::compiler
