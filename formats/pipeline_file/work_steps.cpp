// Work on the tensor cores, the ALUs and the SFUs.

#include "formats/pipeline_file/step_fields.h"
#include "model/pipeline/liveness.h"

namespace wsmodel::pipeline_file {
namespace {

Work read_operands(const StepFields& f, Unit unit) {
  Work work = {.unit = unit, .call = f.text("call"), .is_surveyed = f.draft.family == nullptr};
  if (const std::optional<YamlNode> reads = f.find("reads")) {
    for (const YamlNode& name : reads->one_or_many()) {
      if (!names_tile(f, name)) work.reads.push_back(f.channel(name));
    }
  }
  const std::optional<YamlNode> writes = f.find("writes");
  for (const YamlNode& name : writes ? writes->one_or_many() : std::vector<YamlNode>{}) {
    if (names_tile(f, name) || unit == Unit::Tensor) continue;
    if (work.stages || work.writes) name.fail("a step writes one channel or staging at most");
    work.stages = f.staging(name);
    if (work.stages) f.draft.stagers[*work.stages].insert(f.scope.role);
    if (!work.stages) work.writes = f.channel(name);
  }
  return work;
}

/// Every wgmma has 64 rows and 32 B of depth, and reads its own rows of A and all of B.
void count_by_shape(const StepFields& f, Work& work) {
  constexpr Int rows = 64;
  constexpr Int widest = 256;
  constexpr Int depth_bytes = 32;
  const auto side = [&](const char* key) { return f.draft.bounded(f.at(key), 1, 1 << 16, f.scope.guard); };
  const Expr m = side("m");
  const Expr n = side("n");
  const Expr k = side("k");
  const Expr element_bytes =
      f.size("element_bytes", f.find("dtype") ? element_bytes_of(f.at("dtype")) : 2, 1, 4);
  const Expr bytes = k * element_bytes;
  const Role& role = f.role();
  const Expr warpgroups = role.warps / 4;
  f.require(
      divides(rows * warpgroups, m) && divides(8, n) && divides(depth_bytes, bytes),
      "an MMA of {}x{}x{} needs 64 rows for each warpgroup, and multiples of 8 columns and of 32 B in depth",
      {m, n, k});
  const Expr accumulators = m * n / (role.warps * builtin::symbol(builtin::WarpSize));
  const std::vector<TileRef> sums = read_tile_uses(f, work).writes;
  Expr room = 0;
  for (const TileRef& ref : sums) {
    const RegisterTile& tile = f.draft.pipeline.register_tiles[ref.tile];
    room = room + (ref.index ? tile.bytes : tile.count * tile.bytes);
  }
  if (sums.empty()) {
    f.require(accumulators + spare_registers <= role.registers,
              "a thread needs {} registers for accumulators and 26 more, and gets {}",
              {accumulators, role.registers});
  } else {
    // Sums are of 16 bits at the least.
    f.require(2 * m * n <= room, "{}x{} sums do not fit the {} B of the tile that they are written to",
              {m, n, room});
  }

  const Expr pieces = ceil_div(n, widest);
  // Against 16-bit operands, 8-bit ones run twice as fast, and 32-bit ones half.
  work.density = select(equal(element_bytes, 1), 2, 1);
  work.flop = 2 * m * n * k * select(equal(element_bytes, 4), 2, 1);
  work.mmas = m / rows * pieces * (bytes / depth_bytes);
  work.smem_bytes = m / rows * ((f.flag("a_in_registers") ? Expr(0) : rows * pieces) + n) * bytes;
}

Steps read_mma(const StepFields& f) {
  f.refuse_divergence();
  f.require(divides(4, f.role().warps), "wgmma needs whole warpgroups, and the role has {} warps",
            {f.role().warps});
  Work work = read_operands(f, Unit::Tensor);
  f.limit_generator(Int{!work.call.empty()}, "a generated mma needs a call");
  work.joins = f.flag("joins");
  work.interleaved = f.size("interleaved", 0, 0, 1);
  const auto refuse = [&](std::initializer_list<const char*> keys, const char* reason) {
    for (const char* key : keys) {
      if (f.find(key)) f.at(key).fail(reason);
    }
  };
  if (!f.find("flop")) {
    refuse({"instructions", "smem_bytes", "density"},
           "goes with flop, and otherwise follows from m, n and k");
    count_by_shape(f, work);
    return {work};
  }
  refuse({"m", "n", "k", "dtype", "element_bytes", "a_in_registers"},
         "an MMA has a shape or flop, and not both");
  work.flop = f.amount("flop");
  work.mmas = f.amount("instructions");
  work.smem_bytes = f.amount("smem_bytes");
  work.density = f.size("density", 1, 1, 2);
  return {work};
}

/// A warp issues an instruction for all its lanes, however few of them are active.
Steps read_lane_work(const StepFields& f, Expr Instructions<Expr>::*pipe_of_ops) {
  Work work = read_operands(f, Unit::Lanes);
  const Expr warp = builtin::symbol(builtin::WarpSize);
  const bool per_thread = f.flag("per_thread");
  const auto issued = [&](const char* key) {
    const Expr given = f.amount(key);
    return per_thread ? given * f.role().warps * warp : f.scope.lanes ? given * warp / *f.scope.lanes : given;
  };
  Instructions<Expr>& counts = work.instructions;
  counts = {.full_rate = issued("independent_ops"),
            .half_rate = issued("half_rate_ops") + issued("unpack_ops"),
            .dependent = issued("dependent_ops"),
            .votes = f.amount("votes"),
            .misses = f.amount("misses"),
            .stall_cycles = f.amount("stall_cycles")};
  counts.*pipe_of_ops = counts.*pipe_of_ops + issued("ops");
  // In common arithmetic, so many instructions wait for the one before.
  if (pipe_of_ops != &Instructions<Expr>::sfu) counts.dependent = counts.dependent + issued("ops") * 3 / 8;
  work.smem_bytes = f.amount("smem_bytes");
  if (f.scope.lanes) work.idle = counts.issued() * (warp - *f.scope.lanes) / warp;
  return {work};
}

}  // namespace

std::vector<StepKind> work_steps() {
  const std::vector<std::string> lane_keys = {
      "ops",        "independent_ops", "half_rate_ops", "unpack_ops", "dependent_ops", "votes", "misses",
      "per_thread", "stall_cycles",    "smem_bytes",    "reads",      "writes",        "call"};
  return {
      {"mma",
       {"flop", "m", "n", "k", "dtype", "element_bytes", "a_in_registers", "reads", "writes", "instructions",
        "smem_bytes", "density", "joins", "interleaved", "call"},
       read_mma},
      {"alu", lane_keys,
       [](const StepFields& f) { return read_lane_work(f, &Instructions<Expr>::full_rate); }},
      {"sfu", lane_keys, [](const StepFields& f) { return read_lane_work(f, &Instructions<Expr>::sfu); }},
  };
}

}  // namespace wsmodel::pipeline_file
