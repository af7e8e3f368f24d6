#pragma once

#include <capnp/serialize.h>

#include <span>
#include <string>
#include <string_view>

#include "files/division.hpp"
#include "files/pattern.hpp"
#include "files/rows.hpp"
#include "records/buffer.hpp"
#include "schema/files.capnp.h"

namespace shoal::files {

/// What all files of an input have in common.
struct Contents {
  std::string format;
  Rows rows;
  /// One for each view, if the input is viewed.
  std::vector<Element> elements;
  /// How many of them make a row, if all views of all files agree on that. Otherwise 0.
  std::uint64_t row_length = 0;
  /// Some array is stored column by column, so that its rows do not lie together.
  bool by_columns = false;
};

/// `division` has a place for each match.
std::string encode_listing(const Contents& contents, std::span<const Match> matches,
                           const Division& division);

struct ListedFile {
  const char* path = nullptr;
  Stamp stamp;
  Range place;
};

/// The range of a file's `size` positions that lies in a part of the axis.
inline Range range_in(const ListedFile& listed, Range share, std::uint64_t size) {
  const auto [begin, end] = listed.place;
  return {std::max(share.begin, begin) - begin, share.end < end ? share.end - begin : size};
}

/// The files in a `Listing`'s bytes.
class FileList {
 public:
  explicit FileList(std::string_view bytes);

  [[nodiscard]] std::uint32_t size() const { return files_.size(); }
  ListedFile operator[](std::uint32_t index) const;

  [[nodiscard]] std::string_view format() const { return list_.getFormat().cStr(); }
  [[nodiscard]] std::uint32_t views() const { return list_.getElements().size(); }
  [[nodiscard]] Element element(std::uint32_t view) const;
  [[nodiscard]] std::uint64_t row_length() const { return list_.getRowLength(); }
  [[nodiscard]] bool by_columns() const { return list_.getByColumns(); }

  [[nodiscard]] const Deal& deal() const { return deal_; }
  /// Deals the same splits to another number of tasks.
  void deal_among(std::uint32_t tasks) { deal_.tasks = tasks; }

  /// The indexes of the files that lie in a part of the axis.
  [[nodiscard]] Range files_in(Range share) const;

 private:
  records::Buffer words_;
  capnp::FlatArrayMessageReader message_;
  msg::FileList::Reader list_;
  capnp::List<msg::FileList::File>::Reader files_;
  Deal deal_;
};

}  // namespace shoal::files
