#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "shoal/error.hpp"

namespace shoal::job {

/// A place in a user's file.
struct Location {
  std::shared_ptr<const std::string> file;  ///< Null for what comes from no file.
  std::uint32_t line = 0;                   ///< From 1; 0 for the file as a whole.

  /// Throws an `invalid` error: the message, and below it `  --> file:line`.
  template <class... Args>
  [[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) const {
    throw Error(Fault::invalid, cite(fmt::format(format, std::forward<Args>(args)...)));
  }

  /// Returns what `action` does, and adds this place to any `Error` that it throws.
  template <class Action>
  decltype(auto) blame(Action&& action) const {
    try {
      return std::forward<Action>(action)();
    } catch (const Error& error) {
      throw Error(error.fault(), cite(error.what()));
    }
  }

  [[nodiscard]] std::string cite(std::string_view message) const;
};

}  // namespace shoal::job
