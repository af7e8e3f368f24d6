#include "job/cluster_config.hpp"

#include <algorithm>
#include <charconv>
#include <limits>
#include <map>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "job/names.hpp"
#include "job/resource_names.hpp"

namespace shoal::job {
namespace {

/// Lets thirds written as 33.33334% total 100%.
constexpr double percent_tolerance = 1e-6;

double parse_percent(std::string_view text) {
  double percent = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), percent, std::chars_format::fixed);
  const std::string_view rest(end, text.end());
  if (error == std::errc{} && (rest == "%" || rest == " %") && percent >= 0 && percent <= 100)
    return percent / 100;
  fail(Fault::invalid, R"({} is not a share; write one from "0%" to "100%")", quote(text));
}

QueuePolicy read_queue_policy(const TomlValue& value) {
  if (value.text() == "fair") return QueuePolicy::fair;
  if (value.text() != "fifo") value.refuse_as_not(R"("fair" or "fifo")");
  return QueuePolicy::fifo;
}

void check_queue_table(const TomlValue& table) {
  const std::string& path = table.key();
  if (!is_queue_path(path)) {
    table.where().refuse(R"({} is not a queue name; write one like "research" or "research.vision", {})",
                         quote(path), queue_path_rule);
  }
  for (const TomlValue& value : table.entries()) {
    if (value.kind() != TomlValue::Kind::table) continue;
    value.where().refuse("a child queue's path goes in quotes: write [queue.{}]",
                         quote(path + '.' + value.key()));
  }
  table.allow_keys({"guarantee", "max", "weight", "policy", "user_min_share", "user_max_jobs", "users"});
}

QueueConfig read_queue_table(const TomlValue& table) {
  check_queue_table(table);
  QueueConfig queue{.path = table.key()};
  if (const auto* value = table.find("guarantee")) queue.guarantee = value->parsed(parse_percent);
  if (const auto* value = table.find("max")) queue.max = value->parsed(parse_percent);
  if (const auto* value = table.find("weight")) queue.weight = value->number(1e-6, 1e6);
  if (const auto* value = table.find("policy")) queue.policy = read_queue_policy(*value);
  if (const auto* value = table.find("user_min_share")) queue.user_min_share = value->parsed(parse_percent);
  if (const auto* value = table.find("user_max_jobs")) {
    queue.user_max_jobs = value->integer(1, std::numeric_limits<std::int32_t>::max());
  }
  if (const auto* value = table.find("users")) {
    for (const TomlValue& user : value->one_or_more()) queue.users.push_back(user.text());
    if (queue.users.empty()) value->where().refuse("`users` is empty; leave it out to let everyone submit");
  }
  return queue;
}

/// Checks how each queue sits among its parent and its siblings.
void check_queue_tree(const TomlValue& tables, std::span<const QueueConfig> queues) {
  struct Family {
    double guaranteed = 0;
    double guarantee = 1;  ///< Of the cluster, like `max`.
    double max = 1;
  };
  std::map<std::string_view, Family> families{{"", {}}};
  std::map<std::string_view, const TomlValue*> by_path;
  for (const TomlValue& table : tables.entries()) by_path[table.key()] = &table;
  for (const QueueConfig& queue : queues) {
    const TomlValue& table = *by_path.at(queue.path);
    const std::string_view parent = parent_path(queue.path);
    if (!families.contains(parent)) {
      table.where().refuse("queue {} has no parent; add [queue.{}]", quote(queue.path), quote(parent));
    }
    Family& family = families[parent];
    family.guaranteed += queue.guarantee;
    if (family.guaranteed > 1 + percent_tolerance) {
      table.at("guarantee")
          .where()
          .refuse("the guarantees of queue {} and its siblings total {:.6g}%; lower them to 100% at most",
                  quote(queue.path), 100 * family.guaranteed);
    }
    const Family own{.guarantee = family.guarantee * queue.guarantee, .max = family.max * queue.max};
    if (own.guarantee > own.max + percent_tolerance) {
      table.at("max").where().refuse("the maximum of queue {} is below its guarantee; raise `max`",
                                     quote(queue.path));
    }
    families[queue.path] = own;
    for (const std::string_view key : {"policy", "user_min_share", "user_max_jobs"}) {
      const auto* value = parent.empty() ? nullptr : by_path.at(parent)->find(key);
      if (value == nullptr) continue;
      value->where().refuse("`{}` is for queues that hold jobs; move it from {} to its children", key,
                            quote(parent));
    }
  }
}

std::vector<QueueConfig> read_queue_tables(const TomlValue& tables) {
  if (tables.entries().size() > max_queues)
    tables.entries()[max_queues].where().refuse("a cluster may have {} queues", max_queues);
  std::vector<QueueConfig> queues;
  for (const TomlValue& table : tables.entries()) queues.push_back(read_queue_table(table));
  std::ranges::stable_sort(queues, {},
                           [](const QueueConfig& queue) { return std::ranges::count(queue.path, '.'); });
  check_queue_tree(tables, queues);
  return queues;
}

/// Nothing would ever point out an increment of a type that no task asks for. Longer names, such as
/// `gpumemory`, are likely to be meant.
void refuse_misspelt_memory(const TomlValue& amount) {
  const std::string memory = "memory";
  const std::string& name = amount.key();
  if (name == memory || name.size() > memory.size()) return;
  const std::string hint = suggest(name, {&memory, 1});
  if (hint.ends_with('?')) amount.where().refuse("{} is not a resource{}", quote(name), hint);
}

NamedResources read_profile(const TomlValue& table) {
  NamedResources amounts = read_amounts(table);
  if (amounts.contains("cpu") && amounts.at("cpu") == 0) table.at("cpu").refuse_as_not("more than 0");
  return amounts;
}

}  // namespace

NamedResources read_amounts(const TomlValue& table) {
  NamedResources amounts;
  for (const TomlValue& value : table.entries()) {
    const std::string& name = value.key();
    value.where().blame([&] { refuse_misnamed_resource(name); });
    refuse_misspelt_memory(value);
    const Amount amount = value.parsed([&](std::string_view text) { return parse_amount(name, text); });
    if (name == "memory" && amount > 0 && amount < static_cast<Amount>(mib)) {
      value.refuse_as_not(R"(at least 1 MiB, with a unit as in "4GiB")");
    }
    amounts[name] = amount;
  }
  return amounts;
}

bool is_queue_path(std::string_view path) {
  constexpr std::ptrdiff_t most_levels = 32;
  return !path.empty() && !path.starts_with('.') && !path.ends_with('.') &&
         path.find("..") == std::string_view::npos && fits_as_name(path) &&
         std::ranges::count(path, '.') < most_levels;
}

ClusterConfig read_cluster_config(const std::string& path) {
  return cluster_config_from(TomlValue::read(path, max_cluster_config_bytes));
}

ClusterConfig cluster_config_from(const TomlValue& file) {
  file.allow_keys(
      {"worker_timeout", "encrypt_data", "preempt_after", "reserve_after", "increment", "profile", "queue"});
  ClusterConfig config;
  if (const auto* value = file.find("worker_timeout")) {
    config.worker_timeout = value->parsed(parse_duration);
    if (config.worker_timeout == Duration{}) value->refuse_as_not("longer than zero");
  }
  if (const auto* value = file.find("encrypt_data")) config.encrypt_data = value->boolean();
  if (const auto* value = file.find("preempt_after")) config.preempt_after = value->parsed(parse_duration);
  if (const auto* value = file.find("reserve_after")) config.reserve_after = value->parsed(parse_duration);
  if (const auto* value = file.find("increment")) config.increments = read_amounts(*value);
  if (const auto* profiles = file.find("profile")) {
    for (const TomlValue& profile : profiles->entries())
      config.profiles[profile.key()] = read_profile(profile);
  }
  if (const auto* value = file.find("queue"); value != nullptr && !value->entries().empty()) {
    config.queues = read_queue_tables(*value);
  }
  return config;
}

}  // namespace shoal::job
