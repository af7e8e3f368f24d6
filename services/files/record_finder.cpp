#include "files/record_finder.hpp"

#include <algorithm>

namespace shoal::files {
namespace {

class LineByLine final : public Format {
 public:
  explicit LineByLine(std::unique_ptr<Format> inner) : inner_(std::move(inner)) {}

  std::optional<Preamble> open(std::string_view start, bool whole) override {
    return inner_->open(start, whole);
  }
  std::uint64_t find_record(File& file, const RecordSearch& search) override {
    return inner_->find_record(file, search);
  }

  std::size_t decode(std::span<char> bytes, bool last, Sink& sink) override {
    std::size_t used = 0;
    try {
      for (auto end = bytes.begin(); (end = std::find(end, bytes.end(), '\n')) != bytes.end();)
        used += inner_->decode({bytes.data() + used, std::to_address(++end)}, false, sink);
      return used + inner_->decode(bytes.subspan(used), last, sink);
    } catch (const BadData& bad) {
      throw BadRecord(used + bad.offset(), bad.what());
    }
  }

 private:
  std::unique_ptr<Format> inner_;
};

}  // namespace

RecordFinder::RecordFinder(const FormatDefinition& format, RecordFormat records, std::uint64_t position,
                           std::string_view problem)
    : BlockSink(records), stepwise_(format), bytes_to_go_(position), problem_(problem) {
  stepwise_.make = [&format](const Options& options, RecordFormat wanted) {
    return std::make_unique<LineByLine>(format.make(options, wanted));
  };
}

void RecordFinder::put_block(const Block& block) {
  if (bytes_to_go_ < block.bytes.size()) throw BadRecord(format().fixed() ? bytes_to_go_ : 0, problem_);
  bytes_to_go_ -= block.bytes.size();
}

}  // namespace shoal::files
