#pragma once

#include <functional>
#include <mutex>
#include <stdexcept>

#include "tables/text_files.hpp"

namespace shoal::tables {

/// Thrown where only a row's text is known, and not its place.
struct BadRow : std::runtime_error {
  BadRow(std::string its_text, const std::string& problem)
      : std::runtime_error(problem), text(std::move(its_text)) {}

  std::string text;
};

/// A share of a text table, to be read any number of times: ranges of users' files, and copies of the rest.
class TextRows {
 public:
  /// `input` has the format.
  TextRows(files::Input input, std::function<Fd()> open_scratch);

  /// What is added from now on has the next number as its `section`. The first is 0.
  void end_section();
  /// Large files of UTF-8 are read when their turn comes, and others are copied now.
  void add_file(TextFile& file);
  /// Copies its rows, until there are about `most_bytes` in all.
  void copy_file(TextFile& file, std::uint64_t most_bytes);
  /// Copies whole rows.
  void add_rows(std::string_view rows);

  [[nodiscard]] std::uint64_t bytes() const { return bytes_; }

  /// Whole rows, which are padded.
  struct Block {
    records::Buffer buffer;
    std::string_view rows;
    std::size_t section = 0;
  };

  /// One run through the rows, at which threads take turns.
  class Reader {
   public:
    explicit Reader(const TextRows& all);

    /// Returns false at the end.
    bool read(Block& block);

   private:
    const TextRows& all_;
    std::mutex mutex_;  ///< Guards the rest.
    std::size_t next_piece_ = 0;
    std::optional<files::InputFile> file_;
    files::Decoder decoder_;
  };

 private:
  /// A range of a user's file, or else one block of copied rows.
  struct Piece {
    std::size_t section = 0;
    std::string path;
    files::Stamp stamp;
    files::Range range;
  };

  void read_copied(files::Range range, Block& block) const;

  files::Input input_;
  std::function<Fd()> open_scratch_;
  std::size_t section_ = 0;
  std::vector<Piece> pieces_;
  std::uint64_t bytes_ = 0;

  // The copied rows. The last are in memory, so that a small table needs no file.
  Fd scratch_;
  std::uint64_t scratch_bytes_ = 0;
  std::string last_rows_;
};

}  // namespace shoal::tables
