#pragma once

#include <capnp/serialize.h>

#include <span>
#include <string>
#include <string_view>

#include "files/layout.hpp"
#include "files/pattern.hpp"
#include "schema/files.capnp.h"

namespace shoal::files {

/// `layout` has a place for each match.
std::string encode_file_list(std::span<const Match> matches, const Layout& layout);

struct ListedFile {
  const char* path = nullptr;
  Stamp stamp;
  Range place;
};

/// A `Listing`'s bytes, read in place.
class FileList {
 public:
  explicit FileList(std::string_view bytes);

  [[nodiscard]] std::uint32_t size() const { return files_.size(); }
  ListedFile operator[](std::uint32_t index) const;

  [[nodiscard]] const Deal& deal() const { return deal_; }

  /// The indexes of the files that lie in a part of the axis.
  [[nodiscard]] Range files_in(Range share) const;

 private:
  kj::Array<capnp::word> words_;
  capnp::FlatArrayMessageReader message_;
  capnp::List<msg::FileList::File>::Reader files_;
  Deal deal_;
};

}  // namespace shoal::files
