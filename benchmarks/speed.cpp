// How long wsmodel itself takes, on one core. Each row also gives the process's peak memory so far.

#include <benchmark/benchmark.h>
#include <sys/resource.h>

#include "workflows/request.h"

namespace wsmodel {
namespace {

Problem problem_of(const benchmark::State& state) {
  return {"gemm", {{"m", state.range(0)}, {"n", state.range(1)}, {"k", state.range(2)}}};
}

void report_memory(benchmark::State& state) {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  state.counters["peak_mb"] = static_cast<double>(usage.ru_maxrss) * 1024 / 1e6;
}

void cycle_through(benchmark::State& state, Engine engine, const Subject& subject,
                   const std::vector<Values>& configs) {
  std::size_t next = 0;
  while (state.KeepRunning()) {
    benchmark::DoNotOptimize(estimate(engine, subject, configs[next]));
    if (++next == configs.size()) next = 0;
  }
  report_memory(state);
}

void tile_128x256x64(benchmark::State& state, Engine engine) {
  const Machine machine = load_machine("h100");
  const Request request(problem_of(state), {{"tile", "128x256x64"}}, machine);
  cycle_through(state, engine, request.subject(),
                {request.rank({Engine::Analytic}, Legality::Generatable).candidates[0].values});
}

void random_configs(benchmark::State& state, Engine engine) {
  const Machine machine = load_machine("h100");
  const Request request(problem_of(state), {}, machine);
  std::mt19937_64 random(1);
  cycle_through(state, engine, request.subject(), request.draw(200, random));
}

/// As the solver does it, with the problem's sizes folded into the model once.
void random_configs_of_one_problem(benchmark::State& state, Engine engine) {
  const Machine machine = load_machine("h100");
  const Request request(problem_of(state), {}, machine);
  const DemandModel demand = request.family().demand.after(request.whole_space().resolve());
  std::mt19937_64 random(1);
  cycle_through(state, engine, {request.family().pipeline, demand, machine}, request.draw(200, random));
}

void solving(benchmark::State& state, const char* method, const char* engine) {
  while (state.KeepRunning())
    benchmark::DoNotOptimize(solve(problem_of(state), {}, {.method = method}, {.engine = engine}));
  report_memory(state);
}

void square(benchmark::internal::Benchmark* b) { b->Args({4096, 4096, 4096})->Unit(benchmark::kMicrosecond); }

void shapes(benchmark::internal::Benchmark* b) {
  b->Args({4096, 4096, 4096})->Args({8192, 8192, 8192})->Args({16, 6144, 4096})->Args({777, 5120, 1280});
  b->Args({512, 512, 512})->Args({768, 768, 32768})->Args({8192, 8192, 256})->Unit(benchmark::kMillisecond);
}

BENCHMARK_CAPTURE(random_configs, analytic, Engine::Analytic)->Apply(square);
BENCHMARK_CAPTURE(random_configs_of_one_problem, analytic, Engine::Analytic)->Apply(square);
BENCHMARK_CAPTURE(random_configs, ode, Engine::Ode)->Apply(square);
BENCHMARK_CAPTURE(random_configs, sim, Engine::Sim)->Apply(square)->Iterations(200);
BENCHMARK_CAPTURE(tile_128x256x64, ode, Engine::Ode)->Apply(square);
BENCHMARK_CAPTURE(tile_128x256x64, sim, Engine::Sim)->Apply(square);
BENCHMARK_CAPTURE(solving, enumerate, "enumerate", "analytic")->Apply(shapes);
BENCHMARK_CAPTURE(solving, enumerate_reranked, "enumerate", "sim")->Apply(shapes);
BENCHMARK_CAPTURE(solving, smt_reranked, "smt", "sim")->Apply(shapes);

}  // namespace
}  // namespace wsmodel
