#include <algorithm>
#include <cmath>

#include "algorithms/labels.hpp"
#include "algorithms/samples.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "records/cursor.hpp"
#include "supersteps/fields.hpp"
#include "supersteps/id_table.hpp"

namespace shoal::algorithms {
namespace {

using supersteps::Array;

/// Only the features that occur are numbered, so large or hashed ones cost nothing. The bias comes last.
class SparseSamples final : public Samples {
 public:
  SparseSamples(const Group& group, Input& input, bool bias) : bias_(bias ? 1 : 0) {
    Labels labels;
    std::vector<std::string_view> fields;
    starts_.push_back(0);
    input.read([&](const Block& block) {
      records::for_each_batch(block.bytes, {}, [&](Records lines) {
        for (const std::string_view line : lines) {
          supersteps::split_line(line, fields);
          if (!fields.empty()) add_row(fields, labels, input, line);
        }
      });
    });
    signs_ = std::move(labels).signs(group);
    number_features(group);
    squares_.resize(names_.size() + 1);
    for (std::size_t i = 0; i < values_.size(); ++i) squares_[features_[i]] += values_[i] * values_[i];
    squares_.back() = bias_ * static_cast<double>(signs_.size());
  }

  [[nodiscard]] std::uint64_t rows() const override { return signs_.size(); }
  [[nodiscard]] std::size_t bias_feature() const override { return names_.size(); }
  [[nodiscard]] std::string name_of(std::size_t feature) const override {
    return std::to_string(names_[feature]);
  }
  [[nodiscard]] const std::vector<double>& squares() const override { return squares_; }
  [[nodiscard]] std::vector<ReadMemory> contents() const override {
    return {signs_, starts_, features_, values_};
  }

  double add_gradient(std::span<const double> weights, std::span<double> gradient) const override {
    double loss = 0;
    for (std::size_t row = 0; row < signs_.size(); ++row) {
      const std::uint64_t begin = starts_[row];
      const std::uint64_t end = starts_[row + 1];
      double margin = bias_ * weights.back();
      for (std::uint64_t i = begin; i < end; ++i) margin += values_[i] * weights[features_[i]];
      margin *= signs_[row];
      const double odds = std::exp(-std::abs(margin));
      loss += std::log1p(odds) - std::min(margin, 0.0);
      const double slope = -signs_[row] * (margin < 0 ? 1 : odds) / (1 + odds);
      for (std::uint64_t i = begin; i < end; ++i) gradient[features_[i]] += slope * values_[i];
      gradient.back() += slope * bias_;
    }
    return loss;
  }

 private:
  void add_row(std::span<const std::string_view> fields, Labels& labels, Input& input,
               std::string_view line) {
    const auto label = supersteps::number_in(fields.front());
    if (!label) {
      input.reject(line,
                   fmt::format("{} is not a label; a line is `label feature:value …`, and a table needs its "
                               "format stated",
                               quote(fields.front())));
    }
    labels.add(*label, input, line);
    bool ascends = true;
    std::int64_t previous = -1;
    for (const std::string_view field : fields.subspan(1)) {
      if (field.starts_with("qid:")) continue;
      const std::size_t colon = field.find(':');
      const std::int64_t feature = supersteps::integer_in(field.substr(0, colon)).value_or(-1);
      const auto value =
          colon == std::string_view::npos ? std::nullopt : supersteps::number_in(field.substr(colon + 1));
      if (feature < 0 || feature >= supersteps::IdTable::absent || !value) {
        input.reject(line, fmt::format("{} is not `feature:value`, with a whole number below {} and a number",
                                       quote(field), supersteps::IdTable::absent));
      }
      ascends = ascends && feature > previous;
      range_.add(previous = feature);
      features_.push_back(static_cast<std::uint32_t>(feature));
      values_.push_back(*value);
    }
    if (!ascends)
      require_distinct({features_.begin() + starts_[starts_.size() - 1], features_.end()}, input, line);
    starts_.push_back(values_.size());
  }

  static void require_distinct(std::vector<std::uint32_t> features, Input& input, std::string_view line) {
    std::ranges::sort(features);
    const auto twice = std::ranges::adjacent_find(features);
    if (twice != features.end()) input.reject(line, fmt::format("feature {} is given twice", *twice));
  }

  void number_features(const Group& group) {
    supersteps::IdTable numbers(range_, features_.size());
    for (const std::uint32_t feature : features_) numbers.add(feature);
    const std::vector<std::int64_t> own = numbers.sorted();
    {
      const auto all = group.borrow_all_gather(own);
      for (Rank rank = 0; rank < group.size(); ++rank) {
        std::ranges::set_union(std::exchange(names_, {}), all[rank], std::back_inserter(names_));
      }
    }
    numbers.number(names_);
    for (std::uint32_t& feature : features_) feature = numbers.find(feature);
  }

  double bias_;
  supersteps::IdRange range_;
  std::vector<std::int64_t> names_;
  std::vector<signed char> signs_;
  Array<std::uint64_t> starts_;
  Array<std::uint32_t> features_;
  Array<double> values_;
  std::vector<double> squares_;
};

}  // namespace

std::unique_ptr<Samples> read_sparse_samples(const Group& group, Input& input, bool bias) {
  return std::make_unique<SparseSamples>(group, input, bias);
}

}  // namespace shoal::algorithms
