#pragma once

#include <array>

// The constants of cuDNN 9's backend interface that wsmodel uses, so that it builds without cuDNN's headers.

namespace wsmodel::abi::dnn {

// Types of data
constexpr int f32 = 0;
constexpr int f16 = 2;
constexpr int i32 = 4;
constexpr int bf16 = 9;
constexpr int boolean = 11;

// Functions and modes
constexpr int add = 0;
constexpr int times = 1;
constexpr int divide = 6;
constexpr int subtract = 9;
constexpr int exp = 13;
constexpr int log = 15;
constexpr int greater = 302;
constexpr int at_least = 303;
constexpr int index = 501;
constexpr int select = 601;
constexpr int sum = 0;
constexpr int maximum = 3;
constexpr int mode_a = 3;

// Types of attributes
constexpr int as_handle = 0;
constexpr int as_data_type = 1;
constexpr int as_boolean = 2;
constexpr int as_int64 = 3;
constexpr int as_pointer = 6;
constexpr int as_heuristic_mode = 8;
constexpr int as_pointwise_mode = 14;
constexpr int as_descriptor = 15;
constexpr int as_reduction_operator = 18;

// Kinds of descriptors
constexpr int pointwise = 0;
constexpr int engine_config = 3;
constexpr int heuristic = 4;
constexpr int plan = 5;
constexpr int pointwise_operation = 13;
constexpr int graph = 15;
constexpr int arguments = 16;
constexpr int tensor = 17;
constexpr int matmul = 18;
constexpr int matmul_operation = 19;
constexpr int reduction = 21;
constexpr int reduction_operation = 22;

// Attributes
constexpr int pointwise_mode = 0;
constexpr int pointwise_type = 1;
constexpr int pointwise_axis = 9;
constexpr int heuristic_mode = 200;
constexpr int heuristic_graph = 201;
constexpr int heuristic_results = 202;
constexpr int plan_handle = 400;
constexpr int plan_config = 401;
constexpr int plan_workspace_bytes = 402;
constexpr int pointwise_function = 750;
constexpr int pointwise_output = 753;
constexpr int graph_handle = 800;
constexpr int graph_operations = 801;
constexpr int tensor_alignment = 900;
constexpr int tensor_type = 901;
constexpr int tensor_sizes = 902;
constexpr int tensor_strides = 903;
constexpr int tensor_id = 906;
constexpr int tensor_is_virtual = 907;
constexpr int tensor_is_by_value = 908;
constexpr int argument_ids = 1000;
constexpr int argument_addresses = 1001;
constexpr int argument_workspace = 1003;
constexpr int matmul_type = 1500;
constexpr int matmul_left = 1520;
constexpr int matmul_right = 1521;
constexpr int matmul_output = 1522;
constexpr int matmul_function = 1523;
constexpr int reduction_operator = 1600;
constexpr int reduction_type = 1601;
constexpr int reduction_input = 1610;
constexpr int reduction_output = 1611;
constexpr int reduction_function = 1612;
inline constexpr std::array pointwise_inputs = {751, 752, 758};

}  // namespace wsmodel::abi::dnn
