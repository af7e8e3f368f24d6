#include "shoal/codec.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "groups/algorithms.hpp"

namespace shoal {

void MessageWriter::grow(std::size_t count) {
  if (sized_)
    fail(Fault::invalid, "a codec's `encode` writes more than the {} bytes that its `size` gives",
         buffer_.size());
  auto larger = group_.allocate<char>(std::max({written_ + count, 2 * buffer_.size(), kib}));
  std::copy_n(bytes().data(), bytes().size(), larger.data());
  buffer_ = std::move(larger);
}

void MessageWriter::send(Rank to, Tag tag) const {
  auto& schedule = group_.team().schedule;
  groups::plan_call(schedule, {.kind = GroupCall::Kind::send, .in = bytes(), .rank = to, .tag = tag});
  schedule.prefer_copies();
  schedule.start();
  schedule.wait();
}

void MessageReader::fail_to_fit(std::string_view how) const {
  const auto& team = group_.team();
  fail(Fault::failed, "rank {} sent a value that is {} than the type that rank {} decodes",
       team.gang_rank(sender_), how, team.gang_rank(group_.rank()));
}

}  // namespace shoal
