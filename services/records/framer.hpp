#pragma once

#include <cstddef>
#include <string_view>

#include "records/buffer.hpp"
#include "shoal/operator.hpp"

namespace shoal {

/// Turns a stream that is cut anywhere into blocks of whole records. Only a record that spans a cut is
/// copied.
class Framer {
 public:
  /// `bytes` is padded. Throws if a record exceeds `max_record_bytes`.
  void feed(std::string_view bytes, Sink& sink);

  /// Ends the stream. A last line without its LF is a record; a partial fixed-size record is an error.
  void flush(Sink& sink);

 private:
  void keep(std::string_view bytes);
  void put_kept(Sink& sink);

  /// The start of the record that the last cut fell in.
  records::Buffer partial_;
  std::size_t partial_bytes_ = 0;
};

}  // namespace shoal
