#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "resources/resources.hpp"

namespace shoal {

/// Turns resource names into indexes and back. `cpu` and `memory` are always there, and an index never
/// changes. Only what machines offer is entered, so a name misspelt in a job takes no place.
class TypeTable {
 public:
  /// Enters any new names. If they do not all fit, it enters none and throws an `invalid` error.
  Resources enter(const NamedResources& named);

  /// Nothing if a positive amount has a name that is not in the table.
  [[nodiscard]] std::optional<Resources> lookup(const NamedResources& named) const;

  [[nodiscard]] std::optional<ResourceType> find(std::string_view name) const;

  /// The amounts that are not zero.
  [[nodiscard]] NamedResources named(const Resources& resources) const;

  /// In the order of their indexes.
  [[nodiscard]] std::span<const std::string> names() const { return names_; }

 private:
  std::vector<std::string> names_{"cpu", "memory"};
};

}  // namespace shoal
