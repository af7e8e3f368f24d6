#pragma once

#include <string>

#include "cluster/process.hpp"

namespace shoal::test {

/// A pseudo-terminal, and what a screen would show of the text written to it.
class Terminal {
 public:
  Terminal();

  /// For a process that writes here.
  [[nodiscard]] Setup setup(const std::string& kind = "xterm") const;

  /// It sends no signal, since it is no process's controlling terminal.
  void resize(unsigned short rows, unsigned short columns);
  void type(std::string_view keys);
  /// Whether it echoes, and gathers lines, as it does at first.
  [[nodiscard]] bool has_usual_modes() const;

  const std::string& received();
  /// Without colours, and without the empty rows at its foot.
  std::string screen();
  void await(const std::string& text);

 private:
  Fd master_;
  Fd slave_;
  std::string received_;
};

}  // namespace shoal::test
