#pragma once

#include "records/writer.hpp"
#include "shoal/format.hpp"

namespace shoal::files {

/// A record that its reader refuses. Its message has a line even at the start of a file.
class BadRecord : public BadData {
 public:
  using BadData::BadData;
};

/// Finds where in its file a record lay, from its position among the decoded ones. A format may drop and move
/// bytes, so it is shown one line at a time. Decode with `definition` into this sink, until it throws.
class RecordFinder final : public records::BlockSink {
 public:
  /// `format` must outlive it.
  RecordFinder(const FormatDefinition& format, RecordFormat records, std::uint64_t position,
               std::string_view problem);

  [[nodiscard]] const FormatDefinition& definition() const { return stepwise_; }

  void put_block(const Block& block) override;

 private:
  FormatDefinition stepwise_;
  std::uint64_t bytes_to_go_;
  std::string problem_;
};

}  // namespace shoal::files
