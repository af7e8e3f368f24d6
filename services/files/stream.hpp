#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string_view>

#include "files/input_file.hpp"
#include "files/layout.hpp"

namespace shoal::files {

/// Bytes that are read in order: a range of a file, or what a file unpacks to.
class Stream {
 public:
  Stream() = default;
  virtual ~Stream() = default;
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;

  /// Returns the bytes read, which are fewer than asked for only at the end.
  virtual std::size_t read(std::span<char> into) = 0;

  /// The offset of the next byte.
  [[nodiscard]] virtual std::uint64_t position() const = 0;

  /// Throws an error that gives the file and such an offset.
  [[noreturn]] virtual void fail_at(std::uint64_t offset, std::string_view problem) const = 0;
};

class RangeStream final : public Stream {
 public:
  RangeStream(const InputFile& file, Range range) : file_(file), rest_(range) {}

  std::size_t read(std::span<char> into) override {
    const auto count = std::min<std::uint64_t>(into.size(), rest_.end - rest_.begin);
    if (count != 0) file_.read(into.first(count), rest_.begin);
    rest_.begin += count;
    return count;
  }

  [[nodiscard]] std::uint64_t position() const override { return rest_.begin; }

  [[noreturn]] void fail_at(std::uint64_t offset, std::string_view problem) const override {
    file_.fail_at(offset, problem);
  }

 private:
  const InputFile& file_;
  Range rest_;
};

}  // namespace shoal::files
