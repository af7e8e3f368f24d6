#pragma once

#include <cstddef>
#include <vector>

namespace shoal {

namespace supersteps {
void advise_huge_pages(void* untouched, std::size_t bytes);
}

/// A vector in huge pages, which make it quicker to fill, and to reach in no order.
template <class Value>
std::vector<Value> large_vector(std::size_t count, const Value& value = {}) {
  std::vector<Value> values;
  values.reserve(count);
  supersteps::advise_huge_pages(values.data(), count * sizeof(Value));
  values.resize(count, value);
  return values;
}

}  // namespace shoal
