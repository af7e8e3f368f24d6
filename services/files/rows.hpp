#pragma once

#include <string>
#include <string_view>

#include "records/writer.hpp"

namespace shoal::files {

/// What it takes to make an input's records, wherever they have got to, the text of a table again.
struct Rows {
  std::string header;
  bool hides_line_feeds = false;
  char delimiter = ',';
};

/// A `Listing`'s bytes start with these.
std::string encode_rows(const Rows& rows);
/// That start, which is all that `rows_of` needs.
std::string_view rows_part(std::string_view listing);
Rows rows_of(std::string_view listing);

/// Passes rows on as they were in their files: below the header, and with their line feeds.
class RowWriter final : public records::BlockSink {
 public:
  /// Gives `next` the header at once.
  RowWriter(const Rows& rows, Sink& next);

  void put_block(const Block& block) override;
  [[nodiscard]] bool satisfied() const override { return next_.satisfied(); }

 private:
  void put_copy(std::string_view text);

  bool hides_line_feeds_;
  Sink& next_;
  records::Buffer copy_;
};

}  // namespace shoal::files
