#include <algorithm>
#include <cmath>

#include "algorithms/dense_kernels.hpp"
#include "algorithms/labels.hpp"
#include "algorithms/samples.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "records/cursor.hpp"
#include "supersteps/array.hpp"
#include "supersteps/fields.hpp"

namespace shoal::algorithms {
namespace {

/// Sums in the rows' own precision are kept this short, and then added to ones in double precision.
constexpr std::size_t rows_a_sum = 512;

/// The option `label` is a column's name, or its number from 1.
std::size_t label_column(const Options& options, const std::vector<std::string>& names) {
  const auto stated = text_option(options, "label");
  const auto named = std::ranges::find(names, stated.value_or("label"));
  if (named != names.end()) return static_cast<std::size_t>(named - names.begin());
  const auto number = supersteps::integer_in(stated.value_or("1")).value_or(0);
  if (number < 1)
    fail(Fault::invalid, "there is no column {} for the label{}", quote(*stated), suggest(*stated, names));
  return static_cast<std::size_t>(number - 1);
}

std::optional<double> number_or_flag(std::string_view field) {
  if (const auto number = supersteps::number_in(field)) return number;
  if (field == "true" || field == "True" || field == "TRUE") return 1;
  if (field == "false" || field == "False" || field == "FALSE") return 0;
  return std::nullopt;
}

/// The rows stay as they came. The bias takes the place of the label.
template <class Number>
class DenseSamples final : public Samples {
 public:
  DenseSamples(const Group& group, Input& input, bool bias, const Options& options)
      : names_(input.shape().columns), bias_(bias ? 1 : 0) {
    // A data frame's index has no name, and is no feature.
    const bool indexed = !names_.empty() && names_.front().empty();
    if (indexed) names_.erase(names_.begin());
    label_ = label_column(options, names_);
    Labels labels;
    if (input.shape().element) {
      set_width(count_option(options, "columns", input.shape().row_length));
      read_view(input, labels);
    } else {
      if (!names_.empty()) set_width(names_.size());
      read_table(input, indexed ? 1 : 0, labels);
    }

    const std::size_t widest = group.reduced(width_, Reduce::max);
    if (width_ != 0 && width_ != widest)
      fail(Fault::failed, "some rows have {} fields, and others {}", width_, widest);
    if (width_ == 0) set_width(std::max({widest, label_ + 1, std::size_t{2}}));
    rows_ = labels.size();
    std::ranges::copy(std::move(labels).signs(group), signs_.extend(rows_).begin());
    std::ranges::fill(signs_.extend(round_up(rows_, rows_a_block) - rows_), 0);
    std::ranges::fill(numbers_.extend((signs_.size() - rows_) * width_ + rows_a_block), 0);
  }

  [[nodiscard]] std::uint64_t rows() const override { return rows_; }
  [[nodiscard]] std::size_t bias_feature() const override { return label_; }
  [[nodiscard]] std::string name_of(std::size_t feature) const override {
    return names_.empty() ? std::to_string(feature < label_ ? feature + 1 : feature) : names_[feature];
  }
  [[nodiscard]] const std::vector<double>& squares() const override { return squares_; }
  [[nodiscard]] bool single_precision() const override { return sizeof(Number) == sizeof(float); }
  [[nodiscard]] std::vector<ReadMemory> contents() const override { return {signs_, numbers_}; }

  double add_gradient(std::span<const double> weights, std::span<double> gradient) const override {
    const records::Buffer rounded = records::Buffer::zeroed((width_ + rows_a_block) * sizeof(Number));
    std::ranges::transform(weights, rounded.as<Number>(),
                           [](double weight) { return static_cast<Number>(weight); });
    const DensePass<Number> pass{numbers_.data(), signs_, width_, rounded.as<Number>(), sums_.data()};
    double loss = 0;
    for (std::size_t row = 0; row < signs_.size(); row += rows_a_sum) {
      loss += kernels_.add_gradient(pass, row, std::min(row + rows_a_sum, signs_.size()));
      drain_sums(gradient);
    }
    return loss;
  }

 private:
  void set_width(std::size_t width) {
    if (width < 2) {
      fail(Fault::invalid, R"(a row needs a label and a feature; for a view, state option "columns")");
    }
    if (label_ >= width) fail(Fault::invalid, "the label cannot be in column {} of {}", label_ + 1, width);
    width_ = width;
    squares_.resize(width);
    sums_ = supersteps::Array<Number>::zeroed(width + rows_a_block);
  }

  void drain_sums(std::span<double> into) const {
    for (std::size_t column = 0; column < width_; ++column) into[column] += sums_[column];
    std::ranges::fill(sums_, 0);
  }

  /// Takes the labels out of rows that were just added. `record_of` gives the input of one of them.
  template <class RecordOf>
  void admit(std::span<Number> rows, Input& input, Labels& labels, RecordOf record_of) {
    for (std::size_t row = 0; row < rows.size() / width_; ++row) {
      labels.add(std::exchange(rows[row * width_ + label_], bias_), input, record_of(row));
    }
    kernels_.add_squares(rows, width_, sums_.data());
    const auto is_finite = [](Number number) { return std::isfinite(number); };
    if (!std::all_of(sums_.begin(), sums_.begin() + width_, is_finite)) {
      const auto worst = std::ranges::max_element(
          rows, {}, [](Number number) { return std::isnan(number) ? INFINITY : std::abs(number); });
      const auto at = static_cast<std::size_t>(worst - rows.begin());
      input.reject(record_of(at / width_),
                   fmt::format("feature {} is {}, which cannot be squared", name_of(at % width_), *worst));
    }
    drain_sums(squares_);
  }

  void read_view(Input& input, Labels& labels) {
    const Element element = *input.shape().element;
    const std::size_t row_bytes = width_ * element.bytes;
    numbers_.reserve(input.expected_bytes() / element.bytes + (rows_a_block + 2) * width_ + rows_a_block);
    input.read_rows(width_, [&](const Block& block) {
      for (std::size_t at = 0; at < block.bytes.size(); at += rows_a_sum * row_bytes) {
        const std::string_view packed = block.bytes.substr(at, rows_a_sum * row_bytes);
        const auto rows = numbers_.extend(packed.size() / element.bytes);
        supersteps::convert_elements(packed, element, rows.data());
        admit(rows, input, labels,
              [&](std::size_t row) { return packed.substr(row * row_bytes, row_bytes); });
      }
    });
  }

  void read_table(Input& input, std::size_t skipped, Labels& labels) {
    supersteps::require_named_columns(input.shape());
    const char delimiter = *input.shape().delimiter;
    std::vector<std::string_view> fields;
    input.read([&](const Block& block) {
      records::for_each_batch(block.bytes, {}, [&](Records rows) {
        const std::size_t before = numbers_.size();
        for (const std::string_view row : rows) {
          supersteps::split_row(row, delimiter, fields);
          add_fields(std::span(fields).subspan(skipped), input, row);
        }
        admit({numbers_.begin() + before, numbers_.end()}, input, labels,
              [&](std::size_t row) { return rows[row]; });
      });
    });
  }

  void add_fields(std::span<const std::string_view> fields, Input& input, std::string_view row) {
    if (width_ == 0) set_width(fields.size());
    if (fields.size() != width_)
      input.reject(row, fmt::format("the row has {} fields, not {}", fields.size(), width_));
    const auto numbers = numbers_.extend(width_);
    for (std::size_t column = 0; column < width_; ++column) {
      const auto number = number_or_flag(fields[column]);
      if (!number) {
        input.reject(row, fmt::format("{} in column {} is not a number", quote(fields[column]),
                                      names_.empty() ? std::to_string(column + 1) : quote(names_[column])));
      }
      numbers[column] = static_cast<Number>(*number);
    }
  }

  const DenseKernels<Number>& kernels_ = supported_dense_kernels<Number>().front();
  std::vector<std::string> names_;
  Number bias_;
  std::size_t label_ = 0;
  std::size_t width_ = 0;
  std::size_t rows_ = 0;
  supersteps::Array<Number> numbers_;
  supersteps::Array<Number> signs_;
  supersteps::Array<Number> sums_;  ///< Zero between calls.
  std::vector<double> squares_;
};

}  // namespace

std::unique_ptr<Samples> read_dense_samples(const Group& group, Input& input, bool bias,
                                            const Options& options) {
  const auto element = input.shape().element;
  const bool fits_float = element && element->bytes <= (element->kind == Element::Kind::floating ? 4 : 2);
  if (fits_float) return std::make_unique<DenseSamples<float>>(group, input, bias, options);
  return std::make_unique<DenseSamples<double>>(group, input, bias, options);
}

}  // namespace shoal::algorithms
