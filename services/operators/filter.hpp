#pragma once

#include <cstddef>
#include <string_view>

#include "records/cursor.hpp"
#include "shoal/operator.hpp"

namespace shoal::operators {

/// A sink that passes records on as they come, and so wants input only while the next sink does.
template <class Base = Sink>
class Filter : public Base {
 public:
  Filter(RecordFormat format, Sink& next) : Base(format), next_(next) {}

  [[nodiscard]] bool satisfied() const final { return next_.satisfied(); }

 protected:
  [[nodiscard]] Sink& next() const { return next_; }

 private:
  Sink& next_;
};

/// Gathers views of padded records into batches for a sink. Call `flush` before what they view goes away.
class Batcher {
 public:
  explicit Batcher(Sink& next) : next_(next) {}

  void add(std::string_view record) {
    batch_[size_++] = record;
    if (size_ == batch_.size()) flush();
  }

  void flush() {
    if (size_ != 0) next_.put({batch_.data(), size_});
    size_ = 0;
  }

 private:
  Sink& next_;
  records::Batch batch_;
  std::size_t size_ = 0;
};

}  // namespace shoal::operators
