#include "operators/weighted.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "records/lanes.hpp"

namespace shoal::operators {
namespace {

constexpr std::size_t size_field_offset = sizeof(std::uint64_t);
constexpr std::size_t item_header_bytes = size_field_offset + sizeof(std::uint32_t);

}  // namespace

WeightedList::WeightedList(std::string_view bytes) : bytes_(bytes.size() + padding_bytes) {
  bytes.copy(bytes_.data(), bytes.size());
}

void WeightedList::add(Weighted item) {
  const std::size_t start = bytes().size();
  bytes_.resize(bytes_.size() + item_header_bytes + item.text.size());
  char* out = bytes_.data() + start;
  records::store(out, item.weight);
  records::store(out + size_field_offset, static_cast<std::uint32_t>(item.text.size()));
  item.text.copy(out + item_header_bytes, item.text.size());
}

std::string_view WeightedList::bytes() const { return {bytes_.data(), bytes_.size() - padding_bytes}; }

std::vector<Weighted> WeightedList::items() const {
  std::vector<Weighted> items;
  for (std::string_view rest = bytes(); !rest.empty();) {
    const std::size_t size = records::load<std::uint32_t>(rest.data() + size_field_offset);
    if (item_header_bytes + size > rest.size()) fail(Fault::failed, "a range exchange's samples are damaged");
    items.push_back({rest.substr(item_header_bytes, size), records::load<std::uint64_t>(rest)});
    rest.remove_prefix(item_header_bytes + size);
  }
  return items;
}

}  // namespace shoal::operators
