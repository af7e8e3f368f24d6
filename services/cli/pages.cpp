#include "cli/pages.hpp"

#include <thread>

namespace shoal::cli {

void read_pages(Client& client, std::uint64_t job, bool follow,
                kj::FunctionParam<void(msg::ReadPage::Builder)> choose,
                kj::FunctionParam<void(std::span<const std::string_view>)> take) {
  constexpr auto polling_period = std::chrono::milliseconds(100);
  for (std::uint64_t cursor = 0;;) {
    const auto answer = client.ask(msg::Message::PAGE, [&](msg::Message::Builder out) {
      auto request = out.initReadPage();
      request.setJob(job);
      request.setCursor(cursor);
      choose(request);
    });
    const auto page = answer->getPage();
    std::vector<std::string_view> chunks;
    for (const auto chunk : page.getChunks()) chunks.push_back(view(chunk));
    if (!chunks.empty()) {
      take(chunks);
      cursor = page.getCursor();
    } else if (follow && !page.getJobEnded()) {
      std::this_thread::sleep_for(polling_period);
    } else {
      return;
    }
  }
}

}  // namespace shoal::cli
