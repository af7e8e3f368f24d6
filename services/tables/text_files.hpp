#pragma once

#include "files/decoder.hpp"
#include "records/writer.hpp"
#include "tables/encoding.hpp"
#include "tables/source.hpp"

namespace shoal::tables {

/// One file of a text table, or one task's output, as far as it lies in a share.
struct TextFile {
  files::InputFile& file;
  std::string name;  ///< For messages.
  const Preamble& preamble;
  /// For a user's file of UTF-8, which can be opened again: its part in the share. Otherwise empty.
  files::Range stored_range;
  /// Gives a sink the share's rows. It may be called once.
  std::function<void(Sink&)> feed;
  /// That of its rows; null for UTF-8.
  const Encoding* encoding = nullptr;

  [[nodiscard]] std::string as_utf8(std::string_view text) const {
    return encoding != nullptr ? encoding->convert(text, name) : std::string(text);
  }
};

inline constexpr std::string_view not_utf8 =
    R"(is not UTF-8; state its encoding, such as encoding = "windows-1252")";

/// Reads a text table's files with Shoal's own reader, which splits and tidies them.
class TextFiles {
 public:
  explicit TextFiles(const Source::Setup& setup);

  /// In order, until `visit` returns false.
  void for_each(Share share, const std::function<bool(TextFile&)>& visit);

  /// Such as `"a.csv", line 7`, for the share's first row that `is_sought`.
  std::string locate(Share share,
                     const std::function<bool(const TextFile&, std::string_view row)>& is_sought);

  /// Throws an error with the file and the line, if a row of the share is not.
  void require_utf8(Share share);

 private:
  using Visit = std::function<bool(TextFile&)>;

  bool visit_file(files::InputFile& file, const std::string& name, files::Range range, const Visit& visit);
  /// Gives messages the `name` in the place of a scratch file's path.
  static bool with_scratch(int fd, const std::string& name,
                           const std::function<bool(files::InputFile&)>& use);
  void for_each_output(Share share, const Visit& visit);

  Source::Setup setup_;
  files::Input input_;
  files::Decoder decoder_;
  std::string stated_encoding_;
  std::optional<Encoding> encoding_;  ///< If it is stated, and rows are converted as they are copied.
  /// The last file that was converted whole. The planning looks at a table's first file several times.
  std::pair<std::string, Fd> converted_;
};

/// Calls a function with each block of whole rows, until it returns false.
class RowBlocks final : public records::BlockSink {
 public:
  explicit RowBlocks(std::function<bool(std::string_view)> take)
      : BlockSink(RecordFormat{}), take_(std::move(take)) {}

  void put_block(const Block& block) override { satisfied_ = satisfied_ || !take_(block.bytes); }
  [[nodiscard]] bool satisfied() const override { return satisfied_; }

 private:
  std::function<bool(std::string_view)> take_;
  bool satisfied_ = false;
};

/// The fields of a row, without their quotes. It refuses nothing, and so suits a header or a message.
std::vector<std::string> split_fields(std::string_view row, char delimiter, std::optional<char> quote);

}  // namespace shoal::tables
