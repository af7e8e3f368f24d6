#include "store/layout.hpp"

#include <fcntl.h>

#include <array>
#include <span>

#include "base/error.hpp"
#include "base/system.hpp"
#include "base/text.hpp"

namespace shoal::store {
namespace {

// Chunks are read in the order of their ids, which every index ends with. Ids of logs and output are
// cursors, so they must never be used again.
constexpr const char* jobs_and_workers = R"(
  CREATE TABLE counters (epoch INTEGER NOT NULL, highest_job INTEGER NOT NULL) STRICT;
  INSERT INTO counters VALUES (0, 0);

  CREATE TABLE workers (id INTEGER PRIMARY KEY, name BLOB NOT NULL) STRICT;

  CREATE TABLE jobs (id INTEGER PRIMARY KEY, user BLOB NOT NULL, finished_ms INTEGER, status BLOB) STRICT;
  CREATE INDEX jobs_by_finish ON jobs (finished_ms);

  CREATE TABLE submissions (job INTEGER PRIMARY KEY REFERENCES jobs, bytes BLOB NOT NULL) STRICT;

  CREATE TABLE journal (
    id INTEGER PRIMARY KEY,
    job INTEGER NOT NULL REFERENCES submissions ON DELETE CASCADE,
    bytes BLOB NOT NULL) STRICT;
  CREATE INDEX journal_by_job ON journal (job);

  CREATE TABLE logs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
    stage BLOB NOT NULL, task INTEGER NOT NULL, attempt INTEGER NOT NULL, bytes BLOB NOT NULL) STRICT;
  CREATE INDEX logs_by_job ON logs (job);

  CREATE TABLE output (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
    bytes BLOB NOT NULL) STRICT;
  CREATE INDEX output_by_job ON output (job);
)";

constexpr const char* users_and_drains = R"(
  CREATE TABLE users (name BLOB PRIMARY KEY, account BLOB NOT NULL, serial INTEGER NOT NULL) STRICT;
  CREATE TABLE spared_workers (serial INTEGER PRIMARY KEY) STRICT;
  CREATE TABLE drained_workers (name BLOB PRIMARY KEY) STRICT;
  CREATE TABLE kept_submissions (job INTEGER PRIMARY KEY REFERENCES jobs ON DELETE CASCADE, bytes BLOB NOT NULL) STRICT;
)";

// A worker that has gone keeps its name while a job that may have run on it is unfinished.
constexpr const char* timelines = R"(
  CREATE TABLE timelines (job INTEGER PRIMARY KEY REFERENCES jobs ON DELETE CASCADE, bytes BLOB NOT NULL) STRICT;
  CREATE TABLE former_workers (id INTEGER PRIMARY KEY, name BLOB NOT NULL, last_job INTEGER NOT NULL) STRICT;
  ALTER TABLE counters ADD commits INTEGER NOT NULL DEFAULT 0;
)";

/// Each takes a store from one format to the next, so none may ever change.
constexpr std::array upgrades{jobs_and_workers, users_and_drains, timelines};
constexpr int format_version = upgrades.size();

// FULL syncs the log at every commit. The kernel caches the file, so SQLite's own cache is kept to 512 KiB.
// Debian's SQLite would overwrite deleted output with zeros.
constexpr const char* settings = R"(
  PRAGMA journal_mode = WAL;
  PRAGMA synchronous = FULL;
  PRAGMA journal_size_limit = 8388608;
  PRAGMA cache_size = -512;
  PRAGMA secure_delete = OFF;
  PRAGMA foreign_keys = ON;
)";

}  // namespace

std::unique_ptr<Database> open_database(const std::string& path) {
  // SQLite would let everyone read a new file. It gives the log the mode of this one.
  const auto what = "cannot open the store " + quote(path);
  Fd(checked(::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600), what)).reset();

  auto database = std::make_unique<Database>(path);
  // Set before the first read, this spares the log a shared-memory file, and each commit its locking.
  database->run_script("PRAGMA locking_mode = EXCLUSIVE");
  const auto version = database->number<int>("PRAGMA user_version");
  if (version > format_version) {
    fail(Fault::failed, "the store {} has the format {}, and this program reads {}; use a newer Shoal",
         quote(path), version, format_version);
  }
  if (version < 0 || (version == 0 && database->number<int>("SELECT count(*) FROM sqlite_schema") != 0)) {
    database->throw_damaged("it has no format version");
  }
  database->run_script(settings);
  if (version == format_version) return database;
  database->transact([&] {
    for (const char* upgrade : std::span(upgrades).subspan(version)) database->run_script(upgrade);
    database->run_script(fmt::format("PRAGMA user_version = {}", format_version));
  });
  return database;
}

}  // namespace shoal::store
