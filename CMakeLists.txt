cmake_minimum_required(VERSION 3.25)
# Cap'n Proto's package needs C to find libatomic.
project(shoal VERSION 0.1.0 LANGUAGES C CXX)

option(SHOAL_WERROR "Treat warnings as errors" OFF)
option(SHOAL_SANITIZE "Build with ASan and UBSan" OFF)

include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Caf.cmake)
include(cmake/DuckDB.cmake)
include(cmake/Embed.cmake)
include(cmake/Layers.cmake)

add_subdirectory(schema)

# One target a folder. A folder may include only itself and those above it; tests/layering checks that.
shoal_layer(services/api)
shoal_layer(services/base USES api fmt::fmt spdlog::spdlog_header_only ${CMAKE_DL_LIBS})
shoal_layer(services/records USES base)
shoal_layer(services/blocks USES records schema PkgConfig::xxhash)
shoal_layer(services/wire USES blocks)
# The library itself is loaded at run time.
target_include_directories(shoal_wire SYSTEM PRIVATE ${OPENSSL_INCLUDE_DIR})
shoal_layer(services/groups USES wire)
# A small message crosses five of these files in a few hundred nanoseconds.
set_target_properties(shoal_groups PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(shoal_groups PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
shoal_layer(services/files USES records schema PkgConfig::isal Static::zstd)
shoal_layer(services/collective_io USES files groups)
shoal_layer(services/supersteps USES groups)
shoal_layer(services/samples USES supersteps)
shoal_layer(services/algorithms USES samples)
shoal_layer(services/programs USES files groups)
shoal_layer(services/executor USES programs)
shoal_layer(services/resources USES base)
shoal_layer(services/job USES programs resources tomlplusplus::tomlplusplus nlohmann_json::nlohmann_json)
shoal_layer(services/operators USES algorithms job Static::re2)
shoal_layer(services/sdk USES executor operators)
shoal_layer(services/tables USES job duckdb)
shoal_layer(services/sql USES tables executor operators Static::re2)
shoal_layer(services/placement USES resources absl::function_ref absl::inlined_vector)
# A placement crosses most of these files in small calls, which only one unit can inline.
set_target_properties(shoal_placement PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
# At -O3, GCC 12 reports an impossible overflow inside fmt.
target_compile_options(shoal_placement PRIVATE $<$<CONFIG:Release>:-O3>
                       "$<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage;-Wno-stringop-overflow>")
shoal_layer(services/scheduler USES blocks job placement)
shoal_layer(services/worker USES executor resources)
shoal_layer(services/protocol USES scheduler worker)
shoal_layer(services/store USES base Static::sqlite3)
shoal_layer(services/simulator USES job placement Static::pugixml)
shoal_layer(services/metrics USES protocol store prometheus-cpp::core)
shoal_module(services/metrics prometheus-cpp::pull)
shoal_layer(actors USES sql operators metrics)
shoal_module(actors caf)
shoal_bind_caf(actors_module)
shoal_layer(services/cli USES actors simulator CLI11::CLI11 nlohmann_json::nlohmann_json)
file(GLOB report_page CONFIGURE_DEPENDS services/cli/report_page/*)
shoal_embed(${report_page})

add_executable(shoal services/cli/main.cpp)
# The loader looks for each symbol in this order, and most are the C++ library's own.
target_link_libraries(shoal PRIVATE stdc++ shoal_cli)
add_dependencies(shoal actors_module metrics_module)
# CMake would end a path for the build tree in an empty entry, which the loader takes for the working folder.
set_target_properties(shoal PROPERTIES INSTALL_RPATH $ORIGIN/../lib BUILD_WITH_INSTALL_RPATH ON)
# An RPATH, unlike a RUNPATH, also holds when a sanitizer passes dlopen on.
target_link_options(shoal PRIVATE LINKER:--disable-new-dtags)
target_compile_definitions(shoal PRIVATE SHOAL_VERSION="${PROJECT_VERSION}")

include(cmake/Sdk.cmake)
include(cmake/Install.cmake)
include(cmake/Packages.cmake)
add_subdirectory(examples/algorithms)

add_executable(bench_placement bench/placement.cpp)
target_link_libraries(bench_placement PRIVATE shoal_placement shoal_schema)
add_executable(bench_submit bench/submit.cpp)
target_link_libraries(bench_submit PRIVATE shoal_cli)
add_executable(bench_collective_write bench/collective_write.cpp)
target_link_libraries(bench_collective_write PRIVATE Shoal::sdk)
add_executable(bench_z_scores examples/z-scores/z_scores.cpp)
target_link_libraries(bench_z_scores PRIVATE Shoal::sdk)
add_executable(bench_collectives bench/collectives.cpp)
target_link_libraries(bench_collectives PRIVATE Shoal::sdk)
# As its peers are compiled, so that all write and read their messages with the same instructions.
target_compile_options(bench_collectives PRIVATE -O3 -march=native)

include(CTest)
if(BUILD_TESTING)
  add_subdirectory(tests)
endif()
