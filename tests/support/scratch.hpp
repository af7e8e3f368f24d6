#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace shoal::test {

/// An empty folder that is the working folder while the object lives, and is then removed.
class Scratch {
 public:
  Scratch();
  ~Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path previous_;
  std::filesystem::path path_;
};

/// Writes the file, and makes the folders above it.
void write_text(const std::filesystem::path& path, std::string_view text);

/// The names in a folder, in order.
std::vector<std::string> entries_of(const std::filesystem::path& folder);

}  // namespace shoal::test
