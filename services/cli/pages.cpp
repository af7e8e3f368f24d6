#include "cli/pages.hpp"

#include <re2/re2.h>
#include <unistd.h>

#include <thread>

#include "base/text.hpp"
#include "cli/print.hpp"

namespace shoal::cli {

void read_pages(Client& client, std::uint64_t job, bool follow,
                kj::FunctionParam<void(msg::ReadPage::Builder)> choose,
                kj::FunctionParam<void(msg::Page::Reader)> take) {
  constexpr auto polling_period = std::chrono::milliseconds(100);
  for (std::uint64_t cursor = 0;;) {
    auto next_page = [&](msg::Message::Builder out) {
      auto request = out.initReadPage();
      request.setJob(job);
      request.setCursor(cursor);
      choose(request);
    };
    const auto answer = follow ? client.ask_through_restarts(msg::Message::PAGE, next_page)
                               : client.ask(msg::Message::PAGE, next_page);
    const auto page = answer->getPage();
    if (page.getChunks().size() > 0) {
      take(page);
      cursor = page.getCursor();
    } else if (follow && !page.getJobEnded()) {
      std::this_thread::sleep_for(polling_period);
    } else {
      return;
    }
  }
}

std::vector<std::string_view> chunks_of(msg::Page::Reader page) {
  std::vector<std::string_view> chunks;
  for (const auto chunk : page.getChunks()) chunks.push_back(view(chunk));
  return chunks;
}

void print_stored(std::span<const std::string_view> pieces) {
  if (::isatty(STDOUT_FILENO) != 1) return print(pieces);
  std::string text;
  for (const auto piece : pieces) text += piece;
  // Compilers and progress bars write these, which would be clutter as question marks.
  static const RE2 colour_or_erasure(R"(\x1b\[[0-9;]*[mK])");
  static const RE2 carriage_return(R"(\r\n?)");
  RE2::GlobalReplace(&text, colour_or_erasure, "");
  RE2::GlobalReplace(&text, carriage_return, "\n");
  print(printable(text));
}

}  // namespace shoal::cli
