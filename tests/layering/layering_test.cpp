#include <doctest/doctest.h>
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <optional>
#include <sstream>

#include "support/scratch.hpp"

namespace shoal {
namespace {

namespace fs = std::filesystem;
using Lines = std::vector<std::string>;

/// Judges the includes of a source tree. A folder may include only itself and those before it.
class Layering {
 public:
  Layering(fs::path root, const std::string& order) : root_(std::move(root)) {
    std::istringstream words(order);
    layers_.assign(std::istream_iterator<std::string>(words), {});
  }

  [[nodiscard]] Lines violations() const {
    Lines found;
    for (const auto* top : {"services", "actors"}) {
      for (const auto& entry : fs::recursive_directory_iterator(root_ / top)) {
        const auto file = entry.path().lexically_relative(root_);
        if (file.extension() == ".cpp" || file.extension() == ".hpp") check_file(file, found);
      }
    }
    std::ranges::sort(found);
    return found;
  }

 private:
  void check_file(const std::string& file, Lines& found) const {
    const auto layer = rank_of(file);
    if (!layer) return found.push_back(file + " is in no layer");
    std::ifstream source(root_ / file);
    for (std::string line; std::getline(source, line);) {
      const auto open = line.find_first_of("\"<");
      if (!line.starts_with("#include") || open == std::string::npos) continue;
      const auto header = line.substr(open + 1, line.find_first_of("\">", open + 1) - open - 1);
      if (!may_include(*layer, header)) found.push_back(fmt::format("{} includes {}", file, header));
    }
  }

  [[nodiscard]] bool may_include(std::size_t layer, const std::string& header) const {
    if (header.starts_with("caf/")) return layers_[layer] == "actors";
    if (header.starts_with("schema/")) return layers_[layer] != "services/api";
    if (header.starts_with("..") || header.starts_with("tests/") || header.starts_with("bench/"))
      return false;
    return std::ranges::none_of(Lines{header, "services/" + header},
                                [&](const std::string& path) { return rank_of(path) > layer; });
  }

  [[nodiscard]] std::optional<std::size_t> rank_of(std::string_view path) const {
    for (std::size_t rank = 0; rank < layers_.size(); ++rank) {
      if (path.starts_with(layers_[rank] + '/')) return rank;
    }
    return {};
  }

  fs::path root_;
  Lines layers_;
};

TEST_CASE("every folder includes only itself and the layers before it") {
  CHECK(std::string_view(SHOAL_LAYERS).starts_with("services/api "));
  std::string report;
  for (const auto& line : Layering(SHOAL_SOURCE_DIR, SHOAL_LAYERS).violations()) report += line + '\n';
  CHECK_MESSAGE(report.empty(), report);
}

TEST_CASE("each kind of breach is found") {
  const test::Scratch scratch;
  test::write_text("services/api/shoal/a.hpp", "#include \"base/b.hpp\"\n#include <schema/plan.capnp.h>\n");
  test::write_text("services/base/b.hpp", "#include \"shoal/a.hpp\"\n#include \"../cli/d.hpp\"\n");
  test::write_text("services/base/b.cpp", "#include <vector>\n#include \"actors/c.hpp\"\n");
  test::write_text("actors/c.hpp", "#include <caf/all.hpp>\n#include \"base/b.hpp\"\n");
  test::write_text("services/cli/d.hpp", "#include <caf/all.hpp>\n#include \"actors/c.hpp\"\n");
  test::write_text("services/stray/e.cpp", "");
  CHECK(Layering(scratch.path(), "services/api services/base actors services/cli").violations() ==
        Lines{
            "services/api/shoal/a.hpp includes base/b.hpp",
            "services/api/shoal/a.hpp includes schema/plan.capnp.h",
            "services/base/b.cpp includes actors/c.hpp",
            "services/base/b.hpp includes ../cli/d.hpp",
            "services/cli/d.hpp includes caf/all.hpp",
            "services/stray/e.cpp is in no layer",
        });
}

}  // namespace
}  // namespace shoal
