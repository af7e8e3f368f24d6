#include "scheduler/stage_kinds.hpp"

#include <doctest/doctest.h>

namespace shoal::scheduler {
namespace {

TEST_CASE("a sort into one plain file has known sizes, even if its input may turn out to have a header") {
  job::Stage stage{
      .work = job::Chain{.source = std::vector{job::BlockInput{.mode = job::BlockInput::Mode::partition}},
                         .steps = {{.only_sorts = true}},
                         .sink = files::Output{.kind = files::Output::Kind::file, .path = "out.txt"},
                         .rows_as_text = job::RowsAsText{.header = job::RowsAsText::Header::first_task}}};
  CHECK(writes_known_sizes(stage));

  auto& chain = std::get<job::Chain>(stage.work);
  SUBCASE("but not if it is compressed") { std::get<files::Output>(chain.sink).path = "out.txt.gz"; }
  SUBCASE("or is a folder") { std::get<files::Output>(chain.sink).kind = files::Output::Kind::dir; }
  SUBCASE("or another step follows") { chain.steps.emplace_back(); }
  CHECK_FALSE(writes_known_sizes(stage));
}

}  // namespace
}  // namespace shoal::scheduler
