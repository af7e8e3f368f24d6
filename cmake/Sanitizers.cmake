# ASan and UBSan for every target.
add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
add_compile_definitions(_GLIBCXX_ASSERTIONS)
# As two shared libraries, GCC's runtimes would send UBSan's reports to standard error regardless.
add_link_options(-fsanitize=address,undefined "$<$<CXX_COMPILER_ID:GNU>:-static-libasan;-static-libubsan>")
# So a program has the runtimes, and the modules that it loads later must find them there.
add_link_options(LINKER:--export-dynamic-symbol=__asan_*,--export-dynamic-symbol=__ubsan_*)

option(SHOAL_FUZZ "Count coverage for libFuzzer, and make the program of tests/fuzz; needs clang" OFF)
if(SHOAL_FUZZ)
  # libstdc++ 12's stable algorithms use a function that it deprecates itself.
  add_compile_options(-fsanitize=fuzzer-no-link -Wno-deprecated-declarations)
  return()
endif()

# Reports go to files, since nobody may be watching an executor or a daemon; the test no_sanitizer_reports prints
# them. Executors may run under other accounts.
set(sanitizer_reports ${PROJECT_BINARY_DIR}/sanitizer-reports)
file(MAKE_DIRECTORY ${sanitizer_reports})
execute_process(COMMAND chmod 1777 ${sanitizer_reports} COMMAND_ERROR_IS_FATAL ANY)

add_library(sanitizer_options OBJECT tests/sanitizers/options.cpp)
target_compile_definitions(sanitizer_options PRIVATE SHOAL_SANITIZER_REPORTS="${sanitizer_reports}")
target_sources(sanitizer_options INTERFACE
               $<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>:$<TARGET_OBJECTS:sanitizer_options>>)
link_libraries(sanitizer_options)
