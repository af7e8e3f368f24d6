#pragma once

#include <cstdio>
#include <memory>

#include "shoal/program.hpp"

/// What a gang operator's rank is given, in a job and in a unit test alike.
namespace shoal::programs {

/// An input whose records come as to a `Sink`.
class FedInput : public Input {
 public:
  [[nodiscard]] const Shape& shape() const final { return shape_; }
  void read(const Take& take) final { read_in_rows(shape_.row_length, take); }
  void read_rows(std::uint64_t row_length, const Take& take) final;
  [[noreturn]] void reject(std::string_view record, std::string_view problem) final;

  /// A rank's inputs share this flag, since it can read only one at a time.
  void share_turn(bool& reading) { reading_ = &reading; }

 protected:
  FedInput(std::string name, Shape shape) : name_(std::move(name)), shape_(std::move(shape)) {}

  [[nodiscard]] const std::string& name() const { return name_; }

  /// Gives the rank's share. Numbers are shared out in rows of this length, unless it is 0.
  virtual void feed(std::uint64_t row_length, Sink& sink) = 0;
  /// Throws if it knows where the byte is from that comes at this position of the running `feed`.
  virtual void blame(std::uint64_t position, std::string_view problem) = 0;

 private:
  void read_in_rows(std::uint64_t row_length, const Take& take);

  std::string name_;
  Shape shape_;
  bool* reading_ = nullptr;
  std::string_view block_;  ///< Empty unless it is being taken.
  std::uint64_t block_position_ = 0;
};

using FedInputs = std::map<std::string, std::unique_ptr<FedInput>, std::less<>>;

struct RankSetup {
  Group& group;
  const Options& options;
  std::uint64_t memory_bytes = 0;
  FedInputs inputs;
  Sink& output;
  std::function<std::string()> make_checkpoint_folder;
  std::function<void(std::string_view text)> log = [](std::string_view text) {
    std::fwrite(text.data(), 1, text.size(), stderr);
  };
};

/// Runs the operator, and gives `output` all that it emitted.
void run_rank(const GangOperator& gang, RankSetup setup);

}  // namespace shoal::programs
