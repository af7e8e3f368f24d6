#include "resources/type_table.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text.hpp"

namespace shoal {

Resources TypeTable::enter(const NamedResources& named) {
  if (const auto known = lookup(named)) return *known;
  auto names = names_;
  for (const auto& [name, amount] : named) {
    if (amount == 0 || find(name)) continue;
    if (names.size() == max_resource_types) {
      fail(Fault::invalid, "no room for the resource {}: a cluster has at most {} types, and these are {}",
           quote(name), max_resource_types, fmt::join(names, ", "));
    }
    names.push_back(name);
  }
  names_ = std::move(names);
  return *lookup(named);
}

std::optional<Resources> TypeTable::lookup(const NamedResources& named) const {
  Resources resources;
  for (const auto& [name, amount] : named) {
    if (amount == 0) continue;
    const auto type = find(name);
    if (!type) return {};
    resources = resources.with(*type, amount);
  }
  return resources;
}

std::optional<ResourceType> TypeTable::find(std::string_view name) const {
  const auto found = std::ranges::find(names_, name);
  if (found == names_.end()) return {};
  return found - names_.begin();
}

NamedResources TypeTable::named(const Resources& resources) const {
  NamedResources named;
  for (ResourceType type = 0; type < names_.size(); ++type) {
    if (resources[type] != 0) named.emplace(names_[type], resources[type]);
  }
  return named;
}

}  // namespace shoal
