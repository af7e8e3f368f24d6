#include "job/each.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "job/validate.hpp"

namespace shoal::job {
namespace {

/// The items, each ended by NUL.
std::string pack_items(std::string_view input, char separator) {
  const bool lines = separator == '\n';
  if (lines && input.find('\0') != std::string_view::npos) {
    fail(Fault::invalid,
         "the input holds NUL bytes; pass -0 if they end its items, or convert it from UTF-16");
  }
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  if (lines && input.starts_with(byte_order_mark)) input.remove_prefix(byte_order_mark.size());

  std::string items;
  while (!input.empty()) {
    std::string_view item = input.substr(0, input.find(separator));
    input.remove_prefix(std::min(item.size() + 1, input.size()));
    if (lines && item.ends_with('\r')) item.remove_suffix(1);
    items.append(item).push_back('\0');
  }
  return items;
}

}  // namespace

Plan plan_each(std::vector<std::string> arguments, std::string_view input, char separator) {
  if (arguments.empty())
    fail(Fault::invalid, "there is no program to run; write shoal each -- PROGRAM ARG...");
  if (std::ranges::none_of(arguments,
                           [](std::string_view text) { return text.find("{}") != std::string_view::npos; })) {
    arguments.emplace_back("{}");
  }
  Command command{.arguments = std::move(arguments), .items = pack_items(input, separator)};
  const auto tasks = static_cast<std::uint32_t>(std::ranges::count(command.items, '\0'));

  Plan plan{.name = "each"};
  if (tasks == 0) return plan;
  Chain chain{.sink = ToTerminal{}};
  chain.steps.push_back({.stage = plan.name, .action = std::move(command)});
  plan.stages.push_back({.name = plan.name, .work = std::move(chain), .width = {.tasks = tasks}});
  validate(plan);
  return plan;
}

}  // namespace shoal::job
