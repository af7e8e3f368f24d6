#pragma once

#include <algorithm>
#include <array>
#include <cassert>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>

#include "records/cursor.hpp"
#include "shoal/operator.hpp"

namespace shoal::operators {

inline Partitions& partitions_of(const TaskContext& context) {
  assert(context.partitions != nullptr && "the plan puts an exchange only before another stage");
  return *context.partitions;
}

using Targets = std::array<std::uint32_t, records::batch_records>;

/// Ends a chain by sending records to the partitions that `route(batch, targets)` names.
template <class Route>
class Partitioner final : public Sink {
 public:
  Partitioner(const TaskContext& context, Route route)
      : Sink(context.input), partitions_(partitions_of(context)), route_(std::move(route)) {}

  void put(Records records) override {
    if (partitions_.count() == 1) {
      partitions_.put(records);
      return;
    }
    Targets targets;
    while (!records.empty()) {
      const Records batch = records.first(std::min(records.size(), targets.size()));
      route_(batch, targets);
      partitions_.scatter(batch, std::span(targets).first(batch.size()));
      records = records.subspan(batch.size());
    }
  }

  void put_block(const Block& block) override {
    if (partitions_.count() == 1) {
      partitions_.put_block(block);
    } else {
      Sink::put_block(block);
    }
  }

 private:
  Partitions& partitions_;
  Route route_;
};

template <class Route>
std::unique_ptr<Sink> make_partitioner(const TaskContext& context, Route route) {
  return std::make_unique<Partitioner<Route>>(context, std::move(route));
}

}  // namespace shoal::operators
