cmake_minimum_required(VERSION 3.22)
project(wsmodel VERSION 0.1.0 LANGUAGES CXX)

option(WSMODEL_TESTS "Build the tests and the benchmark" OFF)
option(WSMODEL_SANITIZE "Build with AddressSanitizer, UBSan and the fuzzer, which needs clang" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options(-Wall -Wextra -Wshadow -fno-math-errno -fno-semantic-interposition)
if(WSMODEL_SANITIZE)
  # At -O1 clang 14 inlines nothing, and the tests take hours.
  set(CMAKE_CXX_FLAGS_RELEASE "-O2 -gline-tables-only -D_GLIBCXX_ASSERTIONS")
  # The fuzzer's usual tracing of comparisons would slow the tests several times over.
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all
                      -fsanitize-coverage=inline-8bit-counters,pc-table)
  add_link_options(-fsanitize=address,undefined)
endif()

# On Debian and Ubuntu, scripts/setup.sh lists the packages that have these.
find_package(Boost 1.71 REQUIRED)
find_package(CLI11 REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)
find_library(YAML_CPP_LIBRARY yaml-cpp REQUIRED)
find_library(Z3_LIBRARY z3 REQUIRED)

# One library for each folder, linked to the folders that it may include.
function(add_folder folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_library(wsmodel_${folder} STATIC ${sources})
  target_link_libraries(wsmodel_${folder} PUBLIC ${ARGN})
  target_precompile_headers(wsmodel_${folder} PRIVATE <algorithm> <bitset> <filesystem> <functional> <map> <memory> <optional>
                            <random> <set> <variant> <boost/container/small_vector.hpp> <fmt/format.h> <fmt/ranges.h>)
endfunction()

add_folder(model fmt::fmt Boost::headers ${YAML_CPP_LIBRARY} Threads::Threads)
target_include_directories(wsmodel_model PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/api)
# The solver runs the closed form on thousands of configs.
target_compile_options(wsmodel_model PRIVATE $<$<CONFIG:Release>:-O3>)
# At that level GCC 12 warns wrongly inside std::string and fmt.
target_compile_options(wsmodel_model PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict -Wno-stringop-overflow>)
add_folder(sim wsmodel_model)
add_folder(solver wsmodel_sim ${Z3_LIBRARY})
add_folder(codegen wsmodel_model ${CMAKE_DL_LIBS})
add_folder(kernels wsmodel_codegen)
add_folder(calibrate wsmodel_sim wsmodel_kernels Eigen3::Eigen)
add_folder(api wsmodel_solver wsmodel_calibrate)
target_link_libraries(wsmodel_api PRIVATE nlohmann_json::nlohmann_json)
target_compile_definitions(wsmodel_api PRIVATE WSMODEL_VERSION="${PROJECT_VERSION}")
# These are never hot, and JSON's templates are slow to optimize.
set_source_files_properties(api/json.cpp api/report/page.cpp PROPERTIES COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON)
add_library(wsmodel::wsmodel ALIAS wsmodel_api)

file(GLOB_RECURSE embedded CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
     codegen/device/* kernels/device/* kernels/gemm/device/* kernels/attention/device/* calibrate/device/* configs/machines/*.yaml
     api/report/*.html api/report/*.css api/report/*.js api/llm/*.in)
list(APPEND embedded model/scheduler.h model/unequal_tiles.h model/group_order.h api/wsmodel/gemm_arguments.h api/wsmodel/attention_arguments.h
     configs/sweeps/calibration.yaml configs/pipelines/cutlass.yaml)
list(JOIN embedded "," embedded_list)
add_custom_command(
  OUTPUT embedded_files.cpp
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DFILES=${embedded_list}
          -DOUTPUT=${PROJECT_BINARY_DIR}/embedded_files.cpp -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  DEPENDS ${embedded} cmake/embed.cmake
  COMMENT "Embedding device code and machine files"
  VERBATIM)
target_sources(wsmodel_model PRIVATE embedded_files.cpp)

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(wsmodel ${cli_sources})
target_link_libraries(wsmodel PRIVATE wsmodel_api CLI11::CLI11)
# Argument parsing and reports are never hot, and their templates are slow to optimize.
target_compile_options(wsmodel PRIVATE -O0)

include(cmake/install.cmake)

if(WSMODEL_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(benchmarks)
endif()
