#pragma once

#include <optional>
#include <span>

#include "files/file_window.hpp"
#include "files/input_file.hpp"
#include "files/view_spec.hpp"
#include "records/buffer.hpp"
#include "shoal/format.hpp"

namespace shoal::files {

/// An input file's visible bytes. Positions count those.
class ViewedFile {
 public:
  /// Throws an `invalid` error if the file is too short for the view, and a `failed` one if it ends inside
  /// an element.
  ViewedFile(const InputFile& file, const View& view);

  [[nodiscard]] Element element() const { return element_; }
  [[nodiscard]] std::uint64_t size() const { return size_; }

  /// Fills `into`, which ends within `size()`.
  void read(std::uint64_t first, std::span<char> into);

  /// Passes a range to `put_bytes`, packed in `buffer`. Stops early once the sink is satisfied.
  void feed(Range range, records::Buffer& buffer, Sink& sink);

 private:
  // Each fills the front of `into` and returns how much: the first while the runs are long, perhaps nothing.
  std::size_t read_runs(std::uint64_t first, std::span<char> into);
  std::size_t read_pieces(std::uint64_t first, std::span<char> into);

  /// Maps the visible byte `first`, and returns how many from there on lie in the window.
  std::uint64_t map(std::uint64_t first);

  const InputFile& file_;
  Element element_;
  Layout layout_;
  std::uint64_t size_;
  std::optional<FileWindow> window_;
  records::Buffer sieve_;
};

/// The view that a spec gives of a file. What it leaves out comes from the preamble's array, if there is one.
View view_of(ViewSpec spec, const Preamble& preamble, const InputFile& file);

}  // namespace shoal::files
