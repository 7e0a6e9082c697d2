#include "kernels/attention/cudnn.h"

#include <limits>

#include "kernels/attention/cudnn_graph.h"

// cuDNN fuses attention where it recognizes these operations, in this order and with these types.

namespace wsmodel::attention {
namespace {

using cudnn::Graph;
using cudnn::Variable;
namespace dnn = abi::dnn;

int type_of(const View& view) {
  return view.encoding == AsBf16 ? dnn::bf16 : view.encoding == AsFp16 ? dnn::f16 : dnn::f32;
}

Variable operand(Graph& graph, const View& view, Int batch, bool transposed = false) {
  cudnn::Extents sizes = {batch, view.heads, view.most_tokens, view.columns};
  cudnn::Extents strides = {view.outer_stride, view.head_stride, view.token_stride, 1};
  if (transposed) std::swap(sizes[2], sizes[3]), std::swap(strides[2], strides[3]);
  return graph.operand(type_of(view), sizes, strides);
}

Variable keep_where(Graph& graph, const Variable& scores, int comparison, const Variable& left,
                    const Variable& right) {
  const Variable kept = graph.pointwise(comparison, dnn::boolean, {left, right});
  return graph.pointwise(dnn::select, dnn::f32,
                         {scores, graph.constant(-std::numeric_limits<float>::infinity()), kept});
}

Variable masked(Graph& graph, Variable scores, const Recipe& r) {
  const auto queries = static_cast<int>(r.q.most_tokens);
  const auto keys = static_cast<int>(r.k.most_tokens);
  const int shift = r.top_left != 0 ? 0 : keys - queries;
  if (r.causal != 0) {
    Variable row = graph.index(scores, 2);
    const Variable column = graph.index(scores, 3);
    if (shift != 0) {
      row = graph.pointwise(dnn::add, dnn::i32, {row, graph.constant(keys)});
      row = graph.pointwise(dnn::subtract, dnn::i32, {row, graph.constant(queries)});
    }
    scores = keep_where(graph, scores, dnn::at_least, row, column);
  }
  if (r.window == 0) return scores;
  const Variable row = graph.index(scores, 2);
  const Variable reach = graph.pointwise(
      dnn::add, dnn::f32, {graph.index(scores, 3), graph.constant(static_cast<float>(r.window - shift))});
  return keep_where(graph, scores, dnn::greater, reach, row);
}

Graph graph_of(const Recipe& r) {
  Graph graph;
  const Variable q = operand(graph, r.q, r.batch);
  const Variable k = operand(graph, r.k, r.batch, true);
  const Variable v = operand(graph, r.v, r.batch);
  const Variable o = operand(graph, r.o, r.batch);
  const Variable products = graph.between(dnn::f32, {r.batch, r.q.heads, r.q.most_tokens, r.k.most_tokens});
  graph.multiply(q, k, products);
  const Variable scores =
      masked(graph, graph.pointwise(dnn::times, dnn::f32, {products, graph.constant(r.score_scale)}), r);
  const Variable highest = graph.reduce_rows(dnn::maximum, scores);
  const Variable weights =
      graph.pointwise(dnn::exp, dnn::f32, {graph.pointwise(dnn::subtract, dnn::f32, {scores, highest})});
  const Variable sums = graph.reduce_rows(dnn::sum, weights);
  // It needs the log-sum-exp in the graph even where that is not stored.
  graph.pointwise(dnn::add, dnn::f32, {highest, graph.pointwise(dnn::log, dnn::f32, {sums})},
                  r.lse.base != nullptr ? std::optional(operand(graph, r.lse, r.batch)) : std::nullopt);
  const Variable shares =
      graph.pointwise(dnn::divide, dnn::f32, {weights, sums}, graph.between(type_of(r.v), weights.sizes));
  graph.multiply(shares, v, o);
  return graph;
}

}  // namespace

std::vector<Baseline> cudnn_baselines(const Recipe& r, const std::function<Recipe()>& next) {
  if (r.q.encoding == AsE4m3 || r.o.encoding != r.q.encoding) return {};
  const cudnn::Plan plan = graph_of(r).first_plan();
  if (!plan) return {};
  return {{"cudnn", [plan, next] {
             const Recipe on = next();
             std::vector<void*> operands = {on.q.base, on.k.base, on.v.base, on.o.base};
             if (on.lse.base != nullptr) operands.push_back(on.lse.base);
             plan(operands);
           }}};
}

}  // namespace wsmodel::attention
