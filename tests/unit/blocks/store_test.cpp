#include <doctest/doctest.h>

#include "holder.hpp"
#include "support/errors.hpp"

namespace shoal::blocks {
namespace {

const FetchRequest first_output{.stage = test_stage, .tasks = {0, 1}, .outputs = {{}}};

/// Publishes an output that fills two segments and starts a third.
void publish_bulk(Holder& holder, StageId stage = test_stage) {
  holder.writer.begin_task({stage}, {}, 1);
  holder.writer.add_packed(std::string(5 * mib, 'x'), true);
  holder.store.publish(stage, {}, holder.writer.end_task().entries, holder.segments);
}

TEST_CASE("a pool recycles segments, and gives idle ones back") {
  const auto pool = make_pool(8 * mib);
  for (int round = 0; round < 5; ++round) pool->take_memory(1, false)->data[0] = 'x';
  CHECK(pool->usage().segments_allocated == 1);
  CHECK(pool->usage().segments_recycled == 4);
  CHECK(pool->usage().idle_bytes == segment_bytes);
  pool->trim();
  CHECK(pool->usage().idle_bytes == 0);
  CHECK(pool->take_memory(1, false)->data[0] == 0);
}

TEST_CASE("a pool is exhausted only by what is in use") {
  const auto pool = make_pool(4 * segment_bytes);
  std::vector<ExtentPtr> held(4);
  for (auto& extent : held) extent = pool->take_memory(1, false);
  CHECK(test::contains(test::error_of([&] { pool->take_memory(1, false); }), "exhausted"));
  held.clear();
  CHECK(pool->take_memory(4 * segment_bytes, false)->bytes == 4 * segment_bytes);
  CHECK(pool->usage().used_bytes == 0);
}

TEST_CASE("resident blocks are served where they were written") {
  Holder holder;
  publish_bulk(holder);
  const auto used_bytes = holder.pool->usage().used_bytes;
  const auto answer = holder.answer(first_output);
  CHECK((answer.parts.at(0).blocks.extent == holder.segments.at(SegmentId{1})->memory));
  CHECK(holder.pool->usage().used_bytes == used_bytes);
}

TEST_CASE("a segment is spilled only once it is filled and no reader pins it") {
  Holder holder;
  publish_bulk(holder);
  auto pinning = holder.answer(first_output);
  holder.spill_all();
  CHECK(holder.pool->usage().spilled_bytes == segment_bytes);
  pinning = {};
  holder.spill_all();
  CHECK(holder.pool->usage().spilled_bytes == 2 * segment_bytes);
  CHECK(holder.pool->usage().used_bytes == segment_bytes);
}

TEST_CASE("a spill that fails leaves the segment in memory, to be tried again") {
  Holder holder;
  publish_bulk(holder);
  for (const auto& spill : holder.store.start_spills(1)) holder.store.finish_spill(spill, false);
  CHECK(holder.pool->usage().spilled_bytes == 0);
  CHECK(holder.store.start_spills(gib).size() == 2);
}

TEST_CASE("releasing a job frees its memory and disk, and spares other jobs") {
  Holder holder;
  holder.spills = true;
  const StageId other{JobId{2}, 0};
  publish_bulk(holder);
  publish_bulk(holder, other);
  holder.segments.clear();
  holder.store.release(test_stage.job);
  CHECK_FALSE(holder.answer(first_output).progress.problem.empty());
  CHECK_FALSE(holder.answer({.stage = other, .tasks = {0, 1}, .outputs = {{}}}).parts.empty());
  holder.store.release(other);
  CHECK(holder.pool->usage().used_bytes == 0);
  CHECK(holder.pool->usage().spilled_bytes == 0);
}

TEST_CASE("an index that names a block outside its segments is refused") {
  Holder holder;
  const auto id = holder.borrow(1, false, {}).id;
  for (const BlockEntry entry : {BlockEntry{SegmentId{9}, 0, 64}, BlockEntry{id, 4, 64},
                                 BlockEntry{id, segment_bytes - 8, 64}, BlockEntry{id, 0xfffffff8, 64}}) {
    CHECK(test::contains(
        test::error_of([&] { holder.store.publish(test_stage, {}, {entry}, holder.segments); }),
        "outside its segments"));
  }
}

}  // namespace
}  // namespace shoal::blocks
