#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "job/catalog.hpp"
#include "job/location.hpp"
#include "job/plan.hpp"
#include "programs/description.hpp"

/// A job file as values, with its parameters substituted. docs/job-file.md describes each key.
namespace shoal::job {

/// A stage's position in `Job::stages`.
using JobStageIndex = std::size_t;

/// The records of another stage.
struct Upstream {
  JobStageIndex stage = 0;
  Exchange exchange = Exchange::forward;
  bool sorted = false;
  /// Columns that stand in for a record's key.
  std::vector<std::string> key;
};

struct JobInput {
  std::variant<Upstream, files::Input> source;
  Location where;
  /// Its name, and for a query how to understand it. The files are in `source`.
  Table table;

  /// Null for files.
  [[nodiscard]] const Upstream* upstream() const { return std::get_if<Upstream>(&source); }
};

struct JobOutput {
  files::Output target;  ///< Its `overwrite` is for the command line to decide.
  std::string format;    ///< As stated, or as its extension says; otherwise empty.
  /// As stated: whether each task of a command starts with a header.
  std::optional<bool> header;
  Location where;
};

struct JobOperator {
  OperatorCall call;
  Location where;
  std::map<std::string, Location> option_lines;
};

/// The user's program that a stage names.
struct JobProgram {
  std::string path;  ///< Absolute. Empty if it names none.
  programs::Description offers;
};

struct JobStage {
  std::string name;
  Location where;
  std::variant<Command, JobOperator, Query> action;
  std::vector<JobInput> inputs;  ///< In the order written.
  std::optional<JobOutput> output;
  std::optional<std::uint32_t> tasks;
  std::vector<JobStageIndex> after;

  NamedResources resources;
  std::string profile;
  Labels labels;
  std::uint32_t retries = 0;
  bool rerun = true;
  std::optional<Duration> time_limit;
  std::optional<bool> gang;  ///< As stated.
  JobProgram program;

  /// Null for a command or an operator. It has no tables yet.
  [[nodiscard]] const Query* query() const { return std::get_if<Query>(&action); }
};

struct Job {
  std::string name;
  std::string queue;  ///< Empty for the default one.
  std::int32_t priority = 0;
  std::vector<JobStage> stages;  ///< In the order written.
};

}  // namespace shoal::job
