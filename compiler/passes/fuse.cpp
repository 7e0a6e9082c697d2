#include <algorithm>

#include "compiler/passes/fetches.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/value_formulas.h"

namespace wsmodel::compiler {
namespace {

class Fuser {
 public:
  Fuser(Kernel& kernel, bool fetches_rows)
      : k_(kernel),
        f_(kernel.f),
        program_(kernel.program),
        facts_(find_value_facts(kernel.f, kernel.has_large_dots)),
        slots_(kernel, facts_),
        values_(kernel, facts_, slots_),
        fetches_(kernel, facts_, fetches_rows) {}

  Block run() && {
    Block body;
    out_ = &body;
    translate(program_.body);
    return body;
  }

 private:
  using Made = Statement::Kind;
  using Source = SharedTile::Source;

  [[nodiscard]] const Value& value(ValueId id) const { return program_.values[id]; }
  Formula whole(ValueId id) { return values_.whole(id); }

  Statement& emit(Made kind, int target, Shape shape, Formula formula) {
    return out_->emplace_back(Statement{kind, values_.line, target, std::move(shape), formula});
  }
  int variable_like(ValueId id, const std::string& name = {}) {
    const Value& own = value(id);
    return k_.add(Variable{name.empty() ? own.name : name, own.type, own.shape, false,
                           facts_[id].level != Level::Data});
  }
  void assign(int variable, Formula formula) {
    emit(Made::Assign, variable, k_.variables[variable].shape, formula);
  }
  void keep(ValueId id, Formula formula) {
    const int variable = variable_like(id);
    assign(variable, formula);
    values_.variables[id] = variable;
  }
  int share(ValueId id, Source source, int inner = -1) {
    const int tile = k_.add(SharedTile{value(id).name, value(id).type, value(id).shape, source, inner});
    emit(Made::Share, tile, value(id).shape, whole(id));
    return tile;
  }

  void translate(const Region& region) {
    for (const Operation& operation : region.operations) {
      values_.line = operation.line;
      const std::size_t earlier = out_->size();
      if (steers(operation)) {
        translate_steering(operation);
      } else if (!operation.regions.empty()) {
        operation.kind == Operation::Kind::For ? translate_loop(operation) : translate_branch(operation);
      } else if (operation.results.empty() ||
                 (writes_memory(operation) && !facts_[operation.results[0]].is_needed)) {
        translate_effect(operation);
      } else if (facts_[operation.results[0]].is_needed) {
        translate_value(operation, operation.results[0]);
      }
      values_.line = operation.line;
      for (const ValueId result : operation.results) prepare_operands(result);
      for (Statement& made : std::span(*out_).subspan(earlier)) made.is_of_dma = operation.is_of_dma;
    }
  }

  void move_on(const Operation& operation) {
    if (slots_.move_on(operation)) values_.forget();
  }

  void translate_steering(const Operation& operation) {
    using enum Operation::Kind;
    if (operation.kind == Dot) return translate_dot(operation, operation.results[0]);
    const int number = operation.numbers[0];
    if (operation.kind == Fill) slots_.fill(operation, whole(operation.results[0]));
    if (operation.kind == Put) std::ranges::move(slots_.put(operation), std::back_inserter(*out_));
    if (operation.kind == Consumed) emit(Made::Consumed, number, {}, nullptr);
    if (operation.kind == Wait) emit(Made::Wait, number, {}, nullptr);
    if (operation.kind != Get) return;
    move_on(operation), slots_.note_got(operation);
    emit(Made::Get, number, {}, nullptr);
    for (std::size_t place = 0; const ValueId id : operation.results)
      values_.shared[id] = slots_.tile(number, place++);
  }

  void translate_effect(const Operation& operation) {
    if (operation.kind == Operation::Kind::Barrier) {
      emit(Made::Order, 0, {}, nullptr);
      return;
    }
    if (operation.kind == Operation::Kind::Print) {
      emit(Made::Print, 0, value(operation.operands[0]).shape, whole(operation.operands[0])).name =
          format_of(program_, operation);
      return;
    }
    const Formula mask = whole(operation.operands[1]);
    if (mask->equals(0)) return;
    Statement& store = emit(Made::Store, operation.numbers[0], value(operation.operands[0]).shape,
                            whole(operation.operands[2]));
    store.offset = whole(operation.operands[0]), store.mask = mask;
    store.op = operation.op;
  }

  /// One thread updates each element, and passes what it found to the others that hold it.
  void translate_atomic(const Operation& atomic, ValueId id) {
    const Value& own = value(id);
    const std::vector<ValueId>& x = atomic.operands;
    const int tile = k_.add(SharedTile{own.name, own.type, at_least_vector(own.shape), Source::Exchange,
                                       own.shape.empty() ? 0 : -1});
    emit(Made::Order, 0, {}, nullptr);
    emit(Made::Share, tile, own.shape,
         f_.atomic(*atomic.op, atomic.numbers[0], {whole(x[0]), whole(x[1]), whole(x[2])}));
    keep_from(id, tile);
  }

  void keep_from(ValueId id, int tile) {
    const std::size_t rank = value(id).shape.size();
    keep(id, k_.shared(tile,
                       rank == 0 ? ValueFormulas::Indices{f_.constant(Type::I32, 0)} : f_.coordinates(rank)));
  }

  void translate_value(const Operation& operation, ValueId id) {
    const ValueFacts& own = facts_[id];
    if (operation.kind == Operation::Kind::Dot) return translate_dot(operation, id);
    if (operation.kind == Operation::Kind::Atomic) return translate_atomic(operation, id);
    if (operation.kind == Operation::Kind::Unpack) return translate_unpacking(operation, id);
    if (operation.kind == Operation::Kind::Reduce) {
      const ValueId source = operation.operands[0];
      Statement& reduce =
          emit(Made::Reduce, values_.variables[id] = variable_like(id), value(source).shape, whole(source));
      reduce.op = operation.op, reduce.dimension = operation.numbers[0];
      return;
    }
    if (operation.kind == Operation::Kind::Scan) {
      values_.shared[id] = share(operation.operands[0], Source::Exchange);
      Statement& scan = out_->back();
      scan.op = operation.op, scan.dimension = operation.numbers[0],
      scan.is_reversed = operation.numbers[1] != 0;
      return;
    }
    if (operation.kind == Operation::Kind::Gather && facts_[operation.operands[0]].level == Level::Data)
      values_.gathered[id] = share(operation.operands[0], Source::Exchange);
    if (operation.kind == Operation::Kind::Load && !program_.roles && fetch(operation, id)) return;
    if (own.is_kept &&
        std::ranges::any_of(own.multiplied, [&](const Multiplied& how) { return is_packed(id, how); })) {
      const int packed = pack(id);
      values_.variables[id] = packed;
      return;
    }
    if (own.is_kept) return keep(id, whole(id));
    if (own.level != Level::Pure || !value(id).shape.empty()) return;
    const Formula formula = whole(id);
    const bool is_worth_a_name = !value(id).name.empty() || formula->kind == Node::Kind::Read ||
                                 formula->is("div") || formula->is("rem");
    if (is_worth_a_name && !formula->operands.empty())
      emit(Made::Let, 0, {}, formula).name = k_.numbered(value(id).name);
  }

  /// Returns whether the DMA role makes this load.
  bool fetch(const Operation& load, ValueId id) {
    if (!fetches_.is_known_ahead(load)) return false;
    const Formula read = whole(id);
    const std::optional<SharedTile> own = fetches_.claim_tile(id, read);
    if (!own) return false;
    const int tile = k_.add(*own);
    if (own->source == Source::Words) {
      fetch_words(id, tile, read);
      return true;
    }
    emit(Made::Fetch, tile, own->shape, read);
    if (facts_[id].is_unpacked) {
      packed_[id] = tile;
    } else if (k_.has_large_dots) {
      values_.shared[id] = tile;
    } else {
      const Formula held = k_.shared(tile, f_.coordinates(own->shape.size()));
      keep(id, f_.select(read->operands[1], held, read->operands[2]));
    }
    return true;
  }

  /// The vectors and scalars of a block share a slot, so their fetches stand together.
  void fetch_words(ValueId id, int tile, Formula read) {
    const auto latest = std::find_if(out_->rbegin(), out_->rend(), [&](const Statement& each) {
      return each.kind == Made::Fetch && k_.tiles[each.target].source == Source::Words;
    });
    out_->insert(latest == out_->rend() ? out_->end() : latest.base(),
                 {Made::Fetch, values_.line, tile, k_.tiles[tile].shape, read, 0});
    value(id).shape.empty() ? keep_from(id, tile) : void(values_.shared[id] = tile);
  }

  void translate_unpacking(const Operation& operation, ValueId id) {
    const std::vector<ValueId>& words = operation.operands;
    if (!packed_.contains(words[0]) || !packed_.contains(words[1]))
      program_.refuse(values_.line,
                      "packed weights must be loaded ahead, so their place may follow from no tile, and the "
                      "kernel may not write their storage");
    Statement& unpack = emit(Made::Unpack, values_.variables[id] = packed_like(id), value(id).shape, nullptr);
    unpack.a.id = packed_.at(words[0]), unpack.b.id = packed_.at(words[1]);
    unpack.packing = Packing::of(operation);
  }

  /// Warpgroups side by side share a first operand only through shared memory.
  [[nodiscard]] bool needs_two_warpgroups_across() const {
    bool needs = k_.economies.shares_first_operands;
    for_each_operation(k_.program.body, [&](const Operation& each) {
      needs = needs || (each.kind == Operation::Kind::Dot &&
                        k_.always(widest_wgmma < value(each.results[0]).shape[1]));
    });
    return needs;
  }

  /// wgmma takes TF32 only with K contiguous, and has no exact form.
  [[nodiscard]] bool is_for_warps(Type operand) const { return !k_.has_large_dots || operand == Type::Fp32; }

  /// A warp has the first operand in registers, and reads the second from shared memory in any order.
  void prepare_for_warps(ValueId id, const Multiplied& how, DotOperand& operand) {
    if (!how.is_first) {
      operand.id = values_.shared.contains(id) ? values_.shared.at(id) : share(id, Source::Exchange);
      return;
    }
    const Value& own = value(id);
    const int other = 1 - how.summed;
    operand = {true,
               k_.add(Variable{.name = own.name,
                               .type = own.type,
                               .shape = {own.shape[other], own.shape[how.summed]},
                               .is_operand = true}),
               1};
    assign(operand.id, values_.element(id, {f_.coordinate(other), f_.coordinate(how.summed)}));
  }

  /// Whether wgmma takes a computed value from registers.
  [[nodiscard]] bool is_packed(ValueId id, const Multiplied& how) const {
    return k_.has_large_dots && how.is_first && how.summed == 1 && bytes_of(value(id).type) == 2 &&
           !needs_two_warpgroups_across();
  }
  int packed_like(ValueId id, const std::string& name = {}) {
    const Value& own = value(id);
    return k_.add(Variable{.name = name.empty() ? own.name : name,
                           .type = own.type,
                           .shape = own.shape,
                           .is_packed = true,
                           .is_operand = true});
  }
  int pack(ValueId id) {
    if (values_.variables.contains(id) && k_.variables[values_.variables.at(id)].is_packed)
      return values_.variables.at(id);
    const int variable = packed_like(id);
    assign(variable, whole(id));
    return variable;
  }

  /// Where a dot's operand is defined, it goes to where wgmma reads it: once, however many loops lie between.
  void prepare_operands(ValueId id) {
    const Value& own = value(id);
    for (const Multiplied& how : facts_[id].multiplied) {
      const bool is_fp8 = bytes_of(own.type) == 1;
      DotOperand& operand = operands_[{id, how}] = {.summed = how.summed};
      if (is_for_warps(own.type)) {
        prepare_for_warps(id, how, operand);
        continue;
      }
      if (values_.shared.contains(id) && k_.tiles[values_.shared.at(id)].is_swizzled() &&
          (!is_fp8 || k_.tiles[values_.shared.at(id)].inner == how.summed)) {
        operand.id = values_.shared.at(id);
      } else if (is_packed(id, how)) {
        operand.is_in_registers = true, operand.id = pack(id);
        continue;
      } else {
        operand.id = share(id, Source::Operand, is_fp8 ? how.summed : -1);
      }
      SharedTile& tile = k_.tiles[operand.id];
      tile.is_multiplied = true;
      (how.is_first ? tile.as_rows : tile.as_columns) |= 1U << (1 - how.summed);
    }
  }

  void translate_dot(const Operation& operation, ValueId id) {
    const Formula sums = whole(operation.operands[2]);
    const int variable = values_.variables[id] = variable_like(id);
    if (!sums->equals(0)) assign(variable, sums);
    Statement& dot = emit(is_for_warps(value(operation.operands[0]).type) ? Made::WarpDot : Made::Dot,
                          variable, value(id).shape, nullptr);
    dot.is_exact = is_exact_dot(operation), dot.is_async = operation.is_async;
    for (DotOperand* operand : {&dot.a, &dot.b}) {
      const auto source = source_of_operand(program_, facts_, operation, operand == &dot.a);
      slots_.check_read(source.first, values_.line);
      *operand = operands_.at(source);
    }
    dot.clears = sums->equals(0);
  }

  [[nodiscard]] bool has_variable(ValueId id) const {
    return facts_[id].is_needed && !facts_[id].has_closed_form;
  }

  /// For a value of a loop or a branch. An operand is carried as wgmma takes it.
  int carrier_of(ValueId id, const std::string& name) {
    if (!facts_[id].becomes_first_operand || !is_packed(id, {true, 1})) return variable_like(id, name);
    return packed_like(id, name);
  }

  /// All the new values are worked out before any replaces an old one.
  void yield(const Region& region, std::span<const ValueId> targets) {
    std::vector<std::pair<int, int>> copies;
    for (std::size_t i = 0; i < targets.size(); ++i) {
      if (!has_variable(targets[i])) continue;
      slots_.check_carried(region.yields[i], facts_[targets[i]].definer->line);
      const int next = carrier_of(targets[i], "next");
      assign(next, whole(region.yields[i]));
      copies.emplace_back(values_.variables.at(targets[i]), next);
    }
    for (const auto& [target, next] : copies)
      assign(target, k_.element(next, f_.coordinates(k_.variables[next].shape.size())));
  }

  Block translated(const Region& region, std::span<const ValueId> targets) {
    Block block;
    Block* const outer = std::exchange(out_, &block);
    for (const ValueId argument : region.arguments) prepare_operands(argument);
    translate(region);
    yield(region, targets);
    out_ = outer;
    if (std::ranges::all_of(block, [](const Statement& each) { return each.kind == Made::Let; }))
      block.clear();
    return block;
  }

  void translate_loop(const Operation& operation) {
    const Region& region = operation.regions[0];
    const auto carried = std::span(region.arguments).subspan(1);
    if (!facts_[operation.operands[0]].is_needed) return;
    for (std::size_t i = 0; i < carried.size(); ++i) {
      if (!has_variable(carried[i])) continue;
      slots_.check_carried(operation.operands[3 + i], values_.line);
      const int variable = carrier_of(carried[i], value(region.yields[i]).name);
      assign(variable, whole(operation.operands[3 + i]));
      values_.variables[carried[i]] = values_.variables[operation.results[i]] = variable;
    }
    const int loop = values_.loops[&operation] = k_.loops++;
    move_on(operation);
    Block body = translated(region, carried);
    values_.line = operation.line;
    if (body.empty()) return;
    const bool has_condition = is_conditional(operation);
    Statement& made =
        emit(Made::For, loop, {},
             has_condition ? f_.convert(whole(carried[0]), Type::I32) : values_.trips_of(operation));
    made.body = std::move(body), made.is_conditional = has_condition;
  }

  void translate_branch(const Operation& operation) {
    if (!facts_[operation.operands[0]].is_needed) return;
    for (std::size_t i = 0; i < operation.results.size(); ++i) {
      const ValueId result = operation.results[i];
      if (has_variable(result))
        values_.variables[result] = carrier_of(result, value(operation.regions[0].yields[i]).name);
    }
    Block yes = translated(operation.regions[0], operation.results);
    Block no = translated(operation.regions[1], operation.results);
    if (yes.empty() && no.empty()) return;
    values_.line = operation.line;
    Statement& branch = emit(Made::If, 0, {}, whole(operation.operands[0]));
    branch.body = std::move(yes), branch.otherwise = std::move(no);
  }

  Kernel& k_;
  Formulas& f_;
  const Program& program_;
  std::vector<ValueFacts> facts_;
  SlotTiles slots_;
  ValueFormulas values_;
  FetchChooser fetches_;
  Block* out_ = nullptr;
  /// The tiles that only an `Unpack` reads.
  std::map<ValueId, int> packed_;
  std::map<std::pair<ValueId, Multiplied>, DotOperand> operands_;
};

}  // namespace

Block fuse(Kernel& kernel, bool fetches_rows) { return Fuser(kernel, fetches_rows).run(); }

}  // namespace wsmodel::compiler
