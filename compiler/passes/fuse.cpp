#include <algorithm>

#include "compiler/passes/passes.h"
#include "compiler/passes/slot_tiles.h"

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
        fetches_rows_(fetches_rows) {
    for_each_operation(program_.body, [&](const Operation& each) {
      all_loops_ += static_cast<int>(each.kind == Operation::Kind::For && facts_[each.operands[0]].is_needed);
    });
    for (std::size_t id = 0; id < facts_.size(); ++id) {
      has_dots_ |= !facts_[id].multiplied.empty();
      if (facts_[id].is_needed) highest_rank_ = std::max(highest_rank_, program_.values[id].shape.size());
    }
  }

  Block run() && {
    Block body;
    out_ = &body;
    translate(program_.body);
    return body;
  }

 private:
  using Indices = std::vector<Formula>;
  using Made = Statement::Kind;
  using Source = SharedTile::Source;

  // ---- Values as formulas ----

  [[nodiscard]] const Value& value(ValueId id) const { return program_.values[id]; }
  Formula whole(ValueId id) { return element(id, f_.coordinates(value(id).shape.size())); }

  Formula element(ValueId id, Indices at) {
    at.resize(value(id).shape.size());
    if (variables_.contains(id)) return k_.element(variables_.at(id), at);
    slots_.check_read(id, line_);
    if (shared_.contains(id)) return k_.shared(shared_.at(id), at);
    const auto [entry, is_new] = elements_.try_emplace({id, at});
    if (is_new) entry->second = worked_out(id, at);
    return entry->second;
  }

  Formula worked_out(ValueId id, const Indices& at) {
    const Operation& definer = *facts_[id].definer;
    const Type type = value(id).type;
    const int number = definer.numbers.empty() ? 0 : definer.numbers[0];
    const auto operands = [&](std::size_t first = 0) {
      Indices all;
      for (const ValueId operand : std::span(definer.operands).subspan(first))
        all.push_back(element(operand, at));
      return all;
    };
    using enum Operation::Kind;
    switch (definer.kind) {
      case Constant: return f_.constant(type, definer.whole, definer.real);
      case Argument: return f_.leaf(Node::Kind::Argument, type, number);
      case ProgramId: return f_.leaf(Node::Kind::ProgramId, type, number);
      case GridSize: return f_.leaf(Node::Kind::GridSize, type, number);
      case Iota: return at[0];
      case Map: return f_.map(definer.op->name, operands());
      case Select: return f_.leaf(Node::Kind::Select, type, 0, operands());
      case Convert: return f_.convert(operands()[0], type);
      case Reinterpret: return f_.leaf(Node::Kind::Reinterpret, type, 0, operands());
      case Fill:
      case Load: return f_.leaf(Node::Kind::Read, type, number, operands());
      case Gather:
        return gathered_.contains(id) ? k_.shared(gathered_.at(id), operands(1))
                                      : element(definer.operands[0], operands(1));
      case View: {
        Indices inner;
        for (const int dimension : definer.numbers) inner.push_back(at[dimension]);
        return element(definer.operands[0], inner);
      }
      case If:
        return f_.select(whole(definer.operands[0]), element(definer.regions[0].yields[facts_[id].index], at),
                         element(definer.regions[1].yields[facts_[id].index], at));
      default: return induction(id, at);
    }
  }

  Formula trips_of(const Operation& loop) {
    const Formula begin = whole(loop.operands[0]);
    const Formula end = whole(loop.operands[1]);
    const Formula step = whole(loop.operands[2]);
    const Formula zero = f_.constant(step->type, 0);
    const Formula falls = f_.map("lt", {step, zero});
    const Formula span = f_.select(falls, f_.map("sub", {begin, end}), f_.map("sub", {end, begin}));
    const Formula stride = f_.select(falls, f_.map("neg", {step}), step);
    const Formula raised = f_.map("add", {span, f_.map("sub", {stride, f_.constant(step->type, 1)})});
    return f_.convert(f_.map("max", {f_.map("div", {raised, stride}), zero}), Type::I32);
  }

  Formula moved(Formula start, Formula trips, Formula step) {
    return f_.map("add", {start, f_.map("mul", {f_.convert(trips, step->type), step})});
  }

  /// A loop's counter, or a value that each trip moves by the same amount.
  Formula induction(ValueId id, const Indices& at) {
    const ValueFacts& own = facts_[id];
    const Operation& loop = *own.definer;
    const Formula trips =
        own.is_region_argument ? f_.leaf(Node::Kind::Counter, Type::I32, loops_.at(&loop)) : trips_of(loop);
    if (own.is_region_argument && own.index == 0)
      return moved(whole(loop.operands[0]), trips, whole(loop.operands[2]));
    const std::size_t place = own.index - (own.is_region_argument ? 1 : 0);
    return moved(element(loop.operands[3 + place], at), trips, step_of(loop, place, at));
  }

  Formula step_of(const Operation& loop, std::size_t place, const Indices& at) {
    const Region& body = loop.regions[0];
    return beyond(body.yields[place], body.arguments[1 + place], body, at);
  }

  /// What a value adds to the carried one, or null if it is not made from that.
  Formula beyond(ValueId id, ValueId carried, const Region& body, const Indices& at) {
    if (id == carried) return f_.constant(value(id).type, 0);
    const ValueFacts& own = facts_[id];
    const Operation& definer = *own.definer;
    if (own.region != &body || own.is_region_argument) return nullptr;
    if (definer.kind == Operation::Kind::For) {
      const Formula start = beyond(definer.operands[3 + own.index], carried, body, at);
      return start == nullptr ? nullptr : moved(start, trips_of(definer), step_of(definer, own.index, at));
    }
    for (std::size_t side = 0; definer.kind == Operation::Kind::Map && side < definer.operands.size();
         ++side) {
      if (const Formula start = beyond(definer.operands[side], carried, body, at))
        return f_.map(definer.op->name, {start, element(definer.operands[1 - side], at)});
    }
    return nullptr;
  }

  // ---- Statements ----

  Statement& emit(Made kind, int target, Shape shape, Formula formula) {
    return out_->emplace_back(Statement{kind, line_, target, std::move(shape), formula});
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
    variables_[id] = variable;
  }
  int share(ValueId id, Source source, int inner = -1) {
    const int tile = k_.add(SharedTile{value(id).name, value(id).type, value(id).shape, source, inner});
    emit(Made::Share, tile, value(id).shape, whole(id));
    return tile;
  }

  void translate(const Region& region) {
    for (const Operation& operation : region.operations) {
      line_ = operation.line;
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
      line_ = operation.line;
      for (const ValueId result : operation.results) prepare_operands(result);
      for (Statement& made : std::span(*out_).subspan(earlier)) made.is_of_dma = operation.is_of_dma;
    }
  }

  void move_on(const Operation& operation) {
    if (slots_.move_on(operation)) elements_.clear();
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
      shared_[id] = slots_.tile(number, place++);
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

  static Shape at_least_vector(const Shape& shape) { return shape.empty() ? Shape{1} : shape; }
  void keep_from(ValueId id, int tile) {
    const std::size_t rank = value(id).shape.size();
    keep(id, k_.shared(tile, rank == 0 ? Indices{f_.constant(Type::I32, 0)} : f_.coordinates(rank)));
  }

  void translate_value(const Operation& operation, ValueId id) {
    const ValueFacts& own = facts_[id];
    if (operation.kind == Operation::Kind::Dot) return translate_dot(operation, id);
    if (operation.kind == Operation::Kind::Atomic) return translate_atomic(operation, id);
    if (operation.kind == Operation::Kind::Unpack) return translate_unpacking(operation, id);
    if (operation.kind == Operation::Kind::Reduce) {
      const ValueId source = operation.operands[0];
      Statement& reduce =
          emit(Made::Reduce, variables_[id] = variable_like(id), value(source).shape, whole(source));
      reduce.op = operation.op, reduce.dimension = operation.numbers[0];
      return;
    }
    if (operation.kind == Operation::Kind::Scan) {
      shared_[id] = share(operation.operands[0], Source::Exchange);
      Statement& scan = out_->back();
      scan.op = operation.op, scan.dimension = operation.numbers[0],
      scan.is_reversed = operation.numbers[1] != 0;
      return;
    }
    if (operation.kind == Operation::Kind::Gather && facts_[operation.operands[0]].level == Level::Data)
      gathered_[id] = share(operation.operands[0], Source::Exchange);
    if (operation.kind == Operation::Kind::Load && !program_.roles && fetch(operation, id)) return;
    if (own.is_kept &&
        std::ranges::any_of(own.multiplied, [&](const Multiplied& how) { return is_packed(id, how); })) {
      const int packed = pack(id);
      variables_[id] = packed;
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
    const ValueFacts& own = facts_[id];
    const Shape& shape = value(id).shape;
    const auto is_data = [&](ValueId operand) { return facts_[operand].level == Level::Data; };
    if (own.level != Level::Data || own.control == Level::Data || f_.may_be_written(load.numbers[0]) ||
        std::ranges::any_of(load.operands, is_data))
      return false;
    const Formula read = whole(id);
    if (read->kind != Node::Kind::Read) return false;
    if (own.is_unpacked) return fetch_packed(id, read);
    if (k_.has_large_dots && shape.size() < 2)
      return (own.is_in_loop || k_.loops == all_loops_) && fetch_words(id, read);
    const int bytes = bytes_of(read->type);
    int inner = k_.affine.contiguous_dimension(read->operands[0], shape);
    const bool has_whole_runs = inner >= 0 && k_.always(divides(16, shape[inner] * bytes));
    if (!k_.has_large_dots && !(has_whole_runs && is_in_aligned_rows(id, read))) return false;
    if (k_.has_large_dots && own.multiplied.empty() &&
        !(has_whole_runs && (own.leads_to_dot || own.is_in_loop || claims_room(shape, bytes)) &&
          lane_fetches_++ < k_.economies.most_lane_fetches))
      return false;
    // wgmma takes FP8 only with the summed dimension contiguous.
    if (!own.multiplied.empty() && (inner < 0 || bytes == 1)) inner = own.multiplied.begin()->summed;
    const int tile = k_.add(SharedTile{name_of_load(id, read), read->type, shape,
                                       k_.has_large_dots ? Source::Copy : Source::Rows, inner});
    emit(Made::Fetch, tile, shape, read);
    if (k_.has_large_dots) {
      shared_[id] = tile;
    } else {
      keep(id,
           f_.select(read->operands[1], k_.shared(tile, f_.coordinates(shape.size())), read->operands[2]));
    }
    return true;
  }

  [[nodiscard]] const std::string& name_of_load(ValueId id, Formula read) const {
    return value(id).name.empty() ? program_.arguments[read->id].name : value(id).name;
  }

  bool fetch_packed(ValueId id, Formula read) {
    const Shape& shape = value(id).shape;
    if (!has_aligned_rows(read, shape)) return false;
    packed_[id] = k_.add(SharedTile{name_of_load(id, read), read->type, shape, Source::Rows,
                                    static_cast<int>(shape.size()) - 1});
    emit(Made::Fetch, packed_.at(id), shape, read);
    return true;
  }

  void translate_unpacking(const Operation& operation, ValueId id) {
    const std::vector<ValueId>& words = operation.operands;
    if (!packed_.contains(words[0]) || !packed_.contains(words[1]))
      program_.refuse(line_,
                      "packed weights must be loaded ahead, so their place may follow from no tile, and the "
                      "kernel may not write their storage");
    Statement& unpack = emit(Made::Unpack, variables_[id] = packed_like(id), value(id).shape, nullptr);
    unpack.a.id = packed_.at(words[0]), unpack.b.id = packed_.at(words[1]);
    unpack.packing = Packing::of(operation);
  }

  /// Nothing hides the wait for a vector or a scalar in a loop, or after the last. Those of a block share a
  /// slot, so their fetches stand together.
  bool fetch_words(ValueId id, Formula read) {
    const Shape shape = at_least_vector(value(id).shape);
    const int bytes = bytes_of(read->type);
    const bool has_words = bytes >= 4 || (k_.affine.contiguous_dimension(read->operands[0], shape) == 0 &&
                                          k_.always(divides(4, shape[0] * bytes)));
    if (!has_words || !read->is_pure()) return false;
    const int tile = k_.add(SharedTile{name_of_load(id, read), read->type, shape, Source::Words, 0});
    const auto latest = std::find_if(out_->rbegin(), out_->rend(), [&](const Statement& each) {
      return each.kind == Made::Fetch && k_.tiles[each.target].source == Source::Words;
    });
    out_->insert(latest == out_->rend() ? out_->end() : latest.base(),
                 {Made::Fetch, line_, tile, shape, read, 0});
    value(id).shape.empty() ? keep_from(id, tile) : void(shared_[id] = tile);
    return true;
  }

  /// A tile that the epilogue reads is loaded during the loop, if most configs can spare the shared memory.
  bool claims_room(const Shape& shape, int element_bytes) {
    constexpr Int most_bytes = Int{64} << 10;
    const Expr all = epilogue_bytes_ + shape[0] * shape[1] * element_bytes;
    const auto fits = [&](const Values& config) { return all.evaluate(config) <= most_bytes; };
    if (2 * std::ranges::count_if(program_.configs, fits) <= std::ssize(program_.configs)) return false;
    epilogue_bytes_ = all;
    return true;
  }

  /// Whether bulk copies can load it, whatever the sizes.
  bool is_in_aligned_rows(ValueId id, Formula read) {
    if (!fetches_rows_ || has_dots_ || !facts_[id].differs_by_program ||
        value(id).shape.size() < highest_rank_)
      return false;
    return has_aligned_rows(read, value(id).shape);
  }
  bool has_aligned_rows(Formula read, const Shape& shape) {
    const Window window = k_.affine.window_of(read->operands[0], read->operands[1], shape, true);
    const auto is_aligned = [&](Formula elements) {
      return elements == nullptr || k_.affine.multiple_of(elements) * bytes_of(read->type) >= 16;
    };
    return window.holds->equals(1) && program_.arguments[read->id].multiple == 16 &&
           is_aligned(window.origin) && is_aligned(window.pitch) && is_aligned(window.columns);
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
      operand.id = shared_.contains(id) ? shared_.at(id) : share(id, Source::Exchange);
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
    assign(operand.id, element(id, {f_.coordinate(other), f_.coordinate(how.summed)}));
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
    if (variables_.contains(id) && k_.variables[variables_.at(id)].is_packed) return variables_.at(id);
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
      if (shared_.contains(id) && k_.tiles[shared_.at(id)].is_swizzled() &&
          (!is_fp8 || k_.tiles[shared_.at(id)].inner == how.summed)) {
        operand.id = shared_.at(id);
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
    const int variable = variables_[id] = variable_like(id);
    if (!sums->equals(0)) assign(variable, sums);
    Statement& dot = emit(is_for_warps(value(operation.operands[0]).type) ? Made::WarpDot : Made::Dot,
                          variable, value(id).shape, nullptr);
    dot.is_exact = is_exact_dot(operation), dot.is_async = operation.is_async;
    for (DotOperand* operand : {&dot.a, &dot.b}) {
      const auto source = source_of_operand(program_, facts_, operation, operand == &dot.a);
      slots_.check_read(source.first, line_);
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
      copies.emplace_back(variables_.at(targets[i]), next);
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
      slots_.check_carried(operation.operands[3 + i], line_);
      const int variable = carrier_of(carried[i], value(region.yields[i]).name);
      assign(variable, whole(operation.operands[3 + i]));
      variables_[carried[i]] = variables_[operation.results[i]] = variable;
    }
    const int loop = loops_[&operation] = k_.loops++;
    move_on(operation);
    Block body = translated(region, carried);
    line_ = operation.line;
    if (body.empty()) return;
    const bool has_condition = is_conditional(operation);
    Statement& made = emit(Made::For, loop, {},
                           has_condition ? f_.convert(whole(carried[0]), Type::I32) : trips_of(operation));
    made.body = std::move(body), made.is_conditional = has_condition;
  }

  void translate_branch(const Operation& operation) {
    if (!facts_[operation.operands[0]].is_needed) return;
    for (std::size_t i = 0; i < operation.results.size(); ++i) {
      const ValueId result = operation.results[i];
      if (has_variable(result))
        variables_[result] = carrier_of(result, value(operation.regions[0].yields[i]).name);
    }
    Block yes = translated(operation.regions[0], operation.results);
    Block no = translated(operation.regions[1], operation.results);
    if (yes.empty() && no.empty()) return;
    line_ = operation.line;
    Statement& branch = emit(Made::If, 0, {}, whole(operation.operands[0]));
    branch.body = std::move(yes), branch.otherwise = std::move(no);
  }

  Kernel& k_;
  Formulas& f_;
  const Program& program_;
  std::vector<ValueFacts> facts_;
  SlotTiles slots_;
  bool fetches_rows_;
  bool has_dots_ = false;
  std::size_t highest_rank_ = 0;
  Expr epilogue_bytes_ = 0;
  int lane_fetches_ = 0, all_loops_ = 0;
  Block* out_ = nullptr;
  int line_ = 0;
  /// By value: its variable, the shared tile that holds it, and the tile that it is gathered from.
  std::map<ValueId, int> variables_, shared_, gathered_;
  /// The tiles that only an `Unpack` reads.
  std::map<ValueId, int> packed_;
  std::map<std::pair<ValueId, Indices>, Formula> elements_;
  std::map<std::pair<ValueId, Multiplied>, DotOperand> operands_;
  std::map<const Operation*, int> loops_;
};

}  // namespace

Block fuse(Kernel& kernel, bool fetches_rows) { return Fuser(kernel, fetches_rows).run(); }

}  // namespace wsmodel::compiler
