cmake_minimum_required(VERSION 3.22)
project(wsmodel VERSION 0.1.0 LANGUAGES CXX)

option(WSMODEL_TESTS "Build the tests and the benchmark" OFF)
option(WSMODEL_UNITY "Compile each folder's files as one" ON)
option(WSMODEL_SANITIZE "Build with AddressSanitizer, UBSan and the fuzzer, which needs clang" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options(-Wall -Wextra -Wshadow -fno-math-errno -fno-semantic-interposition)
# GCC 12 warns wrongly inside std::string and fmt. A header's class may hold one of a file's unnamed namespace,
# as a unity build takes every file for a header.
add_compile_options("$<$<CXX_COMPILER_ID:GNU>:-Wno-restrict;-Wno-stringop-overflow;-Wno-array-bounds;-Wno-subobject-linkage>")
# GCC spends a tenth of its time on collecting garbage otherwise. A compiler then takes up to 2 GB.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:--param=ggc-min-heapsize=1000000>)
add_compile_definitions(WSMODEL_VERSION="${PROJECT_VERSION}")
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

# A folder's files compile as one, since a file takes longer over its headers than over itself. So their unnamed
# namespaces must not share a name.
function(compile_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${WSMODEL_UNITY} UNITY_BUILD_MODE GROUP)
  foreach(source IN LISTS ARGN)
    file(RELATIVE_PATH path ${PROJECT_SOURCE_DIR} ${source})
    cmake_path(GET path PARENT_PATH folder)
    string(MAKE_C_IDENTIFIER ${folder} group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

# One library for each folder, linked to the folders that it may include.
function(add_folder folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_library(wsmodel_${folder} STATIC ${sources})
  target_link_libraries(wsmodel_${folder} PUBLIC ${ARGN})
  compile_by_folder(wsmodel_${folder} ${sources})
endfunction()

add_folder(base fmt::fmt Boost::headers ${YAML_CPP_LIBRARY} Threads::Threads)
target_include_directories(wsmodel_base PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
add_folder(model wsmodel_base)
add_folder(sim wsmodel_model)
set_source_files_properties(sim/traced/end_slopes.cpp PROPERTIES COMPILE_DEFINITIONS WSMODEL_TRACED COMPILE_OPTIONS -O2)
add_folder(solver wsmodel_sim ${Z3_LIBRARY})
add_folder(codegen wsmodel_model ${CMAKE_DL_LIBS})
add_folder(compiler wsmodel_codegen)
add_folder(kernels wsmodel_compiler Eigen3::Eigen)
add_folder(calibrate wsmodel_solver wsmodel_kernels)
add_folder(formats wsmodel_calibrate nlohmann_json::nlohmann_json)
add_folder(workflows wsmodel_formats)
add_folder(api wsmodel_workflows)
set(libraries base model sim solver codegen compiler kernels calibrate formats workflows api)
# These are hot. In units as large as a folder, GCC would stop inlining before it came to the accessors.
foreach(hot wsmodel_model wsmodel_sim)
  target_compile_options(${hot} PRIVATE $<$<CONFIG:Release>:-O3> $<$<CXX_COMPILER_ID:GNU>:--param=inline-unit-growth=400>)
endforeach()
# These spend their time in the folders above, and build a quarter sooner so.
foreach(warm formats kernels workflows)
  target_compile_options(wsmodel_${warm} PRIVATE $<$<AND:$<CONFIG:Release>,$<CXX_COMPILER_ID:GNU>>:-O1>)
endforeach()
# These are never hot, and their templates are slow to optimize.
target_compile_options(wsmodel_api PRIVATE -O0)
set_source_files_properties(formats/json.cpp PROPERTIES COMPILE_OPTIONS -O0)
add_library(wsmodel::wsmodel ALIAS wsmodel_api)
# Of an inline function, such as one of std::string, the linker keeps the first copy that it meets. So a program with
# unoptimized files lists these objects ahead of its own.
list(TRANSFORM libraries REPLACE ".+" "$<TARGET_OBJECTS:wsmodel_\\0>" OUTPUT_VARIABLE objects)

file(GLOB_RECURSE embedded CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
     codegen/device/* compiler/device/* kernels/device/* kernels/gemm/device/* kernels/attention/device/* calibrate/device/* configs/machines/*.yaml
     configs/programs/shipped/*.yaml
     workflows/report/*.html workflows/report/*.css workflows/report/*.js workflows/llm/*.in workflows/llm/*.yaml)
list(APPEND embedded model/schedule/scheduler.h model/schedule/unequal_tiles.h model/schedule/group_order.h include/wsmodel/gemm_arguments.h include/wsmodel/attention_arguments.h
     configs/sweeps/calibration.yaml configs/pipelines/cutlass.yaml)
list(JOIN embedded "," embedded_list)
add_custom_command(
  OUTPUT embedded_files.cpp
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DFILES=${embedded_list}
          -DOUTPUT=${PROJECT_BINARY_DIR}/embedded_files.cpp -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  DEPENDS ${embedded} cmake/embed.cmake
  COMMENT "Embedding device code and machine files"
  VERBATIM)
target_sources(wsmodel_base PRIVATE embedded_files.cpp)

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(wsmodel ${objects} ${cli_sources})
compile_by_folder(wsmodel ${cli_sources})
target_link_libraries(wsmodel PRIVATE wsmodel_api CLI11::CLI11)
# Argument parsing and reports are never hot, and their templates are slow to optimize.
target_compile_options(wsmodel PRIVATE -O0)

include(cmake/install.cmake)

if(WSMODEL_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(benchmarks)
endif()
