#include "executor/gang_inputs.hpp"

#include "executor/even_share.hpp"
#include "files/blank_rows.hpp"
#include "files/codec.hpp"
#include "records/column_batch.hpp"

namespace shoal::executor {
namespace {

/// `header` is a row of CSV with its LF, or nothing.
std::vector<std::string> column_names(std::string_view header, char delimiter) {
  if (header.empty()) return {};
  std::vector<std::string> names(1);
  bool quoted = false;
  for (std::size_t i = 0; i + 1 < header.size(); ++i) {
    const char byte = header[i];
    if (byte == '"' && quoted && header[i + 1] == '"') {
      names.back() += header[++i];
    } else if (byte == '"' && (quoted || names.back().empty())) {
      quoted = !quoted;
    } else if (byte == delimiter && !quoted) {
      names.emplace_back();
    } else {
      names.back() += byte;
    }
  }
  return names;
}

Input::Shape shape_of(msg::GangCall::Input::Reader input, std::string_view listing) {
  Input::Shape shape{files::decode(input.getRecords())};
  const auto rows = listing.empty() ? files::Rows{} : files::rows_of(listing);
  if (rows.hides_line_feeds || !rows.header.empty()) {
    shape.delimiter = rows.delimiter;
    shape.columns = column_names(rows.header, rows.delimiter);
  }
  return shape;
}

class FileShare final : public programs::FedInput {
 public:
  FileShare(std::string name, Shape shape, std::unique_ptr<files::Reader> reader, TaskIndex rank)
      : FedInput(std::move(name), std::move(shape)), reader_(std::move(reader)), rank_(rank) {
    reader_->share_in_rows(reader_->row_length());
  }

  [[nodiscard]] std::uint64_t expected_bytes() const override { return reader_->share_bytes(rank_); }

 private:
  void feed(std::uint64_t row_length, Sink& sink) override {
    reader_->share_in_rows(row_length);
    reader_->read(rank_, sink);
  }
  void blame(std::uint64_t position, std::string_view problem) override {
    reader_->blame(rank_, position, problem);
  }

  std::unique_ptr<files::Reader> reader_;
  TaskIndex rank_;
};

class BlockShare : public programs::FedInput {
 public:
  BlockShare(std::string name, Shape shape, std::uint64_t expected_bytes,
             std::function<void(Sink&)> feed_blocks)
      : FedInput(std::move(name), std::move(shape)),
        expected_bytes_(expected_bytes),
        feed_blocks_(std::move(feed_blocks)) {}

  [[nodiscard]] std::uint64_t expected_bytes() const override { return expected_bytes_; }

 protected:
  void feed(std::uint64_t /*row_length*/, Sink& sink) override { feed_blocks_(sink); }

 private:
  void blame(std::uint64_t /*position*/, std::string_view /*problem*/) override {}

  std::uint64_t expected_bytes_;
  std::function<void(Sink&)> feed_blocks_;
};

/// Prints the batches that `take_columns` does not take.
class BatchPrinter final : public records::BlockSink {
 public:
  BatchPrinter(std::size_t columns, TakeColumns take_columns, Sink& text)
      : BlockSink(records::column_batches),
        columns_(columns),
        take_columns_(std::move(take_columns)),
        text_(text) {}

  void put_block(const Block& block) override {
    const records::ColumnBatch batch(block.bytes, columns_);
    if (take_columns_ && take_columns_(batch.rows(), batch.columns())) return;
    batch.print(text_, files::spell_to_be_kept);
    text_.flush();
  }

 private:
  std::size_t columns_;
  TakeColumns take_columns_;
  records::Writer text_;
};

/// A query's result, which is text only to an operator that asks for that.
class ColumnShare final : public BlockShare, public records::ColumnSource {
 public:
  using BlockShare::BlockShare;

  void read_columns(const TakeColumns& take_columns, const Take& take_text) override {
    const auto on_exit = kj::defer([this] { take_columns_ = nullptr; });
    take_columns_ = take_columns;
    read(take_text);
  }

 private:
  void feed(std::uint64_t row_length, Sink& sink) override {
    BatchPrinter printer(shape().columns.size(), take_columns_, sink);
    BlockShare::feed(row_length, printer);
  }

  TakeColumns take_columns_;  ///< Null except within `read_columns`.
};

}  // namespace

programs::FedInputs open_gang_inputs(msg::Stage::Reader stage, TaskIndex rank, Source& blocks,
                                     const FormatRegistry& formats, std::uint64_t& block_bytes_read) {
  programs::FedInputs inputs;
  std::uint32_t block_input = 0;
  for (unsigned i = 0; const auto input : stage.getWork().getChain().getGangCall().getInputs()) {
    const std::string name = input.getName();
    const auto listing = view(stage.getGang().getListings()[i++]);
    auto shape = shape_of(input, listing);
    if (input.hasFiles()) {
      auto reader = std::make_unique<files::Reader>(files::decode(input.getFiles()), listing, formats);
      reader->deal_among(stage.getTasks());
      shape.element = reader->element(rank);
      shape.row_length = reader->row_length();
      inputs[name] = std::make_unique<FileShare>(name, std::move(shape), std::move(reader), rank);
      continue;
    }
    const auto index = block_input++;
    const auto feed = [&, stage, index, rank](Sink& sink) {
      block_bytes_read += feed_even_share(stage, index, rank, blocks, sink);
    };
    if (shape.records == records::column_batches) {
      shape.records = {};
      inputs[name] =
          std::make_unique<ColumnShare>(name, std::move(shape), blocks.expected_bytes(index), feed);
    } else {
      inputs[name] = std::make_unique<BlockShare>(name, std::move(shape), blocks.expected_bytes(index), feed);
    }
  }
  return inputs;
}

}  // namespace shoal::executor
