#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "shoal/view.hpp"

namespace shoal {

class Group;

// The ranks of a group read or write one file, each through a view of its own. They exchange their pieces, so
// that the file sees a few large requests, and each stripe of it is always reached by the same rank. Every
// call but `size` is collective; a rank with nothing to do passes an empty span.

/// As `ViewReader`. The views may overlap.
class CollectiveReader {
 public:
  CollectiveReader(const Group& group, const std::string& path, const View& view);
  ~CollectiveReader();

  [[nodiscard]] std::uint64_t size() const;
  std::size_t read_at(std::uint64_t position, std::span<char> into);
  std::size_t read(std::span<char> into);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// As `ViewWriter`. Where views overlap, the highest rank's bytes stay. Bytes between small pieces are read
/// and written back, so nobody outside the group may write there during a call.
class CollectiveWriter {
 public:
  CollectiveWriter(const Group& group, const std::string& path, const View& view);
  ~CollectiveWriter();

  /// Returns once all ranks' elements are written.
  void write_at(std::uint64_t position, std::span<const char> elements);
  void write(std::span<const char> elements);
  void sync();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace shoal
