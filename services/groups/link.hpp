#pragma once

#include <optional>
#include <span>
#include <string>

#include "groups/list.hpp"
#include "groups/message.hpp"

namespace shoal::groups {

/// Carries headers and their payloads to one rank and from it, in order. No call blocks or allocates.
class Link {
 public:
  class Listener {
   public:
    /// Returns where the payload goes, if the header has one.
    virtual std::optional<Region> on_header(const Header& header) = 0;
    virtual void on_payload() = 0;

   protected:
    ~Listener() = default;
  };

  Link() = default;
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;
  virtual ~Link() = default;

  void send(Outgoing& frame) {
    const bool first = queue_.empty();
    frame.queued = true;
    queue_.push(frame);
    if (first) flush();
  }
  [[nodiscard]] bool sending() const { return !queue_.empty(); }
  [[nodiscard]] bool in_transit() const { return sending() || incoming_.has_value(); }

  // Both return whether anything moved.
  virtual bool flush() = 0;
  virtual bool receive(Listener& listener) = 0;

  /// Whether the other end shares this one's memory, but none of its caches.
  [[nodiscard]] virtual bool on_other_die() const { return false; }

  /// Whether it would send this payload from where it lies, if its frame's source is `pages`.
  [[nodiscard]] virtual bool would_lend_pages(const Region& /*payload*/) const { return false; }

  /// What to sleep on, or -1.
  [[nodiscard]] virtual int socket() const = 0;
  virtual void on_events() {}

  /// Why the other end is gone, once all that it sent has been received. Empty until then.
  [[nodiscard]] const std::string& end() const { return end_; }
  virtual void close() = 0;

 protected:
  void finish_sending() {
    auto& frame = *queue_.pop();
    frame.queued = false;
    frame.wake_call();
  }

  void take_header(Listener& listener, const Header& header) {
    incoming_ = listener.on_header(header);
    arrived_bytes_ = 0;
    if (incoming_) count_payload(listener, 0);
  }
  void take_payload(Listener& listener, std::span<const char> bytes) {
    incoming_->write(arrived_bytes_, bytes);
    count_payload(listener, bytes.size());
  }
  void count_payload(Listener& listener, std::uint64_t bytes) {
    arrived_bytes_ += bytes;
    if (arrived_bytes_ < incoming_->bytes) return;
    incoming_.reset();
    listener.on_payload();
  }

  List<Outgoing> queue_;
  /// Set while a payload arrives.
  std::optional<Region> incoming_;
  std::uint64_t arrived_bytes_ = 0;
  std::string end_;
};

}  // namespace shoal::groups
