#include <algorithm>
#include <limits>

#include "base/text.hpp"
#include "simulator/yarn_draft.hpp"

namespace shoal::simulator {
namespace {

bool is_queue_element(pugi::xml_node node) {
  const std::string_view name = node.name();
  return name == "queue" || name == "pool";
}

bool is_root_queue(pugi::xml_node node) {
  return is_queue_element(node) && lower_case(trimmed(node.attribute("name").value())) == "root";
}

std::vector<pugi::xml_node> child_queues(pugi::xml_node parent) {
  std::vector<pugi::xml_node> queues;
  std::ranges::copy_if(parent.children(), std::back_inserter(queues), is_queue_element);
  return queues;
}

/// The least of the percentages in `50%`, `50% cpu, 40% memory` or `vcores=50%, memory-mb=40%`, as a
/// fraction; or nothing if any amount is absolute.
std::optional<double> least_percentage(std::string_view text) {
  std::optional<double> least;
  for (const std::string_view part : comma_parts(text)) {
    const std::string_view amount = part.substr(part.find('=') + 1);
    const std::size_t sign = amount.find('%');
    const auto percent = number_in(trimmed(amount.substr(0, sign)));
    if (sign == std::string_view::npos || !percent || *percent < 0 || *percent > 100) return {};
    least = std::min(least.value_or(1), *percent / 100);
  }
  return least;
}

class FairImporter {
 public:
  FairImporter(const Source& source, YarnDraft& draft) : source_(source), draft_(draft) {}

  void run(pugi::xml_node allocations) {
    for (const Setting& setting : settings_of(allocations)) read_default(setting);
    std::vector<pugi::xml_node> top = child_queues(allocations);
    Level root{.submitters = {.everyone = true}};
    if (const auto found = std::ranges::find_if(top, is_root_queue); found != top.end()) {
      const pugi::xml_node element = *found;
      if (top.size() > 1)
        location_of(source_, element).refuse("with a queue \"root\", the others go inside it");
      top = child_queues(element);
      for (const Setting& setting : settings_of(element)) {
        if (setting.name == "aclSubmitApps") {
          root.submitters = draft_.admit({}, setting);
        } else if (!read_timeout(setting) && !is_fair_policy(setting)) {
          draft_.note_no_equivalent(setting);
        }
      }
    }
    add_children(root, top);
  }

 private:
  /// A queue, with its shares of the whole cluster.
  struct Level {
    std::string path;
    double guarantee = 1;
    double max = 1;
    Submitters submitters;
  };

  [[nodiscard]] Setting setting_of(pugi::xml_node element) const {
    const std::string_view owner = element.attribute("name").value();
    return {owner.empty() ? element.name() : fmt::format("{} {}", element.name(), quote(owner)),
            element.child_value(), location_of(source_, element)};
  }

  [[nodiscard]] std::vector<Setting> settings_of(pugi::xml_node parent) const {
    std::vector<Setting> settings;
    for (const pugi::xml_node element : parent.children()) {
      if (element.type() == pugi::node_element && !is_queue_element(element))
        settings.push_back(setting_of(element));
    }
    return settings;
  }

  [[nodiscard]] double weight_of(pugi::xml_node queue) const {
    const pugi::xml_node element = queue.child("weight");
    return element.empty() ? 1 : setting_of(element).number(0, 1e6);
  }

  static bool is_policy(const Setting& setting) {
    return setting.name == "schedulingPolicy" || setting.name == "schedulingMode";
  }

  static bool is_fair_policy(const Setting& setting) {
    const std::string value = lower_case(trimmed(setting.value));
    return is_policy(setting) && (value == "fair" || value == "drf");
  }

  QueuePolicy read_policy(const Setting& setting) {
    const std::string value = lower_case(trimmed(setting.value));
    if (value == "fifo") return QueuePolicy::fifo;
    if (value != "fair" && value != "drf") draft_.note_no_equivalent(setting, "\"fair\" is used");
    return QueuePolicy::fair;
  }

  /// Shoal has one `preempt_after`, which becomes the shortest. Returns false for any other setting.
  bool read_timeout(const Setting& setting) {
    if (!setting.name.ends_with("SharePreemptionTimeout")) return false;
    const auto timeout = std::chrono::round<Duration>(std::chrono::duration<double>(setting.number(0, 1e9)));
    if (draft_.preempt_after.value_or(timeout) != timeout) {
      draft_.note_no_equivalent(setting, "the shortest such timeout is the `preempt_after` of all queues");
    }
    draft_.preempt_after = std::min(draft_.preempt_after.value_or(timeout), timeout);
    return true;
  }

  void read_default(const Setting& setting) {
    if (setting.name == "userMaxAppsDefault") {
      user_max_jobs_ = setting.number(1, std::numeric_limits<std::int32_t>::max());
    } else if (setting.name == "defaultQueueSchedulingPolicy" ||
               setting.name == "defaultQueueSchedulingMode") {
      policy_ = read_policy(setting);
    } else if (!read_timeout(setting)) {
      draft_.note_no_equivalent(setting);
    }
  }

  void add_children(const Level& parent, const std::vector<pugi::xml_node>& elements) {
    double weights = 0;
    for (const pugi::xml_node element : elements) weights += weight_of(element);
    for (const pugi::xml_node element : elements) add_queue(parent, element, weights);
  }

  /// A queue's guarantee is what YARN calls its steady fair share.
  void add_queue(const Level& parent, pugi::xml_node element, double weights) {
    const job::Location where = location_of(source_, element);
    const std::vector<pugi::xml_node> children = child_queues(element);
    const double weight = weight_of(element);
    QueueConfig queue{
        .path = draft_.child_path(parent.path, trimmed(element.attribute("name").value()), where),
        .guarantee = weight == 0 ? 0 : weight / weights,
        .weight = std::max(weight, 0.0001),
        .policy = children.empty() ? policy_ : QueuePolicy::fair};
    Level level = parent;
    for (const Setting& setting : settings_of(element)) {
      const auto max = setting.name == "maxResources" ? least_percentage(setting.value) : std::nullopt;
      if (max) {
        level.max = std::min(parent.max, *max);
      } else if (setting.name == "aclSubmitApps") {
        level.submitters = draft_.admit(parent.submitters, setting);
      } else if (setting.name == "minResources" || setting.name == "maxResources") {
        draft_.note_no_equivalent(
            setting, fmt::format("set the `{}` of {} as a percentage",
                                 setting.name == "minResources" ? "guarantee" : "max", quote(queue.path)));
      } else if (is_policy(setting) && children.empty()) {
        queue.policy = read_policy(setting);
      } else if (setting.name != "weight" && !is_fair_policy(setting) && !read_timeout(setting)) {
        draft_.note_no_equivalent(setting);
      }
    }
    if (parent.max > 0) queue.max = level.max / parent.max;
    if (parent.guarantee > 0) queue.guarantee = std::min(queue.guarantee, level.max / parent.guarantee);
    if (children.empty()) {
      queue.user_max_jobs = user_max_jobs_;
      draft_.restrict_leaf(queue, level.submitters, where);
    }
    level.path = queue.path;
    level.guarantee *= queue.guarantee;
    draft_.queues.push_back(std::move(queue));
    add_children(level, children);
  }

  const Source& source_;
  YarnDraft& draft_;
  QueuePolicy policy_ = QueuePolicy::fair;
  std::optional<std::uint32_t> user_max_jobs_;
};

}  // namespace

void import_fair_scheduler(const Source& source, pugi::xml_node allocations, YarnDraft& draft) {
  FairImporter(source, draft).run(allocations);
}

}  // namespace shoal::simulator
