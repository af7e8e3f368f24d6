#pragma once

#include <string>

#include "shoal/operator.hpp"

namespace shoal::executor {

/// Stands before the end of a chain, and writes each call to a file as it passes it on.
class Recorder final : public Partitions {
 public:
  /// `partitions` is null, or the same object as `sink`.
  Recorder(RecordFormat format, Partitions* partitions) : Partitions(format), partitions_(partitions) {}

  void begin_task(Sink& sink, int file);
  void end_task();

  void put(Records records) override;
  void put_block(const Block& block) override;
  void put_bytes(std::string_view bytes) override;
  void end_bytes() override {}

  [[nodiscard]] std::uint32_t count() const override { return partitions_->count(); }
  void scatter(Records records, std::span<const std::uint32_t> targets) override;
  void put_message(std::uint32_t partition, std::string_view bytes) override;

 private:
  enum class Call : std::uint32_t { end, put, scatter, put_block, put_bytes, put_message };
  struct Header;
  friend void replay(int file, Sink& sink, Partitions* partitions);

  void note(Call call, std::size_t number, std::string_view bytes);

  Partitions* partitions_;
  Sink* sink_ = nullptr;
  int file_ = -1;
  std::string packed_;
  std::string unwritten_;
};

/// Makes a recording's calls again. Throws if it is damaged.
void replay(int file, Sink& sink, Partitions* partitions);

}  // namespace shoal::executor
