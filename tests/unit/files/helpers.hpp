#pragma once

#include <filesystem>
#include <random>
#include <string>
#include <vector>

#include "files/commit.hpp"
#include "files/listing.hpp"
#include "shoal/operator.hpp"

namespace shoal::files {

/// Keeps what it is given as packed records, and checks that each block holds whole ones.
class Collector : public Sink {
 public:
  explicit Collector(RecordFormat format = {}) : Sink(format) {}

  void put(Records records) override;
  void put_block(const Block& block) override;
  void put_bytes(std::string_view stream) override { bytes += stream; }
  void end_bytes() override { bytes += '|'; }
  [[nodiscard]] bool satisfied() const override { return bytes.size() >= enough_bytes; }

  std::string bytes;
  std::size_t enough_bytes = std::string::npos;
};

using Strings = std::vector<std::string>;

inline Split every(std::uint64_t bytes) { return {.rule = Split::Rule::size, .size_bytes = bytes}; }

/// What each task of a listing reads.
Strings read_shares(const Input& input, const Listing& listing);
Strings read_shares(const Input& input, const SplitGoal& goal = {}, std::uint32_t cores = 2);

std::string joined(const Strings& pieces);
std::string read_whole(const Input& input);
std::string contents_of(const std::filesystem::path& path);

std::string random_text(std::mt19937& random, std::size_t size, std::string_view alphabet);

/// Packs a text with the gzip program's format, in stored blocks. It shares no code with the product.
std::string gzip_member(std::string_view text, bool with_every_header_field = false);

/// Runs one lease's tasks from `first` on, each writing one text.
Winner write_lease(const Output& output, std::uint64_t token, std::uint64_t lease, TaskIndex first,
                   const Strings& texts);

/// Stages one text a task, in leases of two tasks.
Publication stage(const Output& output, const Strings& texts, std::uint64_t token = 7);

void publish(const Publication& publication);

}  // namespace shoal::files
