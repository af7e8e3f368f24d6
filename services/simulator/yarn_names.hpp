#pragma once

#include <string>
#include <string_view>

#include "resources/named.hpp"
#include "simulator/json_value.hpp"

/// YARN's names, as Shoal has them.
namespace shoal::simulator {

/// `a.b` for `root.a.b`.
std::string_view without_root(std::string_view queue);

/// Enters the amount of a resource such as `vcores`, `memory-mb` or `yarn.io/gpu`.
void add_yarn_amount(NamedResources& resources, std::string_view name, const JsonValue& amount);

}  // namespace shoal::simulator
