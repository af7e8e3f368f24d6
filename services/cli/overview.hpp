#pragma once

#include "blocks/frame.hpp"
#include "resources/named.hpp"

namespace shoal::cli {

class Client;

struct Totals {
  std::size_t workers_up = 0;
  /// Unfinished ones, of all users.
  std::uint64_t jobs = 0;
  std::uint64_t running = 0;
  std::uint64_t waiting = 0;
  /// On the workers that are not lost.
  NamedResources used;
  NamedResources capacity;
};

/// The cluster at one moment, as `top` shows it.
struct Overview {
  /// It costs the scheduler nothing for finished jobs, and little for unfinished ones past `most_jobs`.
  Overview(Client& client, std::uint32_t most_jobs);

  [[nodiscard]] Totals totals() const;
  /// For a screen of that many rows, at which the longer lists are cut.
  [[nodiscard]] std::string text(std::size_t rows) const;

  std::string address;
  blocks::Frame queues;
  blocks::Frame nodes;
  blocks::Frame jobs;
};

}  // namespace shoal::cli
