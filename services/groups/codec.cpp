#include "shoal/codec.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "groups/team.hpp"

namespace shoal {

void MessageWriter::grow(std::size_t count) {
  if (sized_)
    fail(Fault::invalid, "a codec's `encode` writes more than the {} bytes that its `size` gives",
         buffer_.size());
  auto larger = group_.allocate<char>(std::max({written_ + count, 2 * buffer_.size(), kib}));
  std::ranges::copy(bytes(), larger.data());
  buffer_ = std::move(larger);
}

void MessageReader::fail_to_fit(std::string_view how) const {
  const auto& members = group_.team().members;
  fail(Fault::failed, "rank {} sent a value that is {} than the type that rank {} decodes",
       members[sender_].gang_rank, how, members[group_.rank()].gang_rank);
}

}  // namespace shoal
