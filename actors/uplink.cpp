#include "actors/uplink.hpp"

namespace shoal::actors {
namespace {

constexpr std::size_t max_waiting_log_bytes = 32 * mib;

}  // namespace

void Uplink::open(LinkPtr link, const Frame& hello) {
  link_ = std::move(link);
  link_->send(hello);
  reports_in_hello_ = reports_.size();
}

void Uplink::on_welcome(bool adopted) {
  welcomed_ = true;
  if (!adopted) reports_.clear();
  for (const auto& frame : std::exchange(logs_, {})) link_->send(frame);
  log_bytes_ = 0;
  for (auto i = reports_in_hello_; i < reports_.size(); ++i) link_->send(reports_[i]);
}

void Uplink::on_stored(std::size_t reports) {
  for (; reports > 0 && !reports_.empty(); --reports) reports_.pop_front();
}

void Uplink::close() {
  if (link_) std::exchange(link_, nullptr)->close();
  welcomed_ = false;
}

void Uplink::report(const Frame& frame) {
  reports_.push_back(frame);
  if (welcomed_) link_->send(frame);
}

bool Uplink::log(const Frame& frame) {
  if ((welcomed_ ? link_->backlog_bytes() : log_bytes_) > max_waiting_log_bytes) return false;
  notice(frame);
  return true;
}

void Uplink::notice(const Frame& frame) {
  if (welcomed_) {
    link_->send(frame);
  } else {
    logs_.push_back(frame);
    log_bytes_ += frame.bytes().size();
  }
}

}  // namespace shoal::actors
