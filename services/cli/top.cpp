#include <sys/eventfd.h>
#include <unistd.h>

#include <limits>
#include <mutex>
#include <thread>

#include "base/error.hpp"
#include "base/units.hpp"
#include "cli/client.hpp"
#include "cli/commands.hpp"
#include "cli/json.hpp"
#include "cli/overview.hpp"
#include "cli/print.hpp"
#include "cli/screen.hpp"
#include "cli/terminal.hpp"

namespace shoal::cli {
namespace {

constexpr std::uint32_t jobs_in_snapshot = 1000;

std::uint32_t screen_rows() { return terminal_size(STDOUT_FILENO).rows; }

/// The newest overview. It is fetched by a thread of its own, so that keys work while the scheduler is
/// silent.
class Watch {
 public:
  explicit Watch(AccessOption access)
      : access_(std::move(access)), client_(std::in_place, access_), overview_(*client_, screen_rows()) {}

  /// Readable when `text` has changed.
  [[nodiscard]] int news() const { return news_.get(); }

  std::string text() {
    eventfd_t count = 0;
    ::eventfd_read(news(), &count);
    const std::scoped_lock lock(mutex_);
    if (problem_.empty()) return overview_.text(screen_rows());
    const auto warning = fmt::format("out of date, trying again: {}", on_one_line(problem_));
    return paint(warning, Colour::red, STDOUT_FILENO) + '\n' + overview_.text(screen_rows() - 1);
  }

  void refresh() {
    try {
      if (!client_) client_.emplace(access_);
      Overview fresh(*client_, screen_rows());
      const std::scoped_lock lock(mutex_);
      overview_ = std::move(fresh);
      problem_.clear();
    } catch (const std::exception& error) {
      client_.reset();
      const std::scoped_lock lock(mutex_);
      problem_ = error.what();
    }
    ::eventfd_write(news(), 1);
  }

 private:
  AccessOption access_;
  std::optional<Client> client_;
  Fd news_{checked(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "cannot wait")};
  std::mutex mutex_;  ///< For the next two.
  Overview overview_;
  std::string problem_;
};

void show_live(const AccessOption& access, Duration interval) {
  const auto watch = std::make_shared<Watch>(access);
  Screen screen;
  // It may be waiting for the scheduler at the end, so it is never joined.
  std::thread([watch, interval] {
    for (;;) {
      std::this_thread::sleep_for(interval);
      watch->refresh();
    }
  }).detach();
  do Screen::show(watch->text());
  while (screen.await_change(watch->news()));
}

}  // namespace

void top_command(Arguments& arguments) {
  AccessOption access(arguments);
  std::optional<std::string> stated_interval;
  bool once = false;
  bool json = false;
  arguments.option("--interval", "TIME", stated_interval, "Between two looks at the cluster; by default, 1s");
  arguments.flag("--once", once, "Print one snapshot, as when the output is piped");
  arguments.flag("--json", json, "Print one snapshot as JSON");
  arguments.parse();

  const Duration interval = parse_duration(stated_interval.value_or("1s"));
  if (interval < std::chrono::milliseconds(100)) fail(Fault::invalid, "--interval must be at least 100ms");
  if (!once && !json && can_move_cursor(STDOUT_FILENO)) return show_live(access, interval);
  Client client(access);
  const Overview overview(client, jobs_in_snapshot);
  print(json ? overview_json(overview) : overview.text(std::numeric_limits<std::size_t>::max()));
}

}  // namespace shoal::cli
