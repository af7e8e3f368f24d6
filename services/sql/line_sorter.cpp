#include "sql/line_sorter.hpp"

#include "operators/steps.hpp"

namespace shoal::sql {

char* write_sort_key(std::string_view key, char* out) {
  // The tab, the line feed and the byte after them become two bytes each, in the same order.
  for (const char byte : key) {
    if (byte >= '\t' && byte <= '\v') [[unlikely]] {
      *out++ = '\v';
      *out++ = static_cast<char>(byte + '0');
    } else {
      *out++ = byte;
    }
  }
  *out++ = '\t';
  return out;
}

LineSorter::LineSorter(tables::Surroundings& surroundings, std::uint64_t memory_bytes, Sink& next)
    : Sink({}),
      context_{.memory_bytes = memory_bytes,
               .open_scratch = [&surroundings] { return surroundings.open_scratch().release(); }},
      sort_(operators::prepare_sort({})),
      writer_(next),
      sorter_(sort_(context_, *this)) {}

void LineSorter::put(Records sorted) {
  for (const auto line : sorted) writer_.add(line.substr(line.find('\t') + 1));
}

void LineSorter::drain() {
  sorter_->finish();
  writer_.flush();
}

}  // namespace shoal::sql
