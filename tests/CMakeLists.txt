find_package(doctest REQUIRED)

file(GLOB support CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${support})
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_support PUBLIC doctest::doctest shoal_base)
# The first lets any standard type be printed. The second makes tests compile faster.
target_compile_definitions(test_support PUBLIC DOCTEST_CONFIG_USE_STD_HEADERS DOCTEST_CONFIG_SUPER_FAST_ASSERTS)

# Makes one test program from the sources in a folder. With BY_FILE, each file is a test of its own to ctest.
function(shoal_test name folder)
  cmake_parse_arguments(PARSE_ARGV 2 arg BY_FILE "" "")
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  if(NOT sources)
    return()
  endif()
  add_executable(test_${name} ${sources})
  target_link_libraries(test_${name} PRIVATE test_support ${arg_UNPARSED_ARGUMENTS})
  if(NOT arg_BY_FILE)
    add_test(NAME ${name} COMMAND test_${name})
    return()
  endif()
  foreach(source IN LISTS sources)
    if(source MATCHES "/([a-z_0-9]+)_test\\.cpp$")
      add_test(NAME ${name}_${CMAKE_MATCH_1} COMMAND test_${name} --source-file=*/${CMAKE_MATCH_1}_test.cpp)
    endif()
  endforeach()
endfunction()

get_property(layers GLOBAL PROPERTY SHOAL_LAYERS)
foreach(layer IN LISTS layers)
  cmake_path(GET layer FILENAME name)
  shoal_test(${name} unit/${name} shoal_${name})
endforeach()

target_link_libraries(test_wire PRIVATE OpenSSL::SSL)

shoal_test(layering layering)
list(JOIN layers " " layer_order)
target_compile_definitions(test_layering PRIVATE SHOAL_LAYERS="${layer_order}"
                                                 SHOAL_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# It has a main of its own, and so does without doctest's.
file(GLOB sim_sources CONFIGURE_DEPENDS sim/*.cpp)
add_executable(test_sim ${sim_sources})
target_include_directories(test_sim PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_sim PRIVATE shoal_actors)
add_test(NAME sim COMMAND test_sim)
# Its files share most of their headers.
set_target_properties(test_sim PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(test_sim PRIVATE -Og $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)

# These run the program itself.
shoal_test(cluster cluster BY_FILE shoal_wire nlohmann_json::nlohmann_json)
target_link_libraries(test_cluster PRIVATE $<LINK_ONLY:Static::re2>)
# They take longer to optimise than to run.
target_compile_options(test_cluster PRIVATE -Og)
add_executable(probe programs/probe.cpp)
target_link_libraries(probe PRIVATE Shoal::sdk)
add_dependencies(test_cluster shoal probe)
add_executable(walker programs/walker.cpp)
target_link_libraries(walker PRIVATE Shoal::sdk)
add_dependencies(test_cluster algorithms walker)
set_property(SOURCE cluster/algorithms_test.cpp PROPERTY COMPILE_DEFINITIONS SHOAL_WALKER="$<TARGET_FILE:walker>"
                                                         SHOAL_ALGORITHMS="$<TARGET_FILE:algorithms>")
# A program that loads a sanitized SDK needs the same flags.
get_directory_property(link_options LINK_OPTIONS)
list(FILTER link_options INCLUDE REGEX "^-fsanitize")
target_compile_definitions(test_cluster PRIVATE SHOAL_PROBE="$<TARGET_FILE:probe>" SHOAL_CMAKE="${CMAKE_COMMAND}"
                                                SHOAL_BINARY_DIR="${PROJECT_BINARY_DIR}"
                                                SHOAL_COMPILER="${CMAKE_CXX_COMPILER}" SHOAL_LINK_FLAGS="${link_options}")
target_compile_definitions(test_cluster PRIVATE SHOAL_PROGRAM="$<TARGET_FILE:shoal>"
                                                SHOAL_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

add_subdirectory(fuzz)
add_test(NAME fuzz COMMAND test_fuzz)

if(sanitizer_reports)
  get_property(tests DIRECTORY PROPERTY TESTS)
  set_tests_properties(${tests} PROPERTIES FIXTURES_REQUIRED sanitizers)
  add_test(NAME no_sanitizer_reports COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/sanitizers/collect ${sanitizer_reports})
  set_tests_properties(no_sanitizer_reports PROPERTIES FIXTURES_CLEANUP sanitizers)
endif()
