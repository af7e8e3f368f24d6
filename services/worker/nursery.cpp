#include "worker/nursery.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <fstream>
#include <iterator>
#include <set>

#include "base/descriptor_passing.hpp"
#include "base/error.hpp"
#include "base/processes.hpp"
#include "executor/executor.hpp"

namespace shoal::worker {
namespace {

using executor::inherited_fds;
/// Above those, which the nursery keeps taken so that no descriptor arrives under one of their numbers.
constexpr int worker_fd = inherited_fds.back() + 1;

/// A request. The answer is one `int`.
struct Order {
  pid_t reap = 0;  ///< Or else spawn, with the descriptors that come along.
  std::array<char, 256> account{};
};

/// Returns the process's id, or the negated `errno`.
int fork_executor(const Order& order, std::vector<Fd> received, const Nursery::Main& main) {
  if (received.size() != inherited_fds.size()) return -EMFILE;
  const pid_t pid = ::fork();
  if (pid == 0) {
    ::setsid();
    ::prctl(PR_SET_NAME, "shoal-executor");
    for (std::size_t i = 0; i < received.size(); ++i) ::dup2(received[i].get(), inherited_fds.at(i));
    ::closefrom(worker_fd);
    main(order.account.data());
  }
  return pid < 0 ? -errno : pid;
}

/// An executor adopts the orphans of its tasks. When it dies itself, they come to this process.
void end_strays(const std::set<pid_t>& executors) {
  std::ifstream children("/proc/thread-self/children");
  for (const pid_t child : std::vector<pid_t>(std::istream_iterator<pid_t>(children), {})) {
    if (executors.contains(child)) continue;
    kill_tree(child);
    ::waitpid(child, nullptr, WNOHANG);
  }
}

void outlive_all(std::set<pid_t> executors) {
  for (pid_t exited = 0; (exited = ::wait(nullptr)) > 0;) {
    executors.erase(exited);
    end_strays(executors);
  }
}

// An exception must not unwind into the worker's code, of which this process has a copy.
// NOLINTNEXTLINE(bugprone-exception-escape)
[[noreturn]] void serve(int socket, const Nursery::Main& main,
                        const std::function<void()>& clean_up) noexcept {
  ::setsid();
  ::prctl(PR_SET_NAME, "shoal-nursery");
  ::dup2(socket, worker_fd);
  ::closefrom(worker_fd + 1);
  const int nothing = ::open("/dev/null", O_RDWR);
  for (int fd = 0; fd < worker_fd; ++fd) {
    if (fd != STDERR_FILENO) ::dup2(nothing, fd);
  }
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  std::set<pid_t> executors;
  for (;;) {
    Order order;
    auto received = receive_with_descriptors(worker_fd, std::as_writable_bytes(std::span(&order, 1)),
                                             inherited_fds.size());
    if (!received.has_message) break;
    int answer = 0;
    if (order.reap == 0) {
      answer = fork_executor(order, std::move(received.descriptors), main);
      if (answer > 0) executors.insert(answer);
    } else {
      ::waitpid(order.reap, &answer, 0);
      executors.erase(order.reap);
      end_strays(executors);
    }
    ::send(worker_fd, &answer, sizeof answer, MSG_NOSIGNAL);
  }
  outlive_all(std::move(executors));
  clean_up();
  ::_exit(0);
}

}  // namespace

Nursery::Nursery(const Main& main, const std::function<void()>& clean_up) {
  auto [ours, theirs] = make_socket_pair();
  pid_ = checked(::fork(), "cannot start executors");
  if (pid_ == 0) {
    ours.reset();
    serve(theirs.get(), main, clean_up);
  }
  socket_ = std::move(ours);
}

Nursery::~Nursery() {
  socket_.reset();
  ::waitpid(pid_, nullptr, 0);
}

pid_t Nursery::spawn(const std::string& account, std::span<const int> descriptors) {
  constexpr std::string_view what = "cannot start an executor";
  Order order;
  if (account.size() >= order.account.size()) fail(Fault::failed, "{}: its account's name is too long", what);
  account.copy(order.account.data(), account.size());
  if (!send_with_descriptors(socket_.get(), std::as_bytes(std::span(&order, 1)), descriptors) &&
      errno != EPIPE)
    throw_system_error(what);
  const int answer = await_answer();
  errno = -answer;
  return checked(answer, what);
}

int Nursery::reap(pid_t executor) {
  const Order order{executor};
  ::send(socket_.get(), &order, sizeof order, MSG_NOSIGNAL);
  return await_answer();
}

int Nursery::await_answer() {
  int answer = 0;
  if (TEMP_FAILURE_RETRY(::recv(socket_.get(), &answer, sizeof answer, MSG_WAITALL)) == sizeof answer)
    return answer;
  // Not an `Error`, since the worker cannot go on.
  throw std::runtime_error("the process that starts executors was killed");
}

}  // namespace shoal::worker
