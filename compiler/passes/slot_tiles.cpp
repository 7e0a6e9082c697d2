#include "compiler/passes/slot_tiles.h"

#include <fmt/format.h>

#include <algorithm>

namespace wsmodel::compiler {

int SlotTiles::make_tile(const Operation& fill, Formula read) {
  const int channel = fill.numbers[1];
  const Shape& shape = k_.program.values[fill.results[0]].shape;
  std::set<Multiplied> uses;
  for_each_operation(k_.program.body, [&](const Operation& get) {
    if (get.kind == Operation::Kind::Get && get.numbers[0] == channel)
      uses.merge(std::set(facts_[get.results[fill.numbers[2]]].multiplied));
  });
  const int bytes = bytes_of(read->type);
  int inner = k_.affine.contiguous_dimension(read->operands[0], shape);
  // wgmma takes FP8 only with the summed dimension contiguous.
  if (!uses.empty() && (inner < 0 || bytes == 1)) inner = uses.begin()->summed;
  if (inner < 0) inner = static_cast<int>(shape.size()) - 1;
  const bool is_vector = shape.size() == 1;
  if (!k_.always(divides(is_vector ? 4 : 16, shape[inner] * bytes)))
    k_.program.refuse(fill.line,
                      "a channel's matrices have rows of a multiple of 16 B, and its vectors of 4 B");
  return k_.add(SharedTile{.name = k_.program.roles.value_or(Roles{}).channels[channel].name,
                           .type = read->type,
                           .shape = shape,
                           .source = is_vector ? SharedTile::Source::Words : SharedTile::Source::Copy,
                           .inner = inner,
                           .channel = channel});
}

void SlotTiles::fill(const Operation& fill, Formula read) {
  if (k_.f.may_be_written(fill.numbers[0]))
    k_.program.refuse(fill.line,
                      "the role dma runs ahead, so it may not load from a storage that the kernel writes");
  if (std::ranges::any_of(fill.operands, [&](ValueId id) { return facts_[id].level == Level::Data; }))
    k_.program.refuse(fill.line,
                      "the role dma works out addresses from scalars and vectors of integers alone");
  if (read->kind != Node::Kind::Read) k_.program.refuse(fill.line, "the mask of this load is always off");
  const auto [entry, is_new] = tiles_.try_emplace({fill.numbers[1], fill.numbers[2]});
  if (is_new) entry->second = make_tile(fill, read);
  const SharedTile& tile = k_.tiles[entry->second];
  Statement fetch = {Statement::Kind::Fetch, fill.line, entry->second, tile.shape, read};
  fetch.may_multicast = fill.numbers[3] != 0;
  fetches_[fill.numbers[1]].emplace(entry->second, std::move(fetch));
}

Block SlotTiles::put(const Operation& put) {
  Block fetches;
  for (auto& [tile, fetch] : std::exchange(fetches_[put.numbers[0]], {})) fetches.push_back(std::move(fetch));
  return fetches;
}

bool SlotTiles::move_on(const Operation& operation) {
  const std::size_t before = latest_.size();
  const auto forget = [&](const Operation& each) {
    if (each.kind == Operation::Kind::Get) latest_.erase(each.numbers[0]);
  };
  forget(operation);
  if (operation.kind == Operation::Kind::For) for_each_operation(operation.regions[0], forget);
  return latest_.size() < before;
}

void SlotTiles::check_carried(ValueId id, int line) const {
  const Operation& definer = *facts_[id].definer;
  if (definer.kind == Operation::Kind::View) check_carried(definer.operands[0], line);
  if (definer.kind == Operation::Kind::Get)
    k_.program.refuse(
        definer.line,
        fmt::format("this tile stays in its slot, so the loop or the branch in line {} cannot hand it on; "
                    "get it in the block that reads it",
                    line));
}

void SlotTiles::check_read(ValueId id, int line) const {
  const Operation& get = *facts_[id].definer;
  if (get.kind != Operation::Kind::Get) return;
  if (const auto found = latest_.find(get.numbers[0]); found != latest_.end() && found->second == &get)
    return;
  k_.program.refuse(line, "this reads a tile that was got" + k_.symbols.place(get.line) +
                              ", and its channel has been got again since");
}

}  // namespace wsmodel::compiler
