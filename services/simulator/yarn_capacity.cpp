#include <algorithm>
#include <limits>

#include "base/text.hpp"
#include "simulator/yarn_draft.hpp"

namespace shoal::simulator {
namespace {

constexpr std::string_view capacity_prefix = "yarn.scheduler.capacity.";

/// YARN's three ways to size a queue: `25`, `2w` and `[memory=4096,vcores=4]`.
struct Capacity {
  double amount = 0;
  bool is_percent = true;
};

class CapacityImporter {
 public:
  CapacityImporter(const Source& source, pugi::xml_node configuration, YarnDraft& draft) : draft_(draft) {
    for (const pugi::xml_node element : configuration.children()) {
      if (element.type() != pugi::node_element) continue;
      const job::Location where = location_of(source, element);
      if (element.name() != std::string_view("property")) {
        draft.note_no_equivalent({fmt::format("<{}>", element.name()), "", where});
        continue;
      }
      const auto part = [&](const char* name) {
        return element.child(name).empty() ? element.attribute(name).value() : element.child_value(name);
      };
      const std::string name(trimmed(part("name")));
      if (name.empty()) where.refuse("this <property> has no <name>");
      unused_[name] = {name, part("value"), where};
    }
  }

  void run() {
    // Shoal always compares dominant shares.
    drop_if("resource-calculator", "org.apache.hadoop.yarn.util.resource.DominantResourceCalculator");
    drop_if("root.capacity", "100");
    drop_if("root.maximum-capacity", "100");
    if (const auto limit = take("user.max-parallel-apps")) {
      user_max_jobs_ = limit->number(1, std::numeric_limits<std::int32_t>::max());
    }
    const auto list = take("root.acl_submit_applications");
    const Submitters submitters = list ? draft_.admit({}, *list) : Submitters{.everyone = true};
    if (const auto names = take("root.queues")) add_children({}, *names, submitters);

    std::vector<Setting> rest;
    rest.reserve(unused_.size());
    for (const auto& [name, setting] : unused_) rest.push_back(setting);
    std::ranges::stable_sort(rest, {}, [](const Setting& setting) { return setting.where.line; });
    for (const Setting& setting : rest) {
      if (!trimmed(setting.value).empty()) draft_.note_no_equivalent(setting);
    }
  }

 private:
  /// A queue's shares of the whole cluster.
  struct Parent {
    std::string path;
    double guarantee = 1;
    double max = 1;
  };

  std::optional<Setting> take(std::string_view key) {
    auto node = unused_.extract(std::string(capacity_prefix).append(key));
    if (node.empty() || node.mapped().value.empty()) return {};
    return std::move(node.mapped());
  }

  std::optional<Setting> take(std::string_view path, std::string_view key) {
    return take(fmt::format("root.{}.{}", path, key));
  }

  /// Drops a setting that asks for what Shoal does anyway.
  void drop_if(std::string_view key, std::string_view value) {
    const auto found = unused_.find(std::string(capacity_prefix).append(key));
    if (found != unused_.end() && lower_case(trimmed(found->second.value)) == lower_case(value))
      unused_.erase(found);
  }

  Capacity read_capacity(Setting setting) {
    const std::string value(trimmed(setting.value));
    if (value.ends_with('w')) {
      setting.value = value.substr(0, value.size() - 1);
      return {setting.number(0, 1e6), false};
    }
    if (!value.starts_with('[') || !value.ends_with(']')) return {setting.number(0, 100), true};

    draft_.note_no_equivalent(setting, "the queue is guaranteed its part of its siblings' total memory");
    for (const std::string& part : comma_parts(value.substr(1, value.size() - 2))) {
      if (!part.starts_with("memory")) continue;
      std::string size(trimmed(part.substr(part.find('=') + 1)));
      size += number_in(size) ? "MiB" : size.ends_with('B') ? "" : "B";
      return {static_cast<double>(setting.where.blame([&] { return parse_amount("memory", size); })), false};
    }
    setting.where.refuse("{} names no memory; write it like [memory=4096,vcores=4]", printable(setting.name));
  }

  /// Each child's part of its parent. Weights divide what the percentages leave.
  std::vector<double> read_guarantees(const Parent& parent, const Setting& names) {
    constexpr double yarn_tolerance_percent = 0.05;
    std::vector<Capacity> capacities;
    double percents = 0;
    double weights = 0;
    for (const std::string& name : comma_parts(names.value)) {
      const std::string path = draft_.child_path(parent.path, name, names.where);
      const auto setting = take(path, "capacity");
      if (!setting)
        draft_.note(names.where,
                    fmt::format("queue {} has no capacity, so it gets no guarantee", quote(path)));
      const Capacity& capacity = capacities.emplace_back(setting ? read_capacity(*setting) : Capacity{});
      (capacity.is_percent ? percents : weights) += capacity.amount;
    }
    if (percents > 100 + yarn_tolerance_percent) {
      names.where.refuse("the capacities of these queues total {:.6g}%; lower them to 100%", percents);
    }
    std::vector<double> guarantees;
    guarantees.reserve(capacities.size());
    for (const auto [amount, is_percent] : capacities) {
      const double spare = std::max(0.0, 1 - percents / 100);
      guarantees.push_back(is_percent || amount == 0 ? amount / std::max(percents, 100.0)
                                                     : spare * amount / weights);
    }
    return guarantees;
  }

  void add_children(const Parent& parent, const Setting& names, const Submitters& inherited) {
    const std::vector<double> guarantees = read_guarantees(parent, names);
    const std::vector<std::string> children = comma_parts(names.value);
    for (std::size_t index = 0; index < children.size(); ++index) {
      // YARN lends in proportion to capacity.
      QueueConfig queue{.path = draft_.child_path(parent.path, children[index], names.where),
                        .guarantee = guarantees[index],
                        .weight = std::max(100 * guarantees[index], 0.01)};
      read_maximum(parent, queue, names.where);
      drop_if(fmt::format("root.{}.state", queue.path), "running");
      const auto list = take(queue.path, "acl_submit_applications");
      const Submitters submitters = list ? draft_.admit(inherited, *list) : inherited;
      const auto below = take(queue.path, "queues");
      const bool leaf = !below || comma_parts(below->value).empty();
      if (leaf) {
        read_leaf(queue);
        draft_.restrict_leaf(queue, submitters, names.where);
      }
      draft_.queues.push_back(queue);
      if (!leaf)
        add_children({queue.path, parent.guarantee * queue.guarantee, parent.max * queue.max}, *below,
                     submitters);
    }
  }

  void read_maximum(const Parent& parent, QueueConfig& queue, const job::Location& declared) {
    const auto setting = take(queue.path, "maximum-capacity");
    if (setting && trimmed(setting->value).starts_with('[')) {
      draft_.note_no_equivalent(*setting, "set the queue's `max` as a percentage");
    } else if (setting && number_in(trimmed(setting->value)) != -1) {
      queue.max = setting->number(0, 100) / 100;
    }
    if (parent.max * queue.max >= parent.guarantee * queue.guarantee - 1e-9) return;
    queue.guarantee = parent.max * queue.max / parent.guarantee;
    draft_.note(
        setting ? setting->where : declared,
        fmt::format("the capacity of {} is above its maximum, so it is lowered to that", quote(queue.path)));
  }

  void read_leaf(QueueConfig& queue) {
    queue.policy = QueuePolicy::fifo;
    queue.user_max_jobs = user_max_jobs_;
    if (const auto policy = take(queue.path, "ordering-policy")) {
      const std::string name = lower_case(trimmed(policy->value));
      if (name == "fair") queue.policy = QueuePolicy::fair;
      if (name != "fair" && name != "fifo") draft_.note_no_equivalent(*policy, "the queue is \"fifo\"");
    }
    if (const auto percent = take(queue.path, "minimum-user-limit-percent")) {
      queue.user_min_share = percent->number(0, 100) / 100;
    }
  }

  YarnDraft& draft_;
  std::map<std::string, Setting> unused_;
  std::optional<std::uint32_t> user_max_jobs_;
};

}  // namespace

void import_capacity_scheduler(const Source& source, pugi::xml_node configuration, YarnDraft& draft) {
  CapacityImporter(source, configuration, draft).run();
}

}  // namespace shoal::simulator
