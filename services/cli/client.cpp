#include "cli/client.hpp"

#include <poll.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <thread>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/interrupts.hpp"
#include "cli/print.hpp"

namespace shoal::cli {
namespace {

constexpr auto dial_timeout = std::chrono::seconds(10);
constexpr auto answer_timeout = std::chrono::seconds(30);
constexpr auto restart_patience = std::chrono::minutes(5);
constexpr auto redial_period = std::chrono::milliseconds(250);

int poll_timeout_ms(std::optional<Time> deadline) {
  if (!deadline) return -1;
  const auto left =
      std::chrono::ceil<std::chrono::milliseconds>(*deadline - std::chrono::steady_clock::now());
  return std::max(0, static_cast<int>(left.count()));
}

template <class Action>
auto blaming_the_link(Action action) {
  try {
    return action();
  } catch (const Error& error) {
    throw LinkBroken(Fault::unreachable, fmt::format("the link to the scheduler broke: {}", error.what()));
  }
}

}  // namespace

Client::Client(wire::SchedulerDialer dialer)
    : dialer_(std::move(dialer)), channel_(std::in_place, dialer_->dial(dial_timeout), arenas_) {}

Client::Client(Fd socket)
    : channel_(std::in_place, std::make_unique<wire::PlainStream>(std::move(socket)), arenas_) {}

void Client::reconnect(const LinkBroken& broken) {
  if (!dialer_) throw broken;
  print_message(fmt::format("{}; waiting up to {} minutes for it\n", printable(broken.what()),
                            restart_patience.count()));
  const auto deadline = std::chrono::steady_clock::now() + restart_patience;
  while (!interrupted() && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(redial_period);
    try {
      channel_.emplace(dialer_->dial(dial_timeout), arenas_);
      return;
    } catch (const Error& error) {
      if (error.fault() != Fault::unreachable) throw;
    }
  }
  throw broken;
}

void Client::send(Fill request, std::size_t extra_bytes) {
  const auto frame = blocks::Frame::encode(arenas_, extra_bytes, request);
  if (frame.bytes().size() > wire::max_frame_bytes) {
    fail(Fault::invalid, "the request takes {}, which is over the limit of {}; divide the job",
         format_size(frame.bytes().size()), format_size(wire::max_frame_bytes));
  }
  blaming_the_link([&] { channel_->send(frame); });
}

blocks::Frame Client::receive() {
  auto frame = blaming_the_link([&] { return channel_->receive(); });
  if (frame->isFailure()) throw blocks::decode_failure(frame->getFailure());
  return frame;
}

bool Client::await_frame(std::optional<Time> deadline, int other_fd) const {
  if (channel_->stream().has_pending_input()) return true;
  std::array<pollfd, 2> watched{{{channel_->stream().fd(), POLLIN}, {other_fd, POLLIN}}};
  checked(TEMP_FAILURE_RETRY(::poll(watched.data(), watched.size(), poll_timeout_ms(deadline))),
          "cannot wait");
  return watched[0].revents != 0;
}

blocks::Frame Client::ask(msg::Message::Which answer, Fill request) {
  send(request);
  if (!await_frame(std::chrono::steady_clock::now() + answer_timeout)) {
    fail(Fault::unreachable, "the scheduler did not answer within {}", format_duration(answer_timeout));
  }
  return receive_answer(answer);
}

blocks::Frame Client::ask_and_wait(msg::Message::Which answer, Fill request, std::size_t extra_bytes) {
  send(request, extra_bytes);
  return receive_answer(answer);
}

blocks::Frame Client::ask_through_restarts(msg::Message::Which answer, Fill request) {
  for (;;) {
    try {
      return ask_and_wait(answer, request);
    } catch (const LinkBroken& broken) {
      reconnect(broken);
    }
  }
}

blocks::Frame Client::receive_answer(msg::Message::Which answer) {
  auto frame = receive();
  if (frame->which() != answer) {
    fail(Fault::unreachable, "the scheduler's answer makes no sense; it may run another version of Shoal");
  }
  return frame;
}

}  // namespace shoal::cli
