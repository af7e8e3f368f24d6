// Linked into every program of a sanitized build. Variables would not do: executors get a clean environment.

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the sanitizers chose the names.
extern "C" const char* __asan_default_options() {
  return "log_path='" SHOAL_SANITIZER_REPORTS "/report':log_exe_name=1:handle_abort=1";
}

extern "C" const char* __ubsan_default_options() {
  return "log_path='" SHOAL_SANITIZER_REPORTS "/report':log_exe_name=1:print_stacktrace=1";
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
