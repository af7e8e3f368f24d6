#include "base/log.hpp"

#include <nlohmann/json.hpp>
#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace shoal::log {
namespace {

std::unique_ptr<spdlog::logger> logger;
bool json = false;

}  // namespace

void enable(bool as_json) {
  json = as_json;
  logger = std::make_unique<spdlog::logger>("shoal", std::make_shared<spdlog::sinks::stderr_sink_mt>());
  logger->set_pattern(
      json ? R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l","message":%v})" : "%Y-%m-%dT%H:%M:%S.%eZ %l %v",
      spdlog::pattern_time_type::utc);
}

bool is_json() { return json; }

void write(Level level, std::string_view line) {
  static constexpr std::array levels{spdlog::level::info, spdlog::level::warn, spdlog::level::err};
  if (!logger) return;
  auto text = printable(line);
  std::ranges::replace(text, '\n', ' ');
  logger->log(
      levels.at(static_cast<std::size_t>(level)),
      json ? nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) : text);
}

}  // namespace shoal::log
