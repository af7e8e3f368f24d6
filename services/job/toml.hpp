#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "job/location.hpp"

namespace shoal::job {

/// Keeps a long key from being copied whole for each element of a long list.
inline constexpr std::size_t inherited_key_bytes = 64;

/// A value in a TOML file, which knows its key and its line. Each getter throws an `invalid` error that
/// cites them if the value is of another kind. toml++ stays out of this header, for compile time.
class TomlValue {
 public:
  enum class Kind { text, integer, fraction, boolean, date, list, table };

  /// Reads a file's top table. A syntax error, or more than `max_bytes`, is an `invalid` error.
  static TomlValue read(const std::string& path, std::size_t max_bytes);
  /// As `read`, from memory. `file` is for messages.
  static TomlValue parse(std::string_view text, const std::string& file);

  [[nodiscard]] Kind kind() const { return kind_; }
  /// Its key in its table. A list's elements have the start of the list's, for messages.
  [[nodiscard]] const std::string& key() const { return key_; }
  [[nodiscard]] const Location& where() const { return where_; }

  /// Holds no NUL.
  [[nodiscard]] const std::string& text() const;
  /// Text as it is; a number or a boolean as text, such as `0.50` or `true`.
  [[nodiscard]] const std::string& scalar() const;
  [[nodiscard]] bool boolean() const;
  [[nodiscard]] std::int64_t integer(std::int64_t least, std::int64_t most) const;
  /// An integer or a fraction.
  [[nodiscard]] double number(double least, double most) const;

  /// Passes `scalar()` to a function such as `parse_duration`, and adds the line to its errors.
  template <class Parser>
  [[nodiscard]] auto parsed(Parser&& parser) const {
    const std::string& text = scalar();
    return where_.blame([&] { return parser(text); });
  }

  [[nodiscard]] std::span<const TomlValue> list() const;
  /// A list's elements, or else the value itself.
  [[nodiscard]] std::span<const TomlValue> one_or_more() const;

  /// A table's values, in the order written.
  [[nodiscard]] std::span<const TomlValue> entries() const;
  /// A table's value for the key, or null.
  [[nodiscard]] const TomlValue* find(std::string_view key) const;
  /// As `find`, but a missing key is an error.
  [[nodiscard]] const TomlValue& at(std::string_view key) const;
  /// Refuses a table with any other key, and suggests the nearest of these.
  void allow_keys(std::initializer_list<std::string_view> known) const;

  /// Throws `"key" must be <wanted>, not <this value>`.
  [[noreturn]] void refuse_as_not(std::string_view wanted) const;

 private:
  friend class TomlConverter;

  Kind kind_ = Kind::table;
  std::string key_;
  Location where_;
  std::string scalar_;
  std::vector<TomlValue> children_;
};

}  // namespace shoal::job
