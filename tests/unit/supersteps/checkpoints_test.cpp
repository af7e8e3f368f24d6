#include <doctest/doctest.h>

#include <filesystem>

#include "base/system.hpp"
#include "shoal/supersteps.hpp"
#include "supersteps/checkpoint_file.hpp"
#include "support/errors.hpp"
#include "support/graphs.hpp"
#include "support/scratch.hpp"

namespace shoal::test {
namespace {

namespace fs = std::filesystem;

/// A walk whose every step depends on the messages, the votes and the aggregate of the one before.
struct Walk {
  Edges edges{{1, 2}, {2, 3}, {3, 1}, {3, 4}, {4, 1}, {5, 1}};
  Rank ranks = 2;
  CheckpointPolicy policy{.folder = "saved", .every_steps = 4};
  std::uint64_t fails_at = 100;
  std::uint64_t first_step = 0;

  template <class Combiner = void>
  std::map<VertexId, std::uint64_t> run() {
    return values_by_id<std::uint64_t>(ranks, [&](Group& group) {
      const Graph graph = graph_of(group, edges);
      std::vector<std::uint64_t> values(graph.size(), 1);
      Checkpoints checkpoints(group, "walk", policy);
      checkpoints.keep(values);
      Supersteps<std::uint64_t, Combiner> steps(group, graph, &checkpoints);
      auto total = steps.template aggregator<Sum<std::uint64_t>>();
      for (bool first = true; steps.next(); first = false) {
        if (first && group.rank() == 0) first_step = steps.number();
        if (steps.number() == fails_at && group.rank() == 0) throw Error(Fault::failed, "broken");
        for (const Vertex vertex : steps.active()) {
          values[vertex] += total.value() + 1;
          if constexpr (std::is_void_v<Combiner>) {
            for (const std::uint64_t message : steps.messages(vertex)) values[vertex] += message;
          } else {
            values[vertex] += steps.message(vertex);
          }
          total.add(values[vertex]);
          if (steps.number() < 10) steps.send_to_targets(vertex, values[vertex]);
          steps.vote_to_halt(vertex);
        }
      }
      return std::pair(graph, values);
    });
  }
};

const auto& undisturbed() {
  static const auto values = Walk{.policy = {}}.run();
  return values;
}

std::vector<fs::path> saved_files() {
  std::vector<fs::path> files;
  for (const auto& entry : fs::recursive_directory_iterator("saved")) {
    if (entry.is_regular_file()) files.push_back(entry.path());
  }
  std::ranges::sort(files);
  return files;
}

template <class Combiner>
void check_resumption(CheckpointPolicy policy, std::uint64_t fails_at, std::uint64_t resumes_at) {
  const Scratch scratch;
  Walk walk{.policy = std::move(policy), .fails_at = fails_at};
  CHECK(error_of([&] { walk.run<Combiner>(); }) == "broken");
  walk.fails_at = 100;
  CHECK(walk.run<Combiner>() == undisturbed());
  CHECK(walk.first_step == resumes_at);
}

TEST_CASE("a gang that fails in any superstep resumes from its last checkpoint to the same answer") {
  for (const std::uint64_t step : {0, 3, 4, 7, 10}) {
    check_resumption<void>({.folder = "a/b", .every_steps = 4}, step, step / 4 * 4);
    check_resumption<Sum<std::uint64_t>>({.folder = "a/b", .every_steps = 4}, step, step / 4 * 4);
  }
  check_resumption<void>({.folder = "timed", .every_time = {}}, 3, 3);
  check_resumption<void>({.folder = "timed", .every_time = std::chrono::hours(1)}, 3, 0);
}

TEST_CASE("only the last checkpoint is kept, and files of an unfinished one are ignored and deleted") {
  const Scratch scratch;
  Walk walk{.fails_at = 5};
  error_of([&] { walk.run(); });
  write_text(saved_files().front().parent_path() / "8-0123456789abcdef.1", "half written");
  walk.fails_at = 100;
  CHECK(walk.run() == undisturbed());
  CHECK(walk.first_step == 4);
  CHECK(saved_files().size() == 3);
}

TEST_CASE("a checkpoint of another graph, or of another number of ranks, is neither resumed nor lost") {
  const Scratch scratch;
  Walk original;
  original.run();
  Walk wider{.ranks = 3};
  CHECK(wider.run() == undisturbed());
  CHECK(wider.first_step == 0);
  Walk changed;
  changed.edges.back().target = 2;
  changed.run();
  CHECK(changed.first_step == 0);
  original.run();
  CHECK(original.first_step == 8);
}

TEST_CASE("if any file of a checkpoint is damaged or missing, all ranks start from the beginning") {
  const Scratch scratch;
  Walk walk;
  walk.run();
  for (const std::size_t which : {0, 1, 2}) {
    const fs::path path = saved_files().at(which);
    std::string bytes = read_file(path, 4096);
    bytes[bytes.size() - 12] ^= 1;
    write_text(path, bytes);
    if (which == 0) fs::remove(path);
    CHECK(walk.run() == undisturbed());
    CHECK(walk.first_step == 0);
  }
}

// Users have files like these. Never make them anew: a change of the format, the fingerprint or the partition
// must go on reading them.
TEST_CASE("a checkpoint that was stored in version 1 is resumed") {
  const Scratch scratch;
  for (const auto& [path, hex] : std::initializer_list<std::pair<std::string, std::string>>{
           {"saved/walk-f99a160faee54721/8-3a2af56f4b12c949.0",
            "53484f414c434b5001000000060000001000000000000000180000000000000020000000000000000200000000000000"
            "08000000000000000800000000000000e15d100000000000973a0e0000000000e15d1000000000001bd20d0000000000"
            "2cbe0d000000000001000000000000000300000000000000000000000000000001000000000000000101000000000100"
            "0000bf283a0000000000be08e0096cdfcf38"},
           {"saved/walk-f99a160faee54721/8-3a2af56f4b12c949.1",
            "53484f414c434b5001000000060000001800000000000000100000000000000030000000000000000300000000000000"
            "080000000000000008000000000000001bd20d00000000002cbe0d00000000000200000000000000973a0e0000000000"
            "1bd20d000000000000000000000000000100000000000000010000000000000002000000000000000000000000000000"
            "00000000000000000101000000000001000000bf283a0000000000f54960138fb8aba3"},
           {"saved/walk-f99a160faee54721/latest",
            "53484f414c434b5001000000010000001000000000000000080000000000000049c9124b6ff52a3ad7d056571c8c22b"
            "8"},
       }) {
    std::string bytes;
    for (std::size_t at = 0; at < hex.size(); at += 2)
      bytes += static_cast<char>(std::stoi(hex.substr(at, 2), nullptr, 16));
    write_text(path, bytes);
  }
  Walk walk;
  CHECK(walk.run() == undisturbed());
  CHECK(walk.first_step == 8);
}

TEST_CASE("no cut or changed byte of a checkpoint file goes unnoticed") {
  const Scratch scratch;
  supersteps::CheckpointFile::write("file", std::array<std::string_view, 3>{"one", "", "three"});
  CHECK(supersteps::CheckpointFile::read("file")->parts()[2] == "three");
  const std::string whole = read_file("file", 4096);
  for (std::size_t at = 0; at < whole.size(); ++at) {
    write_text("file", whole.substr(0, at));
    CHECK(!supersteps::CheckpointFile::read("file"));
    write_text("file", whole.substr(0, at) + static_cast<char>(whole[at] ^ 4) + whole.substr(at + 1));
    CHECK(!supersteps::CheckpointFile::read("file"));
  }
}

TEST_CASE("a checkpoint from a later release is refused in plain words") {
  const Scratch scratch;
  std::string bytes("SHOALCKP\2\0\0\0\0\0\0\0", 16);
  const std::uint64_t checksum = supersteps::stable_hash(bytes, 0);
  write_text("file", bytes.append(reinterpret_cast<const char*>(&checksum), sizeof checksum));
  CHECK(contains(error_of([] { supersteps::CheckpointFile::read("file"); }), "version 2"));
}

TEST_CASE("a checkpoint with other state than the operator keeps is refused") {
  const Scratch scratch;
  const auto count = [](auto counter) {
    run_ranks(1, [&](Group& group) {
      Checkpoints checkpoints(group, "count", {.folder = "saved", .every_steps = 1});
      checkpoints.keep(counter);
      checkpoints.reached(checkpoints.resume() + 1);
    });
  };
  count(std::uint32_t{0});
  CHECK(contains(error_of([&] { count(std::uint64_t{0}); }), "other state"));
}

TEST_CASE("checkpoint_every is a number of steps or a time") {
  CHECK(CheckpointPolicy::of({{"checkpoint_every", "5"}}).every_steps == 5);
  CHECK(CheckpointPolicy::of({{"checkpoint_every", "2s"}}).every_time == std::chrono::seconds(2));
  for (const char* wrong : {"0", "", "-1", "often", "1.5"}) {
    CHECK(
        contains(error_of([&] { CheckpointPolicy::of({{"checkpoint_every", wrong}}); }), "number of steps"));
  }
}

}  // namespace
}  // namespace shoal::test
