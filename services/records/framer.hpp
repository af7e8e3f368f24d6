#pragma once

#include <string>
#include <string_view>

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
  std::string partial_;
};

}  // namespace shoal
