#include "job/resource_names.hpp"

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/text.hpp"

namespace shoal::job {

void refuse_misnamed_resource(std::string_view name) {
  constexpr auto meanings =
      std::to_array<std::pair<std::string_view, std::string_view>>({{"cpu", "cpu"},
                                                                    {"cpus", "cpu"},
                                                                    {"cores", "cpu"},
                                                                    {"vcores", "cpu"},
                                                                    {"memory", "memory"},
                                                                    {"mem", "memory"},
                                                                    {"ram", "memory"},
                                                                    {"gpu", "gpu"},
                                                                    {"gpus", "gpu"}});
  const auto same_letter = [](char given, char lower) { return (given | ('a' - 'A')) == lower; };
  for (const auto& [spelling, meant] : meanings) {
    if (name != meant && std::ranges::equal(name, spelling, same_letter)) {
      fail(Fault::invalid, "{} is not a resource; did you mean {}?", quote(name), quote(meant));
    }
  }
}

}  // namespace shoal::job
