#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"
#include "records/cursor.hpp"
#include "records/lanes.hpp"
#include "samples/labels.hpp"
#include "samples/readers.hpp"
#include "supersteps/array.hpp"
#include "supersteps/columns.hpp"
#include "supersteps/fields.hpp"

namespace shoal::samples {
namespace {

/// So many are checked while they are in the cache.
constexpr std::size_t rows_a_batch = 256;

/// The option `label` is a column's name, or its number from 1.
std::size_t label_column(const Options& options, const std::vector<std::string>& names) {
  const auto stated = text_option(options, "label");
  if (!stated) return supersteps::column_named(names, {"label"}).value_or(0);
  const auto named = std::ranges::find(names, *stated);
  if (named != names.end()) return static_cast<std::size_t>(named - names.begin());
  const auto number = supersteps::integer_in(*stated).value_or(0);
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

/// Only a finite number times 0 is 0.
template <class Number>
bool all_finite(std::span<const Number> numbers) {
  using Lanes [[gnu::vector_size(16)]] = Number;
  constexpr std::size_t lanes = sizeof(Lanes) / sizeof(Number);
  decltype(Lanes{} != 0) wrong{};
  for (; numbers.size() >= lanes; numbers = numbers.subspan(lanes))
    wrong |= records::load<Lanes>(reinterpret_cast<const char*>(numbers.data())) * 0 != 0;
  return records::first_lane(wrong) == sizeof(Lanes) &&
         std::ranges::all_of(numbers, [](Number number) { return std::isfinite(number); });
}

/// The rows stay as they came. The bias takes the place of the label.
template <class Number>
class DenseSamples {
 public:
  DenseSamples(const Group& group, Input& input, bool bias, const Options& options)
      : names_(supersteps::column_names(input.shape())), bias_(bias ? 1 : 0) {
    // A data frame's index has no name, and is no feature.
    const bool indexed = !names_.empty() && names_.front().empty();
    if (indexed) names_.erase(names_.begin());
    // Nor is what follows a delimiter at the end of each row.
    while (!names_.empty() && names_.back().empty()) names_.pop_back();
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
    signs_ = std::move(labels).signs(group);
    // With no rows, nothing has shown that the stated width is right, so its padding must cost nothing.
    if (signs_.empty()) {
      numbers_ = supersteps::Array<Number>::zeroed(Samples::padding_rows * width_);
    } else {
      std::ranges::fill(numbers_.extend(Samples::padding_rows * width_), 0);
    }
  }

  static Samples share(const std::shared_ptr<const DenseSamples>& held) {
    return {.signs = held->signs_,
            .rows = Samples::Dense<Number>(held->numbers_.data(), held->signs_.size() * held->width_),
            .features = held->width_,
            .bias_feature = held->label_,
            .name_of = [held](std::size_t feature) { return held->name_of(feature); },
            .storage = held};
  }

 private:
  void set_width(std::size_t width) {
    if (width < 2) {
      fail(Fault::invalid, R"(a row needs a label and a feature; for a view, state option "columns")");
    }
    constexpr std::size_t most_columns = 1'000'000'000;
    if (width > most_columns) fail(Fault::invalid, "a row may have {} columns, not {}", most_columns, width);
    if (label_ >= width) fail(Fault::invalid, "the label cannot be in column {} of {}", label_ + 1, width);
    width_ = width;
  }

  [[nodiscard]] std::string name_of(std::size_t feature) const {
    return names_.empty() ? std::to_string(feature < label_ ? feature + 1 : feature) : names_[feature];
  }

  /// Takes the labels out of rows that were just added. `record_of` gives the input of one of them.
  template <class RecordOf>
  void admit(std::span<Number> rows, Input& input, Labels& labels, RecordOf record_of) {
    for (std::size_t row = 0; row < rows.size() / width_; ++row) {
      labels.add(std::exchange(rows[row * width_ + label_], bias_), input, record_of(row));
    }
    if (all_finite<Number>(rows)) return;
    const auto wrong = std::ranges::find_if(rows, [](Number number) { return !std::isfinite(number); });
    const auto at = static_cast<std::size_t>(wrong - rows.begin());
    input.reject(record_of(at / width_), fmt::format("feature {} is {}", name_of(at % width_), *wrong));
  }

  void read_view(Input& input, Labels& labels) {
    const Element element = *input.shape().element;
    const std::size_t row_bytes = width_ * element.bytes;
    numbers_.reserve(input.expected_bytes() / element.bytes + (Samples::padding_rows + 2) * width_);
    input.read_rows(width_, [&](const Block& block) {
      for (std::size_t at = 0; at < block.bytes.size(); at += rows_a_batch * row_bytes) {
        const std::string_view packed = block.bytes.substr(at, rows_a_batch * row_bytes);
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
    const auto take_columns = [&](std::size_t rows, std::span<const Column> columns) {
      const std::size_t before = numbers_.size();
      const bool taken = add_columns(rows, columns.subspan(skipped), labels);
      if (!taken) numbers_.resize(before);
      return taken;
    };
    read_columns(input, take_columns, [&](const Block& block) {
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

  /// False unless all rows are good. It may then have added some numbers, but no label.
  bool add_columns(std::size_t count, std::span<const Column> columns, Labels& labels) {
    if (columns.size() != width_) return false;
    const auto rows = numbers_.extend(count * width_);
    for (std::size_t column = 0; column < width_; ++column) {
      const auto spread = [to = rows.data() + column, width = width_](auto numbers) {
        for (std::size_t row = 0; row < numbers.size(); ++row)
          to[row * width] = static_cast<Number>(numbers[row]);
        return true;
      };
      if (!supersteps::with_numbers</*flags=*/true>(columns[column], spread)) return false;
    }
    for (std::size_t row = 0; row < count; ++row) rows[row * width_ + label_] = bias_;
    const auto add_labels = [&](auto numbers) {
      std::vector<double> printed(count);
      std::ranges::transform(numbers, printed.begin(),
                             [](auto label) { return supersteps::as_printed(label); });
      return labels.try_to_add(printed);
    };
    return all_finite<Number>(rows) && supersteps::with_numbers</*flags=*/true>(columns[label_], add_labels);
  }

  void add_fields(std::span<const std::string_view> fields, Input& input, std::string_view row) {
    if (width_ == 0) set_width(fields.size());
    while (fields.size() > width_ && fields.back().empty()) fields = fields.first(fields.size() - 1);
    if (fields.size() != width_)
      input.reject(row, fmt::format("the row has {} fields, not {}", fields.size(), width_));
    const auto numbers = numbers_.extend(width_);
    for (std::size_t column = 0; column < width_; ++column) {
      const auto number = number_or_flag(fields[column]);
      if (!number) {
        input.reject(row, fmt::format("{} in column {} is not a number; a query can drop or convert it",
                                      quote(fields[column]),
                                      names_.empty() ? std::to_string(column + 1) : quote(names_[column])));
      }
      numbers[column] = static_cast<Number>(*number);
    }
  }

  std::vector<std::string> names_;
  Number bias_;
  std::size_t label_ = 0;
  std::size_t width_ = 0;
  supersteps::Array<Number> numbers_;
  std::vector<signed char> signs_;
};

template <class Number>
Samples read_dense_as(const Group& group, Input& input, bool bias, const Options& options) {
  return DenseSamples<Number>::share(std::make_shared<DenseSamples<Number>>(group, input, bias, options));
}

}  // namespace

Samples read_dense(const Group& group, Input& input, bool bias, const Options& options) {
  const auto element = input.shape().element;
  const bool fits_float = element && element->bytes <= (element->kind == Element::Kind::floating ? 4 : 2);
  return (fits_float ? read_dense_as<float> : read_dense_as<double>)(group, input, bias, options);
}

}  // namespace shoal::samples
