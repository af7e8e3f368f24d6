#pragma once

#include <fmt/core.h>

#include <string_view>
#include <utility>

/// The daemons' log: one line an event, on standard error. spdlog stays out of this header, for compile time.
namespace shoal::log {

enum class Level { info, warning, error };

/// Until this is called nothing is logged, which suits commands and the embedded cluster.
void enable(bool as_json);
/// Then even a fatal error must go through the log.
bool is_json();

void write(Level level, std::string_view line);

template <class... Args>
void info(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::info, fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
void warning(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::warning, fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
void error(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::error, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace shoal::log
