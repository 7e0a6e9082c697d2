#include "wsmodel/c_api.h"

#include <fmt/format.h>

#include <cstring>
#include <system_error>

#include "api/json_request.h"
#include "base/spelling.h"
#include "codegen/runtime/loaded_kernel.h"
#include "codegen/signature/arguments.h"
#include "compiler/compiler.h"
#include "formats/families.h"
#include "kernels/gemm/packing/packer.h"
#include "kernels/gemm/packing/unpack.h"
#include "workflows/interpret.h"
#include "workflows/launch/tune.h"
#include "workflows/request.h"
#include "wsmodel/bulk.h"
#include "wsmodel/json.h"

// NOLINTNEXTLINE(readability-identifier-naming): C names it.
struct wsmodel_kernel : wsmodel::Kernel {
  using Kernel::Kernel;
};

namespace wsmodel {
namespace {

using Json = JsonRequest::Json;

thread_local std::string last_error;

template <class Action>
wsmodel_status guarded(const Action& action) {
  const auto fail = [](wsmodel_status status, const std::string& message) {
    return last_error = message, status;
  };
  try {
    action();
    return WSMODEL_OK;
  } catch (const InputError& error) {
    return fail(WSMODEL_BAD_INPUT, error.what());
  } catch (const CheckFailed& error) {
    return fail(WSMODEL_CHECK_FAILED, error.what());
  } catch (const MissingResource& error) {
    return fail(WSMODEL_MISSING_RESOURCE, error.what());
  } catch (const std::system_error& error) {
    return fail(WSMODEL_MISSING_RESOURCE, error.what());
  } catch (const std::bad_alloc&) {
    return fail(WSMODEL_MISSING_RESOURCE, "out of memory");
  } catch (const std::exception& error) {
    return fail(WSMODEL_BUG, std::string("internal error, please report it: ") + error.what());
  }
}

template <class T>
T& given(T* pointer, const char* name) {
  if (pointer == nullptr) throw InputError(name, "is null");
  return *pointer;
}

wsmodel_status answer(const char* text, char** result, const std::vector<std::string>& own_keys,
                      const std::function<Json(const JsonRequest&)>& work) {
  return guarded([&] {
    given(result, "result") = nullptr;
    const JsonRequest request(&given(text, "request"), own_keys);
    Json object = work(request);
    object["warnings"] = request.warnings();
    *result = strdup(object.dump(-1, ' ', false, Json::error_handler_t::replace).c_str());
    if (*result == nullptr) throw std::bad_alloc();
  });
}

Json columns_of(const std::vector<ConfigTime>& times) {
  Json predicted_us = Json::array();
  Json bounds = Json::array();
  Json refusals = Json::array();
  for (const ConfigTime& time : times) {
    predicted_us.push_back(time.predicted_us ? Json(*time.predicted_us) : Json());
    bounds.push_back(time.predicted_us ? Json(time.bound) : Json());
    refusals.push_back(time.predicted_us ? Json() : Json(time.refusal));
  }
  return {{"kind", "predictions"},
          {"version", result_version},
          {"predicted_us", predicted_us},
          {"bound", bounds},
          {"refusal", refusals}};
}

Json facts_of(const packing::Format& format) {
  return {{"kind", "packed_weights"},
          {"version", result_version},
          {"n", format.n},
          {"k", format.k},
          {"dtype", format.dtype},
          {"group_size", format.group_size},
          {"zero_points", format.zero_points},
          {"scale_dtype", format.scale_dtype},
          {"bytes", format.bytes()}};
}

Json pack_into(const packing::Packer& packer, void* blob, size_t capacity) {
  if (blob != nullptr) {
    if (capacity < packer.format.bytes())
      throw InputError("capacity",
                       fmt::format("is {} bytes, but the blob has {}", capacity, packer.format.bytes()));
    packer.write(static_cast<std::uint8_t*>(blob));
  }
  return facts_of(packer.format);
}

packing::Format format_of(const void* blob, size_t bytes) {
  if (blob == nullptr && bytes > 0) throw InputError("blob", "is null");
  return packing::Format::of_blob({static_cast<const std::uint8_t*>(blob), bytes});
}

std::optional<HostMatrix> optional_matrix(const HostMatrix* matrix) {
  return matrix == nullptr ? std::nullopt : std::optional(*matrix);
}

/// Whether the request has `other` in place of the usual label.
bool chooses(const JsonRequest& request, const std::string& key, const std::string& usual,
             const std::string& other) {
  return parse_label(key, request.text(key, usual), {usual, other}) == 1;
}

CheckpointOptions checkpoint_options(const JsonRequest& request) {
  const auto optional_count = [&](const std::string& key) {
    const int count = request.count(key, -1);
    return count < 0 ? std::nullopt : std::optional(count);
  };
  return {.group_size = optional_count("group_size"),
          .scale_dtype = request.text("scale_dtype", ""),
          .checkpoint_format = request.text("checkpoint_format", "gptq"),
          .bits = optional_count("bits"),
          .keep_zeros = chooses(request, "symmetric", "signed", "unsigned")};
}

}  // namespace
}  // namespace wsmodel

using namespace wsmodel;

const char* wsmodel_version() {
  static const std::string text = version();
  return text.c_str();
}

const char* wsmodel_last_error() { return last_error.c_str(); }

void wsmodel_free(char* result) { std::free(result); }

wsmodel_status wsmodel_predict(const char* request, char** result) {
  return answer(request, result, {"config"}, [](const JsonRequest& r) {
    return Json::parse(to_json(predict(r.problem(), r.pins(), r.options())));
  });
}

wsmodel_status wsmodel_predict_many(const char* request, char** result) {
  return answer(request, result, {"configs"}, [](const JsonRequest& r) {
    return columns_of(predict_many(r.problem(), r.configs(), r.options({.engine = "analytic"})));
  });
}

wsmodel_status wsmodel_solve(const char* request, char** result) {
  return answer(
      request, result,
      {"config", "top", "method", "timeout_s", "require", "minimize", "budget_us", "budget_percent",
       "pareto"},
      [](const JsonRequest& r) {
        const SolveOptions search = r.search();
        return Json::parse(to_json(solve(r.problem(), r.pins(), search, r.options()), search.method));
      });
}

wsmodel_status wsmodel_generate(const char* request, char** result) {
  return answer(request, result, {"config", "name"}, [](const JsonRequest& r) {
    const std::string name =
        r.text("name", r.problem().kernel == "attention" ? "wsmodel_attention" : "wsmodel_gemm");
    return Json::parse(to_json(generate(r.problem(), r.pins(), name, r.options()), name, ""));
  });
}

wsmodel_status wsmodel_tune(const char* request, char** result) {
  return answer(request, result, {"config", "top"}, [](const JsonRequest& r) {
    return Json::parse(to_json(tune(r.problem(), r.pins(), r.count("top", 8), r.options())));
  });
}

wsmodel_status wsmodel_size_classes(const char* request, char** result) {
  return answer(request, result, {"most"}, [](const JsonRequest& r) {
    return Json{{"classes", size_classes(r.count("most", 0))}};
  });
}

wsmodel_status wsmodel_arguments(const char* request, char** result) {
  return answer(request, result, {}, [](const JsonRequest& r) {
    constexpr std::array types = {"int64", "int32", "float", "pointer"};
    const ArgumentStruct& arguments = launchable_family(r.problem().kernel).arguments();
    Json fields = Json::array();
    for (const ArgumentStruct::Field& field : arguments.fields()) {
      fields.push_back({{"name", field.name},
                        {"type", types.at(static_cast<int>(field.type))},
                        {"offset", field.offset},
                        {"count", field.count}});
    }
    return Json{{"size", arguments.size()}, {"fields", fields}};
  });
}

wsmodel_status wsmodel_add_program(const char* request, char** result) {
  return answer(request, result, {"name", "text", "dump"}, [](const JsonRequest& r) {
    const Family& family = add_program(r.text("name", "program"), r.text("text", ""));
    const compiler::Program& program = *family.program;
    Json found = {{"kernel", family.pipeline.name}, {"arguments", Json::array()}, {"knobs", Json::array()}};
    for (const compiler::Argument& argument : program.arguments) found["arguments"].push_back(argument.name);
    for (const int slot : program.symbols.slots_of(SymbolKind::Knob))
      found["knobs"].push_back(program.symbols.symbols[slot].name);
    if (r.count("dump", 0) != 0) found["passes"] = compiler::CompiledProgram(program).dump_passes();
    return found;
  });
}

wsmodel_status wsmodel_partition(const char* request, char** result) {
  return answer(request, result, {"config"}, [](const JsonRequest& r) {
    const Machine machine = machine_for(r.options());
    const Request own(r.problem(), r.pins(), machine);
    if (!own.family().is_program()) throw InputError("kernel", "only a program has a partition");
    const Values values = own.pick(r.options(), Legality::Generatable).values;
    const compiler::Program& program = *own.family().program;
    Json config = Json::object();
    for (const int slot : program.symbols.slots_of(SymbolKind::Knob))
      config[program.symbols.symbols[slot].name] = values[slot];
    return Json{{"config", config}, {"body", compiler::CompiledProgram(program).partition(values)}};
  });
}

wsmodel_status wsmodel_interpret(const char* request, const void* arguments, const int64_t* storages,
                                 char** result) {
  return answer(request, result, {"config"}, [&](const JsonRequest& r) {
    interpret(family_of(r.problem().kernel), r.pins(), arguments, &given(storages, "storages"));
    return Json::object();
  });
}

wsmodel_status wsmodel_kernel_open(const char* request, wsmodel_kernel** kernel, char** result) {
  std::unique_ptr<wsmodel_kernel> opened;
  if (kernel != nullptr) *kernel = nullptr;
  const wsmodel_status status =
      answer(request, result, {"config", "varying", "device"}, [&](const JsonRequest& r) {
        given(kernel, "kernel");
        opened = std::make_unique<wsmodel_kernel>(
            r.problem(), r.pins(), LaunchOptions{r.texts("varying"), r.count("device", 0)}, r.options());
        Json config = Json::object();
        for (const auto& [name, value] : opened->config())
          std::visit([&place = config[name]](const auto& own) { place = own; }, value);
        return Json{{"kind", "opened_kernel"},
                    {"version", result_version},
                    {"config", config},
                    {"tuned", opened->is_tuned()},
                    {"compiled", opened->was_compiled()},
                    {"key", opened->key()},
                    {"serves_class", opened->serves_class()},
                    {"overlaps_well", opened->overlaps_well()}};
      });
  if (status == WSMODEL_OK && kernel != nullptr) *kernel = opened.release();
  return status;
}

void wsmodel_kernel_close(wsmodel_kernel* kernel) { delete kernel; }

wsmodel_status wsmodel_kernel_workspace_bytes(const wsmodel_kernel* kernel, const void* arguments,
                                              size_t* bytes) {
  return guarded([&] { given(bytes, "bytes") = given(kernel, "kernel").workspace_bytes(arguments); });
}

wsmodel_status wsmodel_kernel_launch(const wsmodel_kernel* kernel, const void* arguments, void* stream) {
  return guarded([&] { given(kernel, "kernel").launch(arguments, stream); });
}

int wsmodel_green_sms(void* stream) {
  int sms = 0;
  // Without a driver there is no green context.
  guarded([&] { sms = green_sms(stream); });
  return sms;
}

wsmodel_status wsmodel_pack_weights(const char* request, const wsmodel_matrix* values,
                                    const wsmodel_matrix* scales, const wsmodel_matrix* zeros, void* blob,
                                    size_t capacity, char** result) {
  return answer(
      request, result, {"dtype", "group_size", "scale_dtype", "encoding"}, [&](const JsonRequest& r) {
        const PackOptions usual;
        const PackOptions options = {r.text("dtype", usual.dtype), r.count("group_size", usual.group_size),
                                     r.text("scale_dtype", usual.scale_dtype),
                                     chooses(r, "encoding", "values", "codes")};
        return pack_into(packing::plain_packer(given(values, "values"), given(scales, "scales"),
                                               optional_matrix(zeros), options),
                         blob, capacity);
      });
}

wsmodel_status wsmodel_pack_gptq(const char* request, const wsmodel_matrix* qweight,
                                 const wsmodel_matrix* scales, const wsmodel_matrix* qzeros,
                                 const wsmodel_matrix* g_idx, void* blob, size_t capacity, char** result) {
  return answer(request, result, {"group_size", "scale_dtype", "checkpoint_format", "bits", "symmetric"},
                [&](const JsonRequest& r) {
                  CheckpointOptions options = checkpoint_options(r);
                  if (blob != nullptr) options.on_warning = r.options().on_warning;
                  return pack_into(
                      packing::gptq_packer(given(qweight, "qweight"), given(scales, "scales"),
                                           given(qzeros, "qzeros"), optional_matrix(g_idx), options),
                      blob, capacity);
                });
}

wsmodel_status wsmodel_pack_awq(const char* request, const wsmodel_matrix* qweight,
                                const wsmodel_matrix* scales, const wsmodel_matrix* qzeros, void* blob,
                                size_t capacity, char** result) {
  return answer(request, result, {"group_size", "scale_dtype"}, [&](const JsonRequest& r) {
    return pack_into(packing::awq_packer(given(qweight, "qweight"), given(scales, "scales"),
                                         given(qzeros, "qzeros"), checkpoint_options(r)),
                     blob, capacity);
  });
}

wsmodel_status wsmodel_packed_format(const void* blob, size_t bytes, char** result) {
  return answer("{}", result, {}, [&](const JsonRequest&) { return facts_of(format_of(blob, bytes)); });
}

wsmodel_status wsmodel_unpack_weights(const void* blob, size_t bytes, float* values, float* scales,
                                      float* zeros) {
  return guarded([&] {
    packing::unpack_into(format_of(blob, bytes), static_cast<const std::uint8_t*>(blob), values, scales,
                         zeros);
  });
}

wsmodel_status wsmodel_dequantize(const void* blob, size_t bytes, float* weights) {
  return guarded([&] {
    packing::dequantize_into(format_of(blob, bytes), static_cast<const std::uint8_t*>(blob),
                             &given(weights, "weights"));
  });
}
