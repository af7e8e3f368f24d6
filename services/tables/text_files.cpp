#include "tables/text_files.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"
#include "files/file_list.hpp"
#include "files/formats.hpp"

namespace shoal::tables {
namespace {

/// Calls `take` with each row of the file's share, until it returns false.
void for_each_row(TextFile& file, const std::function<bool(std::string_view)>& take) {
  RowBlocks sink([&](std::string_view rows) {
    for (std::size_t end = 0; !rows.empty(); rows.remove_prefix(end + 1)) {
      end = rows.find('\n');
      if (!take(rows.substr(0, end))) return false;
    }
    return true;
  });
  file.feed(sink);
}

/// The line on which a row first stands below the header, counted from 1. No task knows how many lines come
/// before its share, so the row is sought again from the file's start.
std::uint64_t line_of(const TextFile& file, std::string_view row) {
  const std::string_view header = file.preamble.header;
  int to_pass = header.starts_with(row) && header.size() == row.size() + 1 ? 1 : 0;
  row = row.substr(0, row.find(hidden_line_feed));
  if (row.ends_with('\r')) row.remove_suffix(1);
  files::Decoder lines({}, built_in_formats().at("lines"));
  std::uint64_t number = 0;
  TextFile all{file.file, {}, lines.open(file.file), {}, [&](Sink& sink) { lines.feed_all(sink); }};
  for_each_row(all, [&](std::string_view line) { return ++number, line != row || to_pass-- > 0; });
  return number;
}

}  // namespace

TextFiles::TextFiles(const Source::Setup& setup)
    : setup_(setup),
      input_(input_of(setup)),
      decoder_(input_, files::find_format(input_.format, built_in_formats()).second),
      stated_encoding_(option_of(setup.table.values, "encoding")) {
  if (stated_encoding_.empty() || !is_csv(setup.settled.format)) return;
  if (encoding_.emplace(stated_encoding_).is_wide()) encoding_.reset();
}

bool TextFiles::with_scratch(int fd, const std::string& name,
                             const std::function<bool(files::InputFile&)>& use) {
  struct stat status{};
  checked(::fstat(fd, &status), "cannot spill a table");
  const auto path = path_of(fd);
  try {
    files::InputFile file(path.c_str(), files::stamp_of(status));
    return use(file);
  } catch (const Error& error) {
    const std::string_view message = error.what();
    if (!message.starts_with(quote(path))) throw;
    fail(error.fault(), "{}{}", name, message.substr(quote(path).size()));
  }
}

bool TextFiles::visit_file(files::InputFile& file, const std::string& name, files::Range range,
                           const Visit& visit) {
  auto whole = wide_encoding_of(file);
  if (!whole && !stated_encoding_.empty() && !encoding_) whole.emplace(stated_encoding_);
  if (!whole) {
    TextFile text{file,
                  name,
                  decoder_.open(file),
                  encoding_ || setup_.table.from_stage() ? files::Range{} : range,
                  [&](Sink& sink) { decoder_.feed(range, sink); },
                  encoding_ ? &*encoding_ : nullptr};
    return visit(text);
  }

  // As with a compressed file, all of it belongs to the share in which it starts.
  if (range.begin != 0 || range.end == 0) return true;
  if (converted_.first != name) {
    Fd scratch = setup_.session.surroundings.open_scratch();
    whole->convert(file, scratch.get());
    converted_ = {name, std::move(scratch)};
  }
  return with_scratch(converted_.second.get(), name, [&](files::InputFile& copy) {
    TextFile text{copy, name, decoder_.open(copy), {}, [&](Sink& sink) { decoder_.feed_all(sink); }};
    return visit(text);
  });
}

void TextFiles::for_each(Share share, const std::function<bool(TextFile&)>& visit) {
  if (setup_.table.from_stage()) return for_each_output(share, visit);
  files::FileList list(setup_.settled.listing);
  list.deal_among(share.count);
  const auto part = list.deal().share(share.index);
  const auto [first, end] = list.files_in(part);
  for (auto i = first; i < end; ++i) {
    const auto listed = list[i];
    files::InputFile file(listed.path, listed.stamp);
    if (!visit_file(file, quote(listed.path), files::range_in(listed, part, file.size()), visit)) return;
  }
}

/// Each task's output has a header of its own, so it is made a file and read as one.
void TextFiles::for_each_output(Share share, const Visit& visit) {
  Surroundings& surroundings = setup_.session.surroundings;
  Fd scratch;
  TaskIndex last = 0;
  const auto visit_last = [&] {
    const Fd output = std::move(scratch);
    const auto name = fmt::format("the table {}, as task {} printed it", quote(setup_.table.name), last);
    return with_scratch(output.get(), name, [&](files::InputFile& file) {
      return visit_file(file, name, {0, file.size()}, visit);
    });
  };
  surroundings.read(setup_.block_input, 0, share, [&](TaskIndex producer, const Block& block) {
    if (scratch && producer != last && !visit_last()) return false;
    if (!scratch) scratch = surroundings.open_scratch();
    last = producer;
    write_all(scratch.get(), block.bytes, "cannot spill a table");
    return true;
  });
  if (scratch) visit_last();
}

std::string TextFiles::locate(Share share,
                              const std::function<bool(const TextFile&, std::string_view)>& is_sought) {
  std::string place;
  for_each(share, [&](TextFile& file) {
    std::optional<std::string> found;
    for_each_row(file, [&](std::string_view row) {
      if (is_sought(file, row)) found = row;
      return !found;
    });
    // The row may only seem to be one, within a longer one that the task before is about to refuse.
    if (found && file.stored_range.begin != 0) {
      decoder_.open(file.file);
      decoder_.check({0, file.stored_range.begin});
    }
    if (found) place = fmt::format("{}, line {}", file.name, line_of(file, *found));
    return !found;
  });
  return place.empty() ? "the table " + quote(setup_.table.name) : place;
}

void TextFiles::require_utf8(Share share) {
  bool found = false;
  const auto place =
      locate(share, [&](const TextFile&, std::string_view row) { return found = !is_utf8(row); });
  if (found) fail(Fault::invalid, "{}: the row {}", place, not_utf8);
}

std::vector<std::string> split_fields(std::string_view row, char delimiter, std::optional<char> quote) {
  std::vector<std::string> fields(1);
  bool inside = false;
  for (std::size_t i = 0; i < row.size(); ++i) {
    const char byte = row[i] == hidden_line_feed ? '\n' : row[i];
    if (byte == quote && inside && i + 1 < row.size() && row[i + 1] == quote) {
      fields.back() += row[++i];
    } else if (byte == quote && (inside || trimmed(fields.back()).empty())) {
      inside = !inside;
      if (inside) fields.back().clear();
    } else if (byte == delimiter && !inside) {
      fields.emplace_back();
    } else {
      fields.back() += byte;
    }
  }
  return fields;
}

}  // namespace shoal::tables
