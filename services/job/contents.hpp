#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "job/output_places.hpp"

/// What a stage's records stand for, as far as the job file and the names of its files tell.
namespace shoal::job {

struct Contents {
  /// `csv`, `tsv` or `jsonl`, if some records are known to be rows of that format.
  std::set<std::string> row_formats;
  bool has_header = false;
  /// An input that may have a header, though its files cannot be seen yet.
  const JobInput* unseen = nullptr;
  /// A command printed them, so any header is a line among them.
  bool printed = false;
  bool hides_line_feeds = false;
  /// They are a view's binary numbers.
  bool elements = false;
  /// They are `key<TAB>value`.
  bool pairs = false;

  void add(const Contents& other);
  void forget_header();
};

/// Tells the contents of a job's inputs of files before they are listed.
class FileContents {
 public:
  explicit FileContents(const Job& job);

  [[nodiscard]] Contents of(JobStageIndex reader, const JobInput& input) const;

 private:
  [[nodiscard]] std::optional<std::string> format_of(const std::string& pattern, bool delayed) const;

  std::vector<bool> delayed_;
  OutputPlaces outputs_;
};

Contents contents_after_command(const Contents& input);
Contents contents_after_operator(Contents input, const Expansion& expansion);

Contents contents_of_result(Query::Result result);

/// How a query reads a stage's output, where `stated` leaves that open.
void complete_table(Table& stated, const Contents& contents);

/// Refuses an output whose name or format would misstate the rows in it.
void check_row_format(const JobStage& stage, const Contents& written);

/// Whether the first row that a stage's tasks print is a header, which its output should have only once.
bool repeats_header(const JobStage& stage, const Contents& written);

}  // namespace shoal::job
