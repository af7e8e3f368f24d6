#include "simulator/yarn_import.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "base/units.hpp"
#include "job/cluster_config.hpp"
#include "job/toml.hpp"
#include "simulator/yarn_draft.hpp"
#include "simulator/yarn_names.hpp"

namespace shoal::simulator {
namespace {

void import_profiles(const Source& source, YarnDraft& draft) {
  for_each_json(source, [&](const JsonValue& file) {
    for (const JsonValue& profile : file.entries()) {
      if (profile.kind != JsonValue::Kind::object) {
        profile.where.refuse(
            R"({} is not a resource profile; write one like "small": {{"memory-mb": 1024, "vcores": 1}})",
            quote(profile.key));
      }
      NamedResources& resources = draft.profiles[profile.key] = {};
      for (const JsonValue& amount : profile.entries()) add_yarn_amount(resources, amount.key, amount);
      if (profile.key == "default" || profile.key == "minimum" || profile.key == "maximum") {
        draft.note(profile.where,
                   fmt::format("the profile {} applies only to the stages that name it", quote(profile.key)));
      }
    }
  });
}

void import_xml(const Source& source, YarnDraft& draft) {
  pugi::xml_document document;
  const pugi::xml_parse_result parsed = document.load_buffer(
      source.text().data(), source.text().size(), pugi::parse_default | pugi::parse_ws_pcdata_single);
  if (!parsed)
    source.at(parsed.offset).refuse("the file is not valid XML ({})", lower_case(parsed.description()));
  const pugi::xml_node top = document.document_element();
  const job::Location where = location_of(source, top);
  const std::string_view name = top.name();
  if (name != "configuration" && name != "allocations") {
    where.refuse("the top element is {}; a YARN scheduler's file has <configuration> or <allocations>",
                 quote(name));
  }

  YarnDraft own;
  (name == "configuration" ? import_capacity_scheduler : import_fair_scheduler)(source, top, own);
  if (!own.queues.empty() && !draft.queues.empty()) {
    draft.note(where,
               "this file is left out, since YARN runs one scheduler and an earlier file has the queues");
    return;
  }
  if (own.queues.empty()) draft.note(where, "this file declares no queues");
  draft.queues.insert(draft.queues.end(), own.queues.begin(), own.queues.end());
  draft.notes.insert(draft.notes.end(), own.notes.begin(), own.notes.end());
  if (own.preempt_after) draft.preempt_after = own.preempt_after;
}

std::string toml_string(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (c == '"' || c == '\\') quoted += '\\';
    quoted += byte < ' ' || byte == 0x7f ? fmt::format("\\u{:04x}", byte) : std::string(1, c);
  }
  return quoted + '"';
}

std::string toml_key(std::string_view text) {
  const auto is_bare = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '-'; };
  return !text.empty() && std::ranges::all_of(text, is_bare) ? std::string(text) : toml_string(text);
}

// Four decimals. Guarantees go down and maximums up, so that rounding breaks no rule.
double percent_below(double share) { return std::floor(share * 1e6 + 1e-6) / 1e4; }
double percent_above(double share) { return std::abs(std::ceil(share * 1e6 - 1e-6)) / 1e4; }

std::string queue_table(const QueueConfig& queue) {
  std::string text = fmt::format("\n[queue.{}]\nguarantee = \"{}%\"\n", toml_key(queue.path),
                                 percent_below(queue.guarantee));
  if (queue.max < 1) text += fmt::format("max = \"{}%\"\n", percent_above(queue.max));
  if (queue.weight != 1) text += fmt::format("weight = {:.6g}\n", queue.weight);
  if (queue.policy == QueuePolicy::fifo) text += "policy = \"fifo\"\n";
  if (queue.user_min_share)
    text += fmt::format("user_min_share = \"{}%\"\n", percent_below(*queue.user_min_share));
  if (queue.user_max_jobs) text += fmt::format("user_max_jobs = {}\n", *queue.user_max_jobs);
  if (queue.users.empty()) return text;
  std::vector<std::string> users;
  std::ranges::transform(queue.users, std::back_inserter(users), toml_string);
  return text + fmt::format("users = [{}]\n", fmt::join(users, ", "));
}

std::string exact_amount(std::string_view name, Amount amount) {
  if (name != "memory") return format_amount(name, amount);
  const auto bytes = static_cast<std::uint64_t>(amount);
  if (bytes % gib == 0) return fmt::format("\"{}GiB\"", bytes / gib);
  return bytes % mib == 0 ? fmt::format("\"{}MiB\"", bytes / mib) : std::to_string(bytes);
}

std::string cluster_toml(const YarnDraft& draft) {
  std::string text = "# Converted from YARN by shoal import-yarn.\n";
  if (draft.preempt_after)
    text += fmt::format("preempt_after = \"{:.10g}s\"\n", to_seconds(*draft.preempt_after));
  for (const auto& [profile, resources] : draft.profiles) {
    text += fmt::format("\n[profile.{}]\n", toml_key(profile));
    for (const auto& [name, amount] : resources)
      text += fmt::format("{} = {}\n", toml_key(name), exact_amount(name, amount));
  }
  for (const QueueConfig& queue : draft.queues) text += queue_table(queue);
  return text;
}

}  // namespace

YarnImport import_yarn(std::span<const std::string> paths) {
  YarnDraft draft;
  for (const std::string& path : paths) {
    const Source source(path, 16 * mib);
    if (source.first_character() == '{') {
      import_profiles(source, draft);
    } else if (source.first_character() == '<') {
      import_xml(source, draft);
    } else {
      source.whole().refuse(
          "the file is not a capacity-scheduler.xml, fair-scheduler.xml or resource-profiles.json");
    }
    // What gets this far and is still refused, such as a name that is not UTF-8, is this file's fault.
    source.whole().blame(
        [&] { job::cluster_config_from(job::TomlValue::parse(cluster_toml(draft), "the converted text")); });
  }
  return {cluster_toml(draft), std::move(draft.notes)};
}

}  // namespace shoal::simulator
