#include "job/parameters.hpp"

#include <charconv>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace shoal::job {
namespace {

/// Parameters become environment variables. Those that steer programs are in upper case, or name a proxy.
void check_parameter_name(const TomlValue& parameter) {
  const std::string& name = parameter.key();
  if (name.empty() || name[0] < 'a' || name[0] > 'z' ||
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") != std::string::npos) {
    parameter.where().refuse("{} is not a parameter name; start with a-z, then use a-z, 0-9 and _",
                             quote(name));
  }
  if (name.ends_with("_proxy")) {
    parameter.where().refuse("parameter {} would set the proxy of commands; choose another name",
                             quote(name));
  }
}

}  // namespace

Parameters::Parameters(const TomlValue* declared, std::span<const std::string> settings) {
  if (declared != nullptr) {
    for (const TomlValue& parameter : declared->entries()) {
      check_parameter_name(parameter);
      values_.emplace(parameter.key(), parameter.scalar());
    }
  }
  for (const std::string& setting : settings) set(setting);
}

void Parameters::set(const std::string& setting) {
  const auto equals = setting.find('=');
  if (equals == std::string::npos)
    fail(Fault::invalid, "--set {} has no value; write NAME=VALUE", quote(setting));
  const std::string name = setting.substr(0, equals);
  const auto found = values_.find(name);
  if (found == values_.end()) {
    fail(Fault::invalid, "--set names {}, which the job file does not declare in [params]{}", quote(name),
         suggest(name, names()));
  }
  found->second = setting.substr(equals + 1);
}

std::string Parameters::expand(const TomlValue& value) const {
  constexpr std::string_view literal_remedy = "write $${ where you mean a literal ${";
  std::string expanded;
  std::string_view rest = value.scalar();
  for (auto start = rest.find("${"); start != std::string_view::npos; start = rest.find("${")) {
    const std::string_view before = rest.substr(0, start);
    expanded += before;
    rest.remove_prefix(start + 2);
    if (before.ends_with('$')) {
      expanded += '{';
      continue;
    }
    const auto end = rest.find('}');
    if (end == std::string_view::npos) {
      value.where().refuse("{} has a ${{ with no }}; close it, or {}", quote(value.scalar()), literal_remedy);
    }
    const std::string name(rest.substr(0, end));
    const auto found = values_.find(name);
    if (found == values_.end()) {
      value.where().refuse("{} is not declared in [params] ({}){}", quote(name), literal_remedy,
                           suggest(name, names()));
    }
    charge(found->second.size(), value);
    expanded += found->second;
    rest.remove_prefix(end + 1);
  }
  return expanded += rest;
}

std::int64_t Parameters::integer(const TomlValue& value, std::int64_t least, std::int64_t most) const {
  if (value.kind() != TomlValue::Kind::text) return value.integer(least, most);
  const std::string text = expand(value);
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{} || end != text.data() + text.size() || number < least || number > most) {
    value.where().refuse("{} must be a whole number from {} to {}, not {}", quote(value.key()), least, most,
                         quote(text));
  }
  return number;
}

const std::map<std::string, std::string>& Parameters::values_for(const TomlValue& user) const {
  for (const auto& [name, value] : values_) charge(name.size() + value.size(), user);
  return values_;
}

void Parameters::charge(std::size_t bytes, const TomlValue& user) const {
  constexpr std::size_t most_copied_bytes = 64 * mib;
  copied_bytes_ += bytes;
  if (copied_bytes_ > most_copied_bytes) {
    user.where().refuse(
        "the uses of parameters add up to over {}; put long values in a file, and pass its path",
        format_size(most_copied_bytes));
  }
}

std::vector<std::string> Parameters::names() const {
  std::vector<std::string> names;
  names.reserve(values_.size());
  for (const auto& [name, value] : values_) names.push_back(name);
  return names;
}

}  // namespace shoal::job
