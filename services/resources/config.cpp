#include "resources/config.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace shoal {
namespace {

const NamedResources& profile_named(const ClusterConfig& config, std::string_view name) {
  if (const auto found = config.profiles.find(name); found != config.profiles.end()) return found->second;
  std::vector<std::string> known;
  known.reserve(config.profiles.size());
  for (const auto& profile : config.profiles) known.push_back(profile.first);
  fail(Fault::invalid, "there is no profile {}{}", quote(name),
       known.empty() ? "; the cluster's configuration declares none" : suggest(name, known));
}

}  // namespace

std::string_view parent_path(std::string_view path) {
  const auto dot = path.rfind('.');
  return path.substr(0, dot == std::string_view::npos ? 0 : dot);
}

NamedResources charge_for(const ClusterConfig& config, std::string_view profile,
                          const NamedResources& stated) {
  NamedResources charge = profile.empty() ? NamedResources{} : profile_named(config, profile);
  for (const auto& [name, amount] : stated) charge[name] = amount;
  charge.try_emplace("cpu", whole_unit);
  std::erase_if(charge, [](const auto& entry) { return entry.second == 0; });
  for (const auto& [name, step] : config.increments) {
    const auto found = charge.find(name);
    if (found != charge.end() && step > 0) found->second = static_cast<Amount>(round_up(found->second, step));
  }
  return charge;
}

}  // namespace shoal
