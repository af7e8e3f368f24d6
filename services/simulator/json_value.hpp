#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "simulator/source.hpp"

namespace shoal::simulator {

/// A value in a JSON file, which knows its key and its line. Each getter throws an `invalid` error that cites
/// them if the value is of another kind.
struct JsonValue {
  enum class Kind { null, scalar, list, object };

  Kind kind = Kind::null;
  std::string key;  ///< A list's elements have the start of the list's, for messages.
  job::Location where;
  std::string scalar;
  std::vector<JsonValue> children;

  /// Text as it is; a number or a boolean as text.
  [[nodiscard]] const std::string& text() const;
  /// YARN takes numbers in quotes too.
  [[nodiscard]] std::int64_t integer(std::int64_t least, std::int64_t most) const;
  [[nodiscard]] const std::vector<JsonValue>& list() const;
  [[nodiscard]] const std::vector<JsonValue>& entries() const;
  /// An object's value for the key; null if it is missing, or `null`.
  [[nodiscard]] const JsonValue* find(std::string_view name) const;
};

/// Visits each of the values that follow one another in the file. For a list among them it visits each
/// element instead, so that only one is in memory.
void for_each_json(const Source& source, const std::function<void(const JsonValue&)>& visit);

}  // namespace shoal::simulator
