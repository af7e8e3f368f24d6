#include "support/scratch.hpp"

#include <algorithm>
#include <cstdlib>
#include <fstream>

#include "base/system.hpp"

namespace shoal::test {

namespace fs = std::filesystem;

Scratch::Scratch() : previous_(fs::current_path()) {
  std::string pattern = fs::temp_directory_path() / "shoal-test-XXXXXX";
  if (::mkdtemp(pattern.data()) == nullptr) throw_system_error("cannot make a scratch folder");
  path_ = fs::canonical(pattern);
  fs::current_path(path_);
}

Scratch::~Scratch() {
  std::error_code ignored;
  fs::current_path(previous_, ignored);
  fs::remove_all(path_, ignored);
}

void write_text(const fs::path& path, std::string_view text) {
  fs::create_directories(fs::absolute(path).parent_path());
  std::ofstream(path, std::ios::binary) << text;
}

std::vector<std::string> entries_of(const fs::path& folder) {
  std::vector<std::string> names;
  for (const auto& entry : fs::directory_iterator(folder)) names.push_back(entry.path().filename());
  std::ranges::sort(names);
  return names;
}

}  // namespace shoal::test
