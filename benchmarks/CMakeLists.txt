find_package(benchmark REQUIRED)

add_executable(wsmodel_benchmark speed.cpp)
target_link_libraries(wsmodel_benchmark PRIVATE wsmodel_api benchmark::benchmark_main)

add_executable(wsmodel_cutlass_benchmark cutlass/measure.cpp)
target_link_libraries(wsmodel_cutlass_benchmark PRIVATE wsmodel_api)

set_target_properties(wsmodel_benchmark wsmodel_cutlass_benchmark
                      PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
