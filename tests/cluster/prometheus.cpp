#include "cluster/prometheus.hpp"

#include <nlohmann/json.hpp>

#include <cmath>
#include <ctime>

#include "base/error.hpp"
#include "cluster/metrics.hpp"
#include "cluster/text.hpp"
#include "support/errors.hpp"
#include "support/scratch.hpp"

namespace shoal::test {
namespace {

/// The one that scripts/unpack-prometheus has put there, or else one on the PATH.
Words prometheus_program(const std::string& name) {
  const auto unpacked = SHOAL_SOURCE_DIR "/build/prometheus/" + name;
  return {std::filesystem::exists(unpacked) ? unpacked : name};
}

std::string write_scrape_config(const std::string& folder, const std::map<std::string, Words>& jobs) {
  nlohmann::json config{{"global", {{"scrape_interval", "250ms"}}}};
  for (const auto& [name, targets] : jobs) {
    const nlohmann::json group{{"targets", targets}};
    config["scrape_configs"].push_back(
        {{"job_name", name}, {"static_configs", nlohmann::json::array({group})}});
  }
  auto path = folder + "/prometheus.yml";
  write_text(path, config.dump());
  return path;
}

std::string percent_encoded(std::string_view text) {
  std::string encoded;
  for (const unsigned char byte : text) encoded += fmt::format("%{:02X}", byte);
  return encoded;
}

}  // namespace

Outcome promtool(const Words& arguments, std::string input) {
  return Process(arguments, {.input = std::move(input), .program = prometheus_program("promtool")}).wait();
}

Prometheus::Prometheus(const std::string& folder, const std::map<std::string, Words>& jobs)
    : process_({"--config.file", write_scrape_config(folder, jobs), "--storage.tsdb.path", folder + "/data",
                "--web.listen-address", port_.address()},
               {.program = prometheus_program("prometheus")}) {
  until("Prometheus is ready", [&] {
    if (process_.has_exited()) fail(Fault::failed, "Prometheus has exited: {}", process_.err());
    return contains(process_.err(), "Server is ready");
  });
  std::size_t targets = 0;
  for (const auto& [name, addresses] : jobs) targets += addresses.size();
  until("Prometheus has scraped every target",
        [&] { return has_been_positive(fmt::format("sum(up) == {}", targets)); });
}

bool Prometheus::has_been_positive(std::string_view expression) const {
  const auto end = std::time(nullptr) + 1;
  const auto answer = nlohmann::json::parse(
      http_get(port_, fmt::format("/api/v1/query_range?start={}&end={}&step=0.25&query={}", end - 60, end,
                                  percent_encoded(expression))));
  for (const auto& series : answer.at("data").at("result")) {
    for (const auto& sample : series.at("values")) {
      const double value = std::stod(sample.at(1).get<std::string>());
      if (std::isfinite(value) && value > 0) return true;
    }
  }
  return false;
}

}  // namespace shoal::test
