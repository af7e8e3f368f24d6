#pragma once

#include <termios.h>

#include <string_view>

#include "base/system.hpp"

namespace shoal::cli {

/// The whole of standard output's terminal, which is given back as it was: at the end, and during Ctrl-Z.
class Screen {
 public:
  /// Make it before any thread starts, since it takes over signals.
  Screen();
  ~Screen() { leave(); }
  Screen(const Screen&) = delete;
  Screen& operator=(const Screen&) = delete;

  /// Replaces the picture with as much of the lines as fits.
  static void show(std::string_view lines);

  /// Returns true when it is time to show again: `news` is readable, or the size may have changed. Returns
  /// false when the user leaves, by `q` or a signal.
  bool await_change(int news);

 private:
  void enter();
  void leave();
  bool take_keys();

  Fd stop_signals_;
  Fd screen_signals_;
  /// Negative if the terminal cannot be read.
  int keys_;
  termios modes_before_{};
};

}  // namespace shoal::cli
