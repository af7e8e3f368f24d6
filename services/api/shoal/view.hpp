#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "shoal/element.hpp"
#include "shoal/layout.hpp"

namespace shoal {

/// Chosen elements of a binary file: a tile that repeats from a displacement on.
struct View {
  std::uint64_t displacement = 0;
  Element element;
  /// It shows whole elements.
  Layout tile = Layout::bytes(element.bytes);
  /// If not set, it repeats to the end of the file, where an incomplete tile shows the elements that exist.
  std::optional<std::uint64_t> tiles;

  /// All of it as one layout from the file's first byte. Throws an `invalid` error if it is impossible.
  [[nodiscard]] Layout whole() const;
};

/// Reads a file's visible elements, packed together and as stored. Positions count visible elements.
///
/// It throws an `Error` with the file and the offset if the file is too short for the view, ends inside an
/// element, or changes while it is open. Small pieces are read from a mapping, so the first reader or writer
/// installs a handler for SIGBUS, which passes on the faults that are not its own.
class ViewReader {
 public:
  ViewReader(const std::string& path, const View& view);
  ~ViewReader();

  /// How many elements are visible.
  [[nodiscard]] std::uint64_t size() const;

  /// Reads as many whole elements as fit, and returns how many: fewer only at the end of the file.
  std::size_t read_at(std::uint64_t position, std::span<char> into);

  /// As `read_at`, from where the last `read` ended.
  std::size_t read(std::span<char> into);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Writes a file's visible elements in place, and makes the file if need be. It never writes a byte outside
/// its view and never cuts the file short, so writers whose views do not overlap can share a file.
///
/// Nothing undoes its writes if a task fails. A stage's `output` with views appears whole or not at all.
class ViewWriter {
 public:
  ViewWriter(const std::string& path, const View& view);
  ~ViewWriter();

  /// Throws an `invalid` error unless these are whole elements that fit in the view.
  void write_at(std::uint64_t position, std::span<const char> elements);

  /// As `write_at`, from where the last `write` ended.
  void write(std::span<const char> elements);

  /// Returns once all that was written is on the disk, and other machines see it.
  void sync();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace shoal
