#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "shoal/operator.hpp"

/// Options by type. A value of another type is an `invalid` error.
namespace shoal::operators {

std::optional<std::string_view> text_option(const Options& options, std::string_view name);

/// False if absent.
bool flag_option(const Options& options, std::string_view name);

/// 0 if absent.
std::uint64_t count_option(const Options& options, std::string_view name);

}  // namespace shoal::operators
