#include "simulator/yarn_draft.hpp"

#include <algorithm>
#include <cstring>

#include "base/text.hpp"
#include "job/cluster_config.hpp"

namespace shoal::simulator {

double Setting::number(double least, double most) const {
  const auto result = number_in(trimmed(value));
  if (!result || *result < least || *result > most) {
    where.refuse("{} must be a number from {} to {}, not {}", printable(name), least, most,
                 quote(trimmed(value)));
  }
  return *result;
}

void YarnDraft::note(const job::Location& where, std::string_view text) {
  notes.push_back(printable(fmt::format("{}:{}: {}", *where.file, where.line, text)));
}

void YarnDraft::note_no_equivalent(const Setting& setting, std::string_view detail) {
  const std::string_view value = trimmed(setting.value);
  note(setting.where, fmt::format("{}{}{} has no equivalent{}{}", setting.name, value.empty() ? "" : " = ",
                                  value.empty() ? "" : quote(value), detail.empty() ? "" : "; ", detail));
}

std::string YarnDraft::child_path(std::string_view parent, std::string_view name,
                                  const job::Location& where) const {
  std::string path = parent.empty() ? std::string(name) : fmt::format("{}.{}", parent, name);
  if (name.find('.') != std::string_view::npos || !job::is_queue_path(path)) {
    where.refuse("{} is not a queue name; it must be UTF-8 with no dot, {}", quote(name),
                 job::queue_path_rule);
  }
  if (queues.size() == job::max_queues) where.refuse("a cluster may have {} queues", job::max_queues);
  if (std::ranges::find(queues, path, &QueueConfig::path) != queues.end()) {
    where.refuse("queue {} is declared twice", quote(path));
  }
  return path;
}

Submitters YarnDraft::admit(Submitters inherited, const Setting& list) {
  std::string_view text = list.value;
  // Only a blank at the very start says that no users are listed. A line break is the XML's layout.
  if (text.find('\n') != std::string_view::npos) text = trimmed(text);
  if (trimmed(text) == "*") return {.everyone = true};
  if (inherited.everyone) {
    note(list.where, fmt::format("{} has no effect in YARN, since a queue above admits everyone", list.name));
    return inherited;
  }
  const std::size_t blank = std::min(text.find(' '), text.size());
  for (const std::string& user : comma_parts(text.substr(0, blank))) inherited.users.insert(user);
  if (const std::string_view groups = trimmed(text.substr(blank)); !groups.empty()) {
    note(list.where, fmt::format("the groups {} in {} have no equivalent; add their members to `users`",
                                 quote(groups), list.name));
  }
  return inherited;
}

void YarnDraft::restrict_leaf(QueueConfig& leaf, const Submitters& submitters, const job::Location& where) {
  if (submitters.everyone) return;
  for (const std::string& user : submitters.users) listed_user_bytes += user.size() + std::strlen(R"("", )");
  if (listed_user_bytes > job::max_cluster_config_bytes) {
    where.refuse("the queues' lists of users pass the {} of a cluster's configuration",
                 format_size(job::max_cluster_config_bytes));
  }
  leaf.users.assign(submitters.users.begin(), submitters.users.end());
  if (!leaf.users.empty()) return;
  leaf.users = {"admin"};
  note(where, fmt::format("no user is named who may submit to {}, so its `users` lists only \"admin\"",
                          quote(leaf.path)));
}

job::Location location_of(const Source& source, pugi::xml_node node) {
  return source.at(std::max<std::ptrdiff_t>(node.offset_debug(), 0));
}

std::vector<std::string> comma_parts(std::string_view text) {
  std::vector<std::string> parts;
  for (std::size_t begin = 0, end = 0; begin < text.size(); begin = end + 1) {
    end = std::min(text.find(',', begin), text.size());
    if (const auto part = trimmed(text.substr(begin, end - begin)); !part.empty()) parts.emplace_back(part);
  }
  return parts;
}

}  // namespace shoal::simulator
