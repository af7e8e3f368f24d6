#pragma once

#include <string>
#include <utility>

#include "blocks/lease_writer.hpp"
#include "shoal/operator.hpp"

/// The ends of chains, besides `files::Writer`.
namespace shoal::executor {

/// Keeps a task's records as blocks, for another stage or the terminal.
class BlockSink final : public Partitions {
 public:
  BlockSink(blocks::LeaseWriter& writer, RecordFormat format) : Partitions(format), writer_(writer) {}

  void put(Records records) override { writer_.add_records(records, {}); }
  void put_block(const Block& block) override { writer_.add_packed(block.bytes, false); }
  void put_bytes(std::string_view bytes) override { writer_.add_packed(bytes, true); }
  void end_bytes() override {}

  [[nodiscard]] std::uint32_t count() const override { return writer_.partitions(); }
  void scatter(Records records, std::span<const std::uint32_t> targets) override {
    writer_.add_records(records, targets);
  }
  void put_message(std::uint32_t partition, std::string_view bytes) override {
    writer_.add_message(partition, bytes);
  }

 private:
  blocks::LeaseWriter& writer_;
};

/// Collects what a planning task decides about `count` partitions.
class RefinementSink final : public Partitions {
 public:
  RefinementSink(RecordFormat format, std::uint32_t count) : Partitions(format), count_(count) {}

  void put(Records records) override {
    for (const auto record : records) bytes_.append(record).append(format().fixed() ? "" : "\n");
  }
  void put_bytes(std::string_view bytes) override { bytes_ += bytes; }
  void end_bytes() override {}

  [[nodiscard]] std::uint32_t count() const override { return count_; }
  void scatter(Records records, std::span<const std::uint32_t> /*targets*/) override { put(records); }
  void put_message(std::uint32_t /*partition*/, std::string_view bytes) override { put_bytes(bytes); }

  std::string take() { return std::exchange(bytes_, {}); }

 private:
  std::uint32_t count_;
  std::string bytes_;
};

}  // namespace shoal::executor
