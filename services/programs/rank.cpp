#include "programs/rank.hpp"

#include <kj/common.h>

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "programs/taker.hpp"

namespace shoal::programs {
namespace {

/// Keeps single records and batches in the order in which they were given.
class RankOutput final : public Sink {
 public:
  explicit RankOutput(Sink& next) : Sink(next.format()), next_(next), emitter_(next) {}

  void emit(std::string_view record) { emitter_.emit(record); }
  void put(Records records) override { flushed().put(records); }
  void put_block(const Block& block) override { flushed().put_block(block); }
  void finish() override {
    end_bytes();
    flushed();
  }
  [[nodiscard]] bool satisfied() const override { return next_.satisfied(); }

 private:
  Sink& flushed() {
    emitter_.flush();
    return next_;
  }

  Sink& next_;
  Emitter emitter_;
};

class RunningRank final : public GangTask {
 public:
  explicit RunningRank(RankSetup setup) : setup_(std::move(setup)), output_(setup_.output) {
    for (const auto& [name, input] : setup_.inputs) input->share_turn(reading_);
  }

  Group& group() override { return setup_.group; }
  [[nodiscard]] const Options& options() const override { return setup_.options; }
  [[nodiscard]] std::uint64_t memory_bytes() const override { return setup_.memory_bytes; }

  Input* find_input(std::string_view name) override {
    const auto found = setup_.inputs.find(name);
    return found == setup_.inputs.end() ? nullptr : found->second.get();
  }
  Input& input(std::string_view name) override {
    if (Input* found = find_input(name)) return *found;
    fail(Fault::invalid, "the operator reads the input {}, which its stage does not give", quote(name));
  }

  void emit(std::string_view record) override { output_.emit(record); }
  Sink& output() override { return output_; }
  void log(std::string_view line) override { setup_.log(std::string(line) + '\n'); }
  std::string checkpoint_folder() override { return setup_.make_checkpoint_folder(); }

 private:
  RankSetup setup_;
  RankOutput output_;
  bool reading_ = false;
};

}  // namespace

void FedInput::read_rows(std::uint64_t row_length, const Take& take) {
  if (!shape_.element)
    fail(Fault::invalid, "the input {} holds no binary numbers; give it a view", quote(name_));
  if (row_length == 0) fail(Fault::invalid, "a row of the input {} needs at least one number", quote(name_));
  read_in_rows(row_length, take);
}

void FedInput::read_in_rows(std::uint64_t row_length, const Take& take) {
  RecordFormat format = shape_.records;
  if (const auto element = shape_.element) {
    if (row_length > max_record_bytes / element->bytes)
      fail(Fault::invalid, "a row of the input {} has {} numbers, which is too many", quote(name_),
           row_length);
    format.record_bytes = format.key_bytes = std::max<std::uint64_t>(row_length, 1) * element->bytes;
  }
  if (std::exchange(*reading_, true))
    fail(Fault::failed, "the operator reads an input while it is reading one; read them one after the other");
  const auto on_exit = kj::defer([this] {
    *reading_ = false;
    block_ = {};
  });
  block_position_ = 0;
  Taker taker(format, [&](const Block& block) {
    block_ = block.bytes;
    take(block);
    block_position_ += block.bytes.size();
  });
  feed(row_length, taker);
}

void FedInput::reject(std::string_view record, std::string_view problem) {
  if (std::less_equal()(block_.data(), record.data()) &&
      std::less()(record.data(), block_.data() + block_.size()))
    blame(block_position_ + (record.data() - block_.data()), problem);
  const bool text = !shape_.element && !shape_.records.fixed();
  fail(Fault::failed, "in the input {}{}: {}", quote(name_), text ? ", at " + quote(record) : "", problem);
}

void run_rank(const GangOperator& gang, RankSetup setup) {
  RunningRank rank(std::move(setup));
  gang.run(rank);
  rank.output().finish();
}

}  // namespace shoal::programs
