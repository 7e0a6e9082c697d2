// What attention's launch refuses, and how its arguments become its parameters.

#include "codegen/source_writer.h"
#include "kernels/attention/attention.h"
#include "kernels/attention/device/params.h"
#include "kernels/attention/terms.h"

namespace wsmodel::attention {
namespace {

constexpr Refusal bad_size = {
    -2, "bad_size",
    "every size and the tile count must be from 0 to 2^30, and heads a multiple of kv_heads up to 2^16"};
constexpr Refusal bad_pointer = {
    -3, "bad_pointer", "q, k, v and o must be device pointers aligned to 16 B, and the other arrays to 4 B"};
constexpr Refusal bad_stride = {
    -4, "bad_stride", "strides must be multiples of 16 B and not negative, and o's may not be zero"};
constexpr Refusal bad_option = {-6, "bad_option",
                                "q_starts goes with q_tokens, kv_starts with kv_tokens, the scales of q, k "
                                "and v with FP8, and lse with a "
                                "kernel that was generated with it"};
constexpr Refusal bad_scale = {-8, "bad_scale", "scale must be positive and finite, or zero for the default"};
constexpr Refusal bad_pages = {-9, "bad_pages",
                               "a kernel with a page_size, and no other, takes pages and a block_table whose "
                               "stride covers seq_kv, and no "
                               "kv_starts"};

/// One of Q, K, V and O. The outer index counts sequences or pages, and a packed batch has just one.
struct Tokens {
  std::string name;
  Expr base, outer, heads, tokens;
  /// In bytes.
  Expr outer_stride, head_stride, token_stride;
};

class SignatureBuilder {
 public:
  SignatureBuilder(const Pipeline& pipeline, const Values& values) : pipeline_(pipeline), values_(values) {}

  Signature build() && {
    check_sizes();
    check_options();
    check_tensors();
    add_scheduler();
    add_parameters();
    add_maps();
    return std::move(s_);
  }

 private:
  [[nodiscard]] Int at(const char* name) const { return pipeline_.value_of(name, values_); }
  [[nodiscard]] bool has(const char* name) const { return at(name) != 0; }

  [[nodiscard]] Tokens tensor(const std::string& name, const Expr& outer, const Expr& heads,
                              const Expr& tokens, const Expr& is_packed, Int element_bytes) const {
    const auto given = [&](int index) { return x_.at(name + "_strides", index); };
    const Expr is_given = local(name + "_has_strides", given(0) || given(1) || given(2));
    const auto stride = [&](int index, const char* of, const Expr& dense_rows) {
      return local(name + of, select(is_given, given(index), dense_rows * at("head_dim")) * element_bytes);
    };
    const Expr tokens_first = Int{has("layout")} || is_packed;
    const Expr count = local(name + "_outer", select(is_packed, 1, outer));
    return {
        name,
        x_[name],
        count,
        heads,
        tokens,
        local(name + "_outer_stride", select(equal(count, 1), 0, stride(0, "_outer_bytes", tokens * heads))),
        stride(1, "_head_stride", select(tokens_first, 1, tokens)),
        stride(2, "_token_stride", select(tokens_first, heads, 1))};
  }

  void check_sizes() {
    s_.bounds = {{{batch_, x_["kv_heads"], seq_, seq_kv_, x_["q_tokens"], x_["kv_tokens"], x_["pages"]},
                  0,
                  most_items,
                  bad_size},
                 {{heads_}, 0, 1 << 16, bad_size},
                 {{}, 0, (Int{1} << 38) - 1, bad_stride}};
    for (const char* name : {"q_strides", "k_strides", "v_strides", "o_strides"}) {
      for (int index = 0; index < 3; ++index) s_.bounds.back().arguments.push_back(x_.at(name, index));
    }
    // Floats that are not negative order as their bits do.
    const auto bits = [](const char* name, float value) {
      return Expr::named(name, Int{std::bit_cast<std::uint32_t>(value)});
    };
    s_.size_checks = {
        {heads_ % kv_heads_, bad_size},
        {batch_ && most_items / at("cluster_m") / at("split_k") / batch_ / kv_heads_ < rows_, bad_size},
        {bits("bits_of_1e30", 1e30F) <= x_["scale"] && !equal(x_["scale"], bits("bits_of_minus_zero", -0.0F)),
         bad_scale}};
    s_.is_empty = !batch_ || !heads_ || !seq_;
  }

  void check_options() {
    for (const char* name :
         {"lse", "q_lengths", "kv_lengths", "q_starts", "kv_starts", "scale_q", "scale_k", "scale_v"})
      s_.refuse(x_[name] % 4, bad_pointer);
    s_.refuse(!equal(!x_["q_starts"], !x_["q_tokens"]) || !equal(!x_["kv_starts"], !x_["kv_tokens"]),
              bad_option);
    if (!has("lse")) s_.refuse(x_["lse"], bad_option);
    if (!has("fp8")) s_.refuse(x_["scale_q"] || x_["scale_k"] || x_["scale_v"], bad_option);
    const Expr table = x_["block_table"];
    s_.refuse(!has("page_size") ? table
                                : seq_kv_ && (is_misaligned(table, 4) || !x_["pages"] || x_["kv_starts"] ||
                                              x_["block_table_stride"] < ceil_div(seq_kv_, at("page_size"))),
              bad_pages);
  }

  void check_tensors() {
    const auto check = [&](const Tokens& t, const Expr& has_tokens) {
      s_.refuse(has_tokens && is_misaligned(t.base, 16), bad_pointer);
      s_.refuse(has_tokens && (t.outer_stride % 16 || t.head_stride % 16 || t.token_stride % 16), bad_stride);
    };
    check(q_, 1), check(o_, 1);
    s_.refuse((1 < o_.outer && !o_.outer_stride) || (1 < o_.heads && !o_.head_stride) ||
                  (1 < o_.tokens && !o_.token_stride),
              bad_stride);
    check(k_, !has_no_keys_), check(v_, !has_no_keys_);
  }

  void add_scheduler() {
    const auto scheduler = s_.add_scheduler<Scheduler>("Scheduler");
    const Expr seen = has("causal") && has("causal_align") ? min(seq_, seq_kv_) : seq_kv_;
    Expr steps = ceil_div(seen, at("tile_n"));
    if (has("window"))
      steps = min(steps,
                  ceil_div(at("window") + min(seq_, at("cluster_m") * at("tile_tokens")) - 1, at("tile_n")));
    s_.set<UnequalScheduler::of>(
        Place<UnequalScheduler>{"static_cast<UnequalScheduler&>(" + scheduler.text + ")", scheduler.offset},
        "UnequalScheduler::of", rows_, batch_ * kv_heads_, max(1, steps), at("order"), at("cluster_m"),
        at("deal"), at("split_k"), at("hand_off_steps"), at("persistent"),
        at_launch::symbol(at_launch::ResidentClusters));
    const auto sequences = [&](const Place<Sequences>& place, const std::string& prefix, const Expr& most,
                               const Expr& has_none) {
      s_.set(place.member(&Sequences::starts, "starts"), select(has_none, 0, x_[prefix + "_starts"]));
      s_.set(place.member(&Sequences::lengths, "lengths"), select(has_none, 0, x_[prefix + "_lengths"]));
      s_.set(place.member(&Sequences::most, "most"), select(has_none, 0, most));
    };
    sequences(scheduler.member(&Scheduler::queries, "queries"), "q", seq_, 0);
    sequences(scheduler.member(&Scheduler::keys, "keys"), "kv", seq_kv_, has_no_keys_);
    s_.set<Divisor::of>(scheduler.member(&Scheduler::kv_heads, "kv_heads"), "Divisor::of", kv_heads_);
    s_.set<Divisor::of>(scheduler.member(&Scheduler::packs, "packs"), "Divisor::of", packs_);
    s_.set<Divisor::of>(scheduler.member(&Scheduler::step_keys, "step_keys"), "Divisor::of", at("tile_n"));
    s_.set(scheduler.member(&Scheduler::heads_in_tile, "heads_in_tile"), at("packed_heads"));
    s_.set(scheduler.member(&Scheduler::tokens_in_tile, "tokens_in_tile"), at("tile_tokens"));
    s_.set(scheduler.member(&Scheduler::is_causal, "is_causal"), at("causal"));
    s_.set(scheduler.member(&Scheduler::is_top_left, "is_top_left"), at("causal_align"));
    s_.set(scheduler.member(&Scheduler::is_ragged, "is_ragged"),
           x_["q_starts"] || x_["q_lengths"] || x_["kv_starts"] || x_["kv_lengths"]);
  }

  void add_strides(const Tokens& t) {
    s_.set_members<long long, long long, long long>(s_.add<Strides>("Strides", t.name + "_strides"),
                                                    t.outer_stride, t.head_stride, t.token_stride);
  }

  void add_parameters() {
    s_.set(s_.add<int>("int", "group"), group_);
    s_.set<softmax_scale>(s_.add<float>("float", "scale"), "softmax_scale", x_["scale"], at("head_dim"));
    s_.set(s_.add<char*>("char*", "o"), o_.base);
    add_strides(o_);
    s_.set(s_.add<float*>("float*", "lse"), x_["lse"]);
    s_.set(s_.add<long long>("long long", "lse_sequence_stride"), select(x_["q_starts"], 0, heads_ * seq_));
    s_.set(s_.add<long long>("long long", "lse_head_stride"), q_.tokens);
    s_.set(s_.add<const int*>("const int*", "block_table"), x_["block_table"]);
    s_.set(s_.add<long long>("long long", "block_table_stride"), x_["block_table_stride"]);
    for (const char* name : {"scale_q", "scale_k", "scale_v"})
      s_.set(s_.add<const float*>("const float*", name), has("fp8") ? x_[name] : 0);
    // Each warpgroup of a tile has a counter, and each of its rows a base and a sum beside its output.
    const Int warpgroups = at("cluster_m") * at("math_warpgroups");
    const Signature::Workspace workspace = {8 * warpgroups, 4 * warpgroups * band_rows * (at("head_dim") + 8),
                                            static_cast<int>(at("deal")), static_cast<int>(at("split_k"))};
    s_.add_workspace(has("in_workspace") ? std::optional(workspace) : std::nullopt);
    // For the few rows that do not come by TMA.
    for (const Tokens* t : {&q_, &k_, &v_}) s_.set(s_.add<const char*>("const char*", t->name), t->base);
    for (const Tokens* t : {&q_, &k_, &v_}) add_strides(*t);
  }

  void add_maps() {
    const auto bytes = static_cast<int>(at("input_bytes"));
    const Signature::Map::Dimension columns = {at("head_dim"), bytes, at("slab_bytes") / bytes};
    // A box's rows are its tokens, each with its heads.
    s_.maps.push_back({s_.add<TensorMap>("TensorMap", "q_map"),
                       q_.base,
                       map_type_of_size(bytes),
                       {columns,
                        {group_, q_.head_stride, at("packed_heads")},
                        {q_.tokens, q_.token_stride, at("band_tokens")},
                        {kv_heads_, q_.head_stride * group_, 1},
                        {q_.outer, q_.outer_stride, 1}}});
    // Two dimensions both count tokens. The first is as long as a box, so one that starts n tokens along it
    // ends in n rows of zeros, and the second moves it to its place. That way no load reads beyond a length
    // that only the device knows. The base lies a box early, so that the second coordinate is never negative.
    const Int box = at("box_tokens");
    for (const Tokens* t : {&k_, &v_}) {
      s_.maps.push_back({s_.add<TensorMap>("TensorMap", t->name + "_map"),
                         t->base - box * t->token_stride,
                         map_type_of_size(bytes),
                         {columns,
                          {box, t->token_stride, box},
                          {t->tokens + 1, t->token_stride, 1},
                          {t->heads, t->head_stride, 1},
                          {t->outer, t->outer_stride, 1}},
                         true,
                         has_no_keys_,
                         // A row's slabs are boxes of their own, and DRAM serves them better together.
                         at("slabs") > 1 ? 256 : 128});
    }
  }

  const Pipeline& pipeline_;
  const Values& values_;
  const ArgumentStruct& x_ = arguments();
  Signature s_ = {x_};
  Expr batch_ = x_["batch"], heads_ = x_["heads"], seq_ = x_["seq"], seq_kv_ = x_["seq_kv"];
  Expr kv_heads_ = local("key_heads", select(x_["kv_heads"], x_["kv_heads"], max(1, heads_)));
  Expr group_ = local("group", heads_ / kv_heads_);
  Expr packs_ = local("packs", ceil_div(group_, at("packed_heads")));
  /// Of one head of keys, in clusters.
  Expr rows_ = local("rows", ceil_div(packs_* ceil_div(seq_, at("tile_tokens")), at("cluster_m")));
  Expr queries_ = local("queries", select(x_["q_starts"], x_["q_tokens"], seq_));
  Expr keys_ =
      has("page_size") ? at("page_size") : local("keys", select(x_["kv_starts"], x_["kv_tokens"], seq_kv_));
  Expr kv_outer_ = has("page_size") ? x_["pages"] : batch_;
  Tokens q_ = tensor("q", batch_, heads_, queries_, x_["q_starts"], at("input_bytes"));
  Tokens k_ = tensor("k", kv_outer_, kv_heads_, keys_, x_["kv_starts"], at("input_bytes"));
  Tokens v_ = tensor("v", kv_outer_, kv_heads_, keys_, x_["kv_starts"], at("input_bytes"));
  Tokens o_ = tensor("o", batch_, heads_, queries_, x_["q_starts"], 2);
  /// The checks leave no other way to have none.
  Expr has_no_keys_ = !seq_kv_;
};

}  // namespace

const ArgumentStruct& arguments() {
  static const ArgumentStruct fields(embedded_section("include/wsmodel/attention_arguments.h", "fields"));
  return fields;
}

Signature signature(const Pipeline& pipeline, const Values& values) {
  return SignatureBuilder(pipeline, values).build();
}

}  // namespace wsmodel::attention
