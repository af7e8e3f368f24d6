# Every build compiles the targets, and runs them over their seeds and past findings.
file(GLOB targets CONFIGURE_DEPENDS *.cpp)
list(FILTER targets EXCLUDE REGEX "/(main|corpus_test)\\.cpp$")
add_library(fuzz_targets STATIC ${targets})
target_include_directories(fuzz_targets PUBLIC ..)
target_link_libraries(fuzz_targets PUBLIC shoal_executor shoal_operators shoal_protocol shoal_simulator shoal_tables)
# Its files share most of their headers.
set_target_properties(fuzz_targets PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(fuzz_targets PRIVATE -O0 $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)

add_executable(test_fuzz corpus_test.cpp)
target_link_libraries(test_fuzz PRIVATE fuzz_targets test_support)
target_compile_definitions(test_fuzz PRIVATE SHOAL_FINDINGS="${CMAKE_CURRENT_SOURCE_DIR}/findings")

# Without libFuzzer it is only compiled, so that it is linted.
add_library(fuzzer_main OBJECT main.cpp)
target_link_libraries(fuzzer_main PUBLIC fuzz_targets)
if(SHOAL_FUZZ)
  add_executable(fuzzer ../support/scratch.cpp)
  target_link_libraries(fuzzer PRIVATE fuzzer_main)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
  target_compile_options(shoal_schema PUBLIC -include${PROJECT_SOURCE_DIR}/cmake/lint_prelude.hpp)
  # Little of these is run, and they take minutes to optimise.
  foreach(layer IN ITEMS algorithms executor placement scheduler worker)
    target_compile_options(shoal_${layer} PRIVATE -O0)
  endforeach()
  # Clang 19 leaves out inline functions that only such clones call.
  target_compile_options(shoal_placement PRIVATE "-Dtarget_clones(...)=" -fno-sanitize=fuzzer-no-link)
endif()
