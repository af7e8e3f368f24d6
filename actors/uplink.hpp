#pragma once

#include <deque>

#include "actors/link.hpp"

namespace shoal::actors {

/// A worker's link to its scheduler. It keeps reports until they are stored, and logs until they can be sent.
class Uplink {
 public:
  [[nodiscard]] const LinkPtr& link() const { return link_; }
  [[nodiscard]] bool welcomed() const { return welcomed_; }

  /// The reports that are not yet stored.
  [[nodiscard]] const std::deque<Frame>& reports() const { return reports_; }
  /// `hello` carries them all.
  void open(LinkPtr link, const Frame& hello);
  /// Unless `adopted`, the scheduler wants nothing from before.
  void on_welcome(bool adopted);
  void on_stored(std::size_t reports);
  void close();

  void report(const Frame& frame);
  /// Returns false if too much is waiting, so that it was dropped.
  bool log(const Frame& frame);
  /// A log that is never dropped.
  void notice(const Frame& frame);

 private:
  LinkPtr link_;
  bool welcomed_ = false;
  std::deque<Frame> reports_;
  std::size_t reports_in_hello_ = 0;
  std::vector<Frame> logs_;
  std::size_t log_bytes_ = 0;
};

}  // namespace shoal::actors
