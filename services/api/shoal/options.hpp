#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "shoal/operator.hpp"

/// Options by type. A value of another type is an `invalid` error.
namespace shoal {

std::optional<std::string_view> text_option(const Options& options, std::string_view name);

bool flag_option(const Options& options, std::string_view name, bool by_default = false);

std::uint64_t count_option(const Options& options, std::string_view name, std::uint64_t by_default = 0);

/// A finite number.
double number_option(const Options& options, std::string_view name, double by_default = 0);

}  // namespace shoal
