#pragma once

#include <memory>
#include <optional>
#include <string>

#include "files/input_file.hpp"

namespace shoal::tables {

/// Turns text of one encoding into UTF-8.
class Encoding {
 public:
  /// Throws an `invalid` error if iconv has no such name.
  explicit Encoding(const std::string& name);

  /// Whether a line feed is more than its one byte, so that rows cannot be found before it is converted.
  [[nodiscard]] bool is_wide() const;

  /// For whole characters.
  [[nodiscard]] std::string convert(std::string_view text, const std::string& file_name) const;
  /// Writes all of a file, which may be compressed, to a descriptor.
  void convert(const files::InputFile& file, int out_fd) const;

 private:
  /// Takes what it can convert off the front of the text.
  std::string convert_front(std::string_view& text) const;

  std::string name_;
  std::shared_ptr<void> converter_;
};

/// UTF-16 or UTF-32, if the first bytes of a file that may be compressed show one.
std::optional<Encoding> wide_encoding_of(const files::InputFile& file);

}  // namespace shoal::tables
