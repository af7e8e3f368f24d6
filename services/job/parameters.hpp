#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "job/toml.hpp"

namespace shoal::job {

/// A job's parameters. A value is always data: it is put in once, and never searched for further `${`.
class Parameters {
 public:
  /// `declared` is the `[params]` table, or null. `settings` are `NAME=VALUE` texts that replace defaults.
  Parameters(const TomlValue* declared, std::span<const std::string> settings);

  /// A scalar as text, with each `${name}` replaced, and each `$${` by `${`.
  [[nodiscard]] std::string expand(const TomlValue& value) const;

  /// A whole number, written as one or as text that expands to one.
  [[nodiscard]] std::int64_t integer(const TomlValue& value, std::int64_t least, std::int64_t most) const;

  /// Passes the expanded text to a function such as `parse_size`, and adds the line to its errors.
  template <class Parser>
  [[nodiscard]] auto parsed(const TomlValue& value, Parser&& parser) const {
    const std::string text = expand(value);
    return value.where().blame([&] { return parser(text); });
  }

  /// All of them, for the environment of the shell line `user`.
  [[nodiscard]] const std::map<std::string, std::string>& values_for(const TomlValue& user) const;

 private:
  /// Keeps a plan from growing with the size of the parameters times the number of their uses.
  void charge(std::size_t bytes, const TomlValue& user) const;
  void set(const std::string& setting);
  [[nodiscard]] std::vector<std::string> names() const;

  std::map<std::string, std::string> values_;
  mutable std::size_t copied_bytes_ = 0;
};

}  // namespace shoal::job
