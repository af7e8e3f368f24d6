#include "store/store.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <cerrno>
#include <filesystem>

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/layout.hpp"

namespace shoal::store {
namespace {

std::string database_path(const std::string& folder) { return folder + "/state.sqlite"; }

Fd lock_folder(const std::string& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) fail(Fault::invalid, "cannot make the folder {}: {}", quote(folder), error.message());

  const auto what = "cannot lock the folder " + quote(folder);
  const auto path = folder + "/scheduler.lock";
  Fd lock(checked(::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600), what, Fault::invalid));
  if (::flock(lock.get(), LOCK_EX | LOCK_NB) == 0) return lock;
  if (errno != EWOULDBLOCK) throw_system_error(what);
  fail(Fault::invalid, "another scheduler is using the folder {}; stop it, or choose another folder",
       quote(folder));
}

std::int64_t to_milliseconds(WallTime time) {
  return std::chrono::floor<std::chrono::milliseconds>(time.time_since_epoch()).count();
}

void write(Database& database, const AddJob& change) {
  database.run("INSERT INTO jobs (id, user) VALUES (?, ?)", change.job, change.user);
  database.run("INSERT INTO submissions VALUES (?, ?)", change.job, change.submission);
  database.run("UPDATE counters SET highest_job = max(highest_job, ?)", change.job);
}

void write(Database& database, const AppendJournal& change) {
  database.run("INSERT INTO journal (job, bytes) SELECT job, ? FROM submissions WHERE job = ?", change.entry,
               change.job);
}

void write(Database& database, const AppendLog& change) {
  const auto& chunk = change.chunk;
  database.run(
      "INSERT INTO logs (job, stage, task, attempt, bytes) SELECT id, ?, ?, ?, ? FROM jobs WHERE id = ?",
      chunk.stage, chunk.task, chunk.attempt, chunk.bytes, change.job);
}

void write(Database& database, const AppendOutput& change) {
  database.run("INSERT INTO output (job, bytes) SELECT id, ? FROM jobs WHERE id = ?", change.bytes,
               change.job);
}

void write(Database& database, const FinishJob& change) {
  database.run("UPDATE jobs SET finished_ms = ?, status = ? WHERE id = ?", to_milliseconds(change.time),
               change.status, change.job);
  if (change.keep_submission)
    database.run("INSERT INTO kept_submissions SELECT * FROM submissions WHERE job = ?", change.job);
  database.run("DELETE FROM submissions WHERE job = ?", change.job);
}

void write(Database& database, const AddWorker& change) {
  database.run("REPLACE INTO workers VALUES (?, ?)", change.worker, change.name);
}

void write(Database& database, const RemoveWorker& change) {
  database.run("REPLACE INTO former_workers SELECT id, name, highest_job FROM workers, counters WHERE id = ?",
               change.worker);
  database.run(
      "DELETE FROM former_workers WHERE NOT EXISTS (SELECT * FROM submissions WHERE job <= last_job)");
  database.run("DELETE FROM workers WHERE id = ?", change.worker);
}

void write(Database& database, const User& change) {
  database.run("REPLACE INTO users VALUES (?, ?, ?)", change.name, change.account, change.serial);
}

void write(Database& database, const RemoveUser& change) {
  database.run("DELETE FROM users WHERE name = ?", change.name);
}

void write(Database& database, const SpareWorkers& change) {
  database.run("DELETE FROM spared_workers");
  for (const auto serial : change.serials) database.run("REPLACE INTO spared_workers VALUES (?)", serial);
}

void write(Database& database, const SetDrained& change) {
  database.run("DELETE FROM drained_workers WHERE name = ?", change.name);
  if (change.drained) database.run("INSERT INTO drained_workers VALUES (?)", change.name);
}

void write(Database& database, const Prune& change) {
  database.run("DELETE FROM jobs WHERE finished_ms < ?", to_milliseconds(change.before));
  database.run(R"(DELETE FROM jobs WHERE id IN (
                    SELECT id FROM jobs WHERE finished_ms NOTNULL
                    ORDER BY finished_ms DESC, id DESC LIMIT -1 OFFSET ?))",
               change.keep);
}

FinishedJob read_finished_job(const Rows& row) { return {row.number<JobId>(0), row.bytes(1), row.bytes(2)}; }

std::optional<Bytes> first_bytes(Rows rows) {
  if (!rows.next()) return {};
  return rows.bytes(0);
}

/// Each row starts with a chunk's id and length.
template <class Read>
auto read_page(Rows rows, Cursor from, std::size_t limit_bytes, Read read) {
  Page<std::invoke_result_t<Read, Rows&>> page{.next = from};
  for (std::size_t total = 0; rows.next();) {
    total += rows.number<std::size_t>(1);
    if (total > limit_bytes && !page.chunks.empty()) break;
    page.next = rows.number<Cursor>(0);
    page.chunks.push_back(read(rows));
  }
  return page;
}

}  // namespace

std::uint64_t size_bytes(const std::string& folder) {
  std::uint64_t total = 0;
  for (const char* suffix : {"", "-wal"}) {
    std::error_code absent;
    if (const auto bytes = std::filesystem::file_size(database_path(folder) + suffix, absent); !absent)
      total += bytes;
  }
  return total;
}

Store::Store(const std::string& folder)
    : lock_(lock_folder(folder)),
      mark_(database_path(folder)),
      database_(open_database(database_path(folder))) {
  mark_.require_reached(database_->number<std::uint64_t>("SELECT commits FROM counters"));
}

Store::~Store() = default;

Epoch Store::next_epoch() {
  database_->run("UPDATE counters SET epoch = epoch + 1");
  return database_->number<Epoch>("SELECT epoch FROM counters");
}

void Store::apply(const Batch& batch, const std::function<Bytes(JobId)>& timeline_of) {
  database_->transact([&] {
    for (const auto& change : batch) {
      if (const auto* finish = std::get_if<FinishJob>(&change); finish != nullptr && timeline_of) {
        database_->run("INSERT INTO timelines SELECT job, ? FROM submissions WHERE job = ?",
                       timeline_of(finish->job), finish->job);
      }
      std::visit([&](const auto& one) { write(*database_, one); }, change);
    }
    database_->run("UPDATE counters SET commits = commits + 1");
  });
  mark_.advance();
}

JobId Store::highest_job_id() { return database_->number<JobId>("SELECT highest_job FROM counters"); }

std::vector<UnfinishedJob> Store::unfinished_jobs() {
  std::vector<UnfinishedJob> jobs;
  auto rows = database_->query("SELECT job, user, bytes FROM submissions JOIN jobs ON id = job ORDER BY job");
  while (rows.next()) {
    auto& job = jobs.emplace_back(UnfinishedJob{rows.number<JobId>(0), rows.bytes(1), rows.bytes(2)});
    read_journal(job.job, [&](Bytes entry) { job.journal.push_back(std::move(entry)); });
  }
  return jobs;
}

void Store::read_journal(JobId job, const std::function<void(Bytes)>& take) {
  auto entries = database_->query("SELECT bytes FROM journal WHERE job = ? ORDER BY id", job);
  while (entries.next()) take(entries.bytes(0));
}

std::vector<FinishedJob> Store::finished_jobs() {
  std::vector<FinishedJob> jobs;
  auto rows = database_->query("SELECT id, user, status FROM jobs WHERE status NOTNULL ORDER BY id");
  while (rows.next()) jobs.push_back(read_finished_job(rows));
  return jobs;
}

std::vector<KnownWorker> Store::workers() {
  std::vector<KnownWorker> workers;
  // Ids of 2^63 and above are stored as negative numbers.
  auto rows = database_->query("SELECT id, name FROM workers ORDER BY id < 0, id");
  while (rows.next()) workers.push_back({rows.number<WorkerId>(0), rows.bytes(1)});
  return workers;
}

std::vector<User> Store::users() {
  std::vector<User> users;
  auto rows = database_->query("SELECT name, account, serial FROM users ORDER BY name");
  while (rows.next()) users.push_back({rows.bytes(0), rows.bytes(1), rows.number<std::uint64_t>(2)});
  return users;
}

std::vector<std::uint64_t> Store::spared_workers() {
  std::vector<std::uint64_t> serials;
  auto rows = database_->query("SELECT serial FROM spared_workers");
  while (rows.next()) serials.push_back(rows.number<std::uint64_t>(0));
  return serials;
}

std::vector<std::string> Store::drained_workers() {
  std::vector<std::string> names;
  auto rows = database_->query("SELECT name FROM drained_workers");
  while (rows.next()) names.push_back(rows.bytes(0));
  return names;
}

std::optional<Bytes> Store::kept_submission(JobId job) {
  return first_bytes(database_->query("SELECT bytes FROM kept_submissions WHERE job = ?", job));
}

std::optional<Bytes> Store::timeline(JobId job) {
  return first_bytes(database_->query("SELECT bytes FROM timelines WHERE job = ?", job));
}

std::optional<std::string> Store::worker_name(WorkerId worker) {
  return first_bytes(database_->query(
      "SELECT name FROM workers WHERE id = ?1 UNION ALL SELECT name FROM former_workers WHERE id = ?1",
      worker));
}

std::optional<FinishedJob> Store::finished_job(JobId job) {
  auto rows = database_->query("SELECT id, user, status FROM jobs WHERE id = ? AND status NOTNULL", job);
  if (!rows.next()) return {};
  return read_finished_job(rows);
}

Page<LogChunk> Store::logs(JobId job, const LogFilter& filter, Cursor from, std::size_t limit_bytes) {
  auto rows = database_->query(R"(SELECT id, length(bytes), stage, task, attempt, bytes FROM logs
                                  WHERE job = ? AND id > ? AND stage = ifnull(?, stage) AND task = ifnull(?, task)
                                  ORDER BY id)",
                               job, from, filter.stage, filter.task);
  return read_page(std::move(rows), from, limit_bytes, [](const Rows& row) {
    return LogChunk{row.bytes(2), row.number<TaskIndex>(3), row.number<std::uint32_t>(4), row.bytes(5)};
  });
}

Page<Bytes> Store::output(JobId job, Cursor from, std::size_t limit_bytes) {
  auto rows = database_->query(
      "SELECT id, length(bytes), bytes FROM output WHERE job = ? AND id > ? ORDER BY id", job, from);
  return read_page(std::move(rows), from, limit_bytes, [](const Rows& row) { return row.bytes(2); });
}

}  // namespace shoal::store
