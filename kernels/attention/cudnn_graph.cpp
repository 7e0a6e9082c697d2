#include "kernels/attention/cudnn_graph.h"

#include "codegen/runtime/gpu.h"

namespace wsmodel::cudnn {
namespace {

namespace dnn = abi::dnn;
using Handle = VendorLibrary::Handle;

struct Session {
  VendorLibrary library{SharedLibrary("cuDNN", {"libcudnn.so.9"},
                                      "install cuDNN 9, or add its folder to WSMODEL_LIBRARY_PATH")};
  void* handle = nullptr;

  Session() {
    library.call("cudnnCreate", &handle);
    library.call("cudnnSetStream", handle, Gpu::get().stream());
  }
};

const Session& session() {
  // Never destroyed: at exit the driver may be gone first.
  static const Session* const instance = new Session;
  return *instance;
}

class Descriptor {
 public:
  explicit Descriptor(int kind) {
    void* created = nullptr;
    session().library.call("cudnnBackendCreateDescriptor", kind, &created);
    handle_ = session().library.own(created, "cudnnBackendDestroyDescriptor");
  }

  template <class List>
  Descriptor& set_all(int attribute, int type, const List& values) {
    session().library.call("cudnnBackendSetAttribute", handle_.get(), attribute, type,
                           std::int64_t{std::ssize(values)}, values.data());
    return *this;
  }
  template <class T>
  Descriptor& set(int attribute, int type, T value) {
    return set_all(attribute, type, std::array{value});
  }
  Descriptor& link(int attribute, const Handle& other) {
    return set(attribute, dnn::as_descriptor, other.get());
  }

  /// Returns how many values there were.
  std::int64_t get(int attribute, int type, std::int64_t most, void* values) const {
    std::int64_t count = 0;
    session().library.call("cudnnBackendGetAttribute", handle_.get(), attribute, type, most, &count, values);
    return count;
  }

  bool is_offered() { return session().library.offers("cudnnBackendFinalize", handle_.get()); }
  Handle finished() {
    session().library.call("cudnnBackendFinalize", handle_.get());
    return handle_;
  }
  [[nodiscard]] const Handle& handle() const { return handle_; }

 private:
  Handle handle_;
};

/// Adds the plan, and what it refers to, to `kept`.
std::optional<Descriptor> first_that_builds(const Handle& graph, std::vector<Handle>& kept) {
  Descriptor heuristic(dnn::heuristic);
  heuristic.link(dnn::heuristic_graph, graph).set(dnn::heuristic_mode, dnn::as_heuristic_mode, dnn::mode_a);
  if (!heuristic.is_offered()) return std::nullopt;
  std::vector<Handle> configs;
  std::vector<void*> filled;
  for (std::int64_t left = heuristic.get(dnn::heuristic_results, dnn::as_descriptor, 0, nullptr); left > 0;
       --left)
    filled.push_back(configs.emplace_back(Descriptor(dnn::engine_config).handle()).get());
  if (configs.empty()) return std::nullopt;
  configs.resize(
      heuristic.get(dnn::heuristic_results, dnn::as_descriptor, std::ssize(filled), filled.data()));
  for (const Handle& config : configs) {
    Descriptor plan(dnn::plan);
    plan.set(dnn::plan_handle, dnn::as_handle, session().handle).link(dnn::plan_config, config);
    if (!plan.is_offered()) continue;
    kept.insert(kept.end(), {graph, config});
    return plan;
  }
  return std::nullopt;
}

}  // namespace

Variable Graph::tensor(int type, const Extents& sizes, const Extents& strides, std::optional<int> flag) {
  Descriptor made(dnn::tensor);
  made.set(dnn::tensor_type, dnn::as_data_type, type)
      .set_all(dnn::tensor_sizes, dnn::as_int64, sizes)
      .set_all(dnn::tensor_strides, dnn::as_int64, strides)
      .set(dnn::tensor_id, dnn::as_int64, ++last_id_)
      .set(dnn::tensor_alignment, dnn::as_int64, std::int64_t{16});
  if (flag) made.set(*flag, dnn::as_boolean, true);
  return {descriptors_.emplace_back(made.finished()), sizes};
}

Variable Graph::operand(int type, const Extents& sizes, const Extents& strides) {
  operand_ids_.push_back(last_id_ + 1);
  return tensor(type, sizes, strides);
}

Variable Graph::between(int type, const Extents& sizes) {
  return tensor(type, sizes, {sizes[1] * sizes[2] * sizes[3], sizes[2] * sizes[3], sizes[3], 1},
                dnn::tensor_is_virtual);
}

Variable Graph::constant(int type, int bits) {
  constant_ids_.push_back(last_id_ + 1);
  constant_bits_.push_back(bits);
  return tensor(type, {1, 1, 1, 1}, {1, 1, 1, 1}, dnn::tensor_is_by_value);
}

Variable Graph::pointwise(int mode, int type, const std::vector<Variable>& inputs,
                          std::optional<Variable> into, std::int64_t axis) {
  if (!into) into = between(type, inputs.front().sizes);
  Descriptor function(dnn::pointwise);
  function.set(dnn::pointwise_mode, dnn::as_pointwise_mode, mode)
      .set(dnn::pointwise_type, dnn::as_data_type, type);
  if (axis >= 0) function.set(dnn::pointwise_axis, dnn::as_int64, axis);
  Descriptor operation(dnn::pointwise_operation);
  operation.link(dnn::pointwise_function, descriptors_.emplace_back(function.finished()))
      .link(dnn::pointwise_output, into->descriptor);
  for (std::size_t i = 0; i < inputs.size(); ++i)
    operation.link(dnn::pointwise_inputs.at(i), inputs[i].descriptor);
  operations_.push_back(descriptors_.emplace_back(operation.finished()).get());
  return *into;
}

Variable Graph::reduce_rows(int reduction, const Variable& input) {
  Variable output = between(dnn::f32, {input.sizes[0], input.sizes[1], input.sizes[2], 1});
  Descriptor function(dnn::reduction);
  function.set(dnn::reduction_operator, dnn::as_reduction_operator, reduction)
      .set(dnn::reduction_type, dnn::as_data_type, dnn::f32);
  Descriptor operation(dnn::reduction_operation);
  operation.link(dnn::reduction_function, descriptors_.emplace_back(function.finished()))
      .link(dnn::reduction_input, input.descriptor)
      .link(dnn::reduction_output, output.descriptor);
  operations_.push_back(descriptors_.emplace_back(operation.finished()).get());
  return output;
}

void Graph::multiply(const Variable& left, const Variable& right, const Variable& into) {
  Descriptor function(dnn::matmul);
  function.set(dnn::matmul_type, dnn::as_data_type, dnn::f32);
  Descriptor operation(dnn::matmul_operation);
  operation.link(dnn::matmul_function, descriptors_.emplace_back(function.finished()))
      .link(dnn::matmul_left, left.descriptor)
      .link(dnn::matmul_right, right.descriptor)
      .link(dnn::matmul_output, into.descriptor);
  operations_.push_back(descriptors_.emplace_back(operation.finished()).get());
}

Plan Graph::first_plan() const {
  Descriptor graph(dnn::graph);
  graph.set(dnn::graph_handle, dnn::as_handle, session().handle)
      .set_all(dnn::graph_operations, dnn::as_descriptor, operations_);
  if (!graph.is_offered()) return {};
  Graph kept = *this;
  const std::optional<Descriptor> plan = first_that_builds(graph.handle(), kept.descriptors_);
  if (!plan) return {};
  std::int64_t bytes = 0;
  plan->get(dnn::plan_workspace_bytes, dnn::as_int64, 1, &bytes);
  const DeviceBuffer workspace(bytes + 1);
  return [kept, plan = plan->handle(), workspace](std::vector<void*> addresses) mutable {
    std::vector<std::int64_t> ids = kept.operand_ids_;
    ids.insert(ids.end(), kept.constant_ids_.begin(), kept.constant_ids_.end());
    for (int& bits : kept.constant_bits_) addresses.push_back(&bits);
    const Handle arguments = Descriptor(dnn::arguments)
                                 .set_all(dnn::argument_ids, dnn::as_int64, ids)
                                 .set_all(dnn::argument_addresses, dnn::as_pointer, addresses)
                                 .set(dnn::argument_workspace, dnn::as_pointer, workspace.data())
                                 .finished();
    session().library.call("cudnnBackendExecute", session().handle, plan.get(), arguments.get());
  };
}

}  // namespace wsmodel::cudnn
