#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "records/cursor.hpp"
#include "samples/labels.hpp"
#include "samples/readers.hpp"
#include "supersteps/fields.hpp"
#include "supersteps/id_table.hpp"

namespace shoal::samples {
namespace {

using supersteps::Array;

/// Only the features that occur are numbered, so large or hashed ones cost nothing. Until then each
/// is held as one more than its name, and the bias as 0.
class SparseSamples {
 public:
  SparseSamples(const Group& group, Input& input, bool bias) : bias_(bias ? 1 : 0) {
    Labels labels;
    std::vector<std::string_view> fields;
    starts_.push_back(0);
    range_.add(0);
    input.read([&](const Block& block) {
      records::for_each_batch(block.bytes, {}, [&](Records lines) {
        for (const std::string_view line : lines) {
          supersteps::require_one_line(input, line);
          supersteps::split_line(line, fields);
          if (!fields.empty()) add_row(fields, labels, input, line);
        }
      });
    });
    signs_ = std::move(labels).signs(group);
    number_features(group);
  }

  static Samples share(const std::shared_ptr<const SparseSamples>& held) {
    return {.signs = held->signs_,
            .rows = Samples::Sparse{held->starts_, held->features_, held->values_},
            .features = held->names_.size(),
            .bias_feature = 0,
            .name_of = [held](std::size_t feature) { return std::to_string(held->names_[feature] - 1); },
            .storage = held};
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
    features_.push_back(0);
    values_.push_back(bias_);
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
      previous = feature;
      range_.add(feature + 1);
      features_.push_back(static_cast<std::uint32_t>(feature + 1));
      values_.push_back(*value);
    }
    if (!ascends)
      require_distinct({features_.begin() + starts_[starts_.size() - 1], features_.end()}, input, line);
    starts_.push_back(values_.size());
  }

  static void require_distinct(std::vector<std::uint32_t> features, Input& input, std::string_view line) {
    std::ranges::sort(features);
    const auto twice = std::ranges::adjacent_find(features);
    if (twice != features.end()) input.reject(line, fmt::format("feature {} is given twice", *twice - 1));
  }

  void number_features(const Group& group) {
    supersteps::IdTable numbers(range_, features_.size());
    for (const std::int64_t feature : features_) numbers.add(one(feature));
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
};

}  // namespace

Samples read_sparse(const Group& group, Input& input, bool bias) {
  return SparseSamples::share(std::make_shared<SparseSamples>(group, input, bias));
}

}  // namespace shoal::samples
