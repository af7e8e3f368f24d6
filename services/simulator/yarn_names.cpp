#include "simulator/yarn_names.hpp"

namespace shoal::simulator {

std::string_view without_root(std::string_view queue) {
  constexpr std::string_view root = "root.";
  return queue.starts_with(root) ? queue.substr(root.size()) : queue;
}

void add_yarn_amount(NamedResources& resources, std::string_view name, const JsonValue& amount) {
  std::string text(trimmed(amount.text()));
  if (name == "vcores") name = "cpu";
  if (constexpr std::string_view own = "yarn.io/"; name.starts_with(own)) name.remove_prefix(own.size());
  if (name == "memory-mb" || name == "memory") {
    name = "memory";
    // YARN writes 2048, "2G" or "2Gi", and its own unit is the mebibyte.
    text += number_in(text) ? "MiB" : text.ends_with('B') || text.ends_with('b') ? "" : "B";
  }
  resources[std::string(name)] = amount.where.blame([&] { return parse_amount(name, text); });
}

}  // namespace shoal::simulator
