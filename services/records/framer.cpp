#include "records/framer.hpp"

#include <cstring>
#include <utility>

#include "base/error.hpp"
#include "base/units.hpp"
#include "records/cursor.hpp"

namespace shoal {

void Framer::feed(std::string_view bytes, Sink& sink) {
  const RecordFormat format = sink.format();
  if (partial_bytes_ != 0) {
    const std::size_t last = format.fixed() ? format.record_bytes - partial_bytes_ - 1 : bytes.find('\n');
    if (last >= bytes.size()) {
      keep(bytes);
      return;
    }
    keep(bytes.substr(0, last + 1));
    put_kept(sink);
    bytes.remove_prefix(last + 1);
  }
  const std::size_t whole = records::whole_record_bytes(bytes, format);
  if (whole != 0) sink.put_block({.bytes = bytes.substr(0, whole)});
  keep(bytes.substr(whole));
}

void Framer::flush(Sink& sink) {
  if (partial_bytes_ == 0) return;
  if (sink.format().fixed()) {
    fail(Fault::failed, "the data ends {} bytes into a record of {} bytes; check record_bytes",
         partial_bytes_, sink.format().record_bytes);
  }
  keep("\n");
  put_kept(sink);
}

void Framer::keep(std::string_view bytes) {
  if (bytes.empty()) return;
  const std::size_t size = partial_bytes_ + bytes.size();
  if (size - (bytes.ends_with('\n') ? 1 : 0) > max_record_bytes) {
    fail(Fault::failed, "a record is longer than {}; end each record with a line feed",
         format_size(max_record_bytes));
  }
  partial_.reserve(size);
  std::memcpy(partial_.data() + partial_bytes_, bytes.data(), bytes.size());
  partial_bytes_ = size;
}

void Framer::put_kept(Sink& sink) {
  sink.put_block({.bytes = {partial_.data(), std::exchange(partial_bytes_, 0)}});
}

}  // namespace shoal
