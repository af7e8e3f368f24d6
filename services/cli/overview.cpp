#include "cli/overview.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/counted.hpp"
#include "cli/client.hpp"
#include "cli/cluster_tables.hpp"
#include "cli/job_status.hpp"
#include "cli/print.hpp"
#include "cli/terminal.hpp"
#include "protocol/plan_codec.hpp"

namespace shoal::cli {
namespace {

std::string totals_text(const Totals& totals, const std::string& address) {
  Table use;
  for (const auto& [name, capacity] : totals.capacity) {
    const Amount used = amount_of(totals.used, name);
    if (capacity == 0) continue;
    use.add({name, bar(used, capacity),
             fmt::format("{} of {}", format_amount(name, used), format_amount(name, capacity))});
  }
  return fmt::format("{}  {} up, {}, {} running, {} waiting\n{}", on_one_line(address),
                     counted(totals.workers_up, "worker"), counted(totals.jobs, "job"),
                     counted(totals.running, "task"), totals.waiting, use.text());
}

/// Why it waits, or else its first stage that runs or is unfinished.
std::string describe_work(msg::JobStatus::Reader job) {
  if (job.getWaiting().size() > 0) return job.getWaiting();
  std::string next;
  for (const auto stage : job.getStages()) {
    const bool unfinished = stage.getTasks() == 0 || stage.getDone() < stage.getTasks();
    if (stage.getRunning() == 0 && (!unfinished || stage.getHousekeeping() || !next.empty())) continue;
    next = fmt::format("{} {}", done_of_all(stage), view(stage.getName()));
    if (stage.getRunning() > 0) return fmt::format("{}, {} running", next, stage.getRunning());
  }
  return next;
}

Table job_table(capnp::List<msg::JobStatus>::Reader jobs, std::size_t most) {
  // One long name must not push the other columns off the screen.
  constexpr std::size_t longest_name = 20;
  Table table;
  table.add({"JOB", "NAME", "USER", "QUEUE", "STATE", "TIME", "STAGE"});
  for (unsigned index = 0; index < most; ++index) {
    const auto job = jobs[index];
    table.add({std::to_string(job.getId()), clip(on_one_line(view(job.getName())), longest_name),
               job.getUser(), job.getQueue(), std::string(state_name(job)), format_duration(elapsed(job)),
               describe_work(job)});
    table.mark_state(4);
  }
  return table;
}

/// Where not all fit, those that drain come first, then the busiest, and the lost ones last.
std::vector<msg::Node::Reader> nodes_to_show(capnp::List<msg::Node>::Reader all, std::size_t most) {
  std::vector<msg::Node::Reader> nodes;
  for (const auto node : all) nodes.push_back(node);
  if (nodes.size() <= most) return nodes;
  std::ranges::stable_sort(nodes, std::greater(), [](msg::Node::Reader node) {
    return std::tuple(node.getState() != msg::Node::State::LOST, node.getState() != msg::Node::State::UP,
                      node.getLeases());
  });
  nodes.resize(most);
  return nodes;
}

/// Each list gets an equal part of the rows, and what a short one leaves goes to the others.
std::array<std::size_t, 3> share_rows(std::array<std::size_t, 3> wanted, std::size_t rows) {
  std::array<std::size_t, 3> given{};
  while (rows > 0 && given != wanted) {
    for (std::size_t list = 0; list < wanted.size() && rows > 0; ++list) {
      if (given[list] == wanted[list]) continue;
      ++given[list];
      --rows;
    }
  }
  return given;
}

std::string section(const Table& table, std::size_t shown, std::size_t all) {
  const auto text = table.text();
  const auto heading_end = text.find('\n');
  return fmt::format("\n{}{}{}", paint(text.substr(0, heading_end), Colour::bold, STDOUT_FILENO),
                     text.substr(heading_end), shown < all ? fmt::format("and {} more\n", all - shown) : "");
}

}  // namespace

Overview::Overview(Client& client, std::uint32_t most_jobs)
    : address(wire::to_string(client.access()->address)),
      queues(client.ask(msg::Message::QUEUES, [](msg::Message::Builder out) { out.setListQueues(); })),
      nodes(client.ask(msg::Message::NODES, [](msg::Message::Builder out) { out.setListNodes(); })),
      jobs(client.ask(msg::Message::JOBS, [&](msg::Message::Builder out) { out.setListJobs(most_jobs); })) {}

Totals Overview::totals() const {
  Totals totals;
  for (const auto queue : queues->getQueues()) {
    if (queue.getDepth() > 0) continue;
    totals.jobs += queue.getJobs();
    totals.running += queue.getRunningSlots();
    totals.waiting += queue.getWaitingTasks();
  }
  for (const auto node : nodes->getNodes()) {
    if (node.getState() == msg::Node::State::LOST) continue;
    if (node.getState() == msg::Node::State::UP) ++totals.workers_up;
    for (const auto entry : node.getUsed()) totals.used[entry.getName()] += entry.getAmount();
    for (const auto entry : node.getCapacity()) totals.capacity[entry.getName()] += entry.getAmount();
  }
  return totals;
}

std::string Overview::text(std::size_t rows) const {
  const Totals sums = totals();
  std::string text = totals_text(sums, address);
  const std::array<std::size_t, 3> listed{queues->getQueues().size(), nodes->getNodes().size(),
                                          jobs->getJobs().size()};
  // The totals count other users' jobs too, and those that were not asked for.
  const std::array<std::size_t, 3> all{listed[0], listed[1], std::max<std::size_t>(listed[2], sums.jobs)};

  // Each list has a blank line and a heading. One that is cut gives its last row to saying so.
  const std::size_t fixed_rows = std::ranges::count(text, '\n') + 2 * all.size();
  auto shown = share_rows(all, rows - std::min(rows, fixed_rows));
  for (std::size_t list = 0; list < all.size(); ++list) {
    if (shown[list] < all[list] && shown[list] > 0) --shown[list];
    shown[list] = std::min(shown[list], listed[list]);
  }
  text += section(queue_table(queues->getQueues(), shown[0]), shown[0], all[0]);
  text += section(node_table(nodes_to_show(nodes->getNodes(), shown[1])), shown[1], all[1]);
  return text + section(job_table(jobs->getJobs(), shown[2]), shown[2], all[2]);
}

}  // namespace shoal::cli
