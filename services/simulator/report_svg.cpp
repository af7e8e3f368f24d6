#include <pugixml.hpp>

#include <algorithm>
#include <array>
#include <sstream>

#include "base/text.hpp"
#include "base/units.hpp"
#include "simulator/report.hpp"

namespace shoal::simulator {
namespace {

// In pixels.
constexpr double plot_left = 60;
constexpr double plot_width = 720;
constexpr double legend_width = 240;
constexpr double panel_top = 36;
constexpr double panel_height = 180;
constexpr double panel_pitch = 250;

/// Okabe and Ito's, which colour-blind readers can tell apart, and then grey.
constexpr std::array colours{"#0072b2", "#e69f00", "#009e73", "#cc79a7",
                             "#56b4e9", "#d55e00", "#f0e442", "#999999"};

struct Band {
  std::string name;
  std::vector<const QueueReport*> queues;
};

/// The leaves, or the queues at the top if there are too many; and then the least busy of those as one.
std::vector<Band> choose_bands(const Report& report) {
  const auto leaves =
      std::ranges::count_if(report.queues, [](auto& queue) { return queue.leaf && queue.jobs > 0; });
  std::vector<Band> bands;
  for (const QueueReport& queue : report.queues) {
    const bool shown = leaves <= std::ssize(colours) ? queue.leaf : queue.depth == 0;
    if (shown && queue.jobs > 0) bands.push_back({queue.path, {&queue}});
  }
  if (bands.size() <= colours.size()) return bands;
  std::ranges::stable_sort(bands, std::greater{},
                           [](const Band& band) { return band.queues[0]->utilisation; });
  Band rest{fmt::format("{} others", bands.size() - colours.size() + 1)};
  for (; bands.size() >= colours.size(); bands.pop_back()) rest.queues.push_back(bands.back().queues[0]);
  bands.push_back(rest);
  return bands;
}

using Attributes = std::initializer_list<std::pair<const char*, std::string>>;

pugi::xml_node add_element(pugi::xml_node parent, const char* name, Attributes attributes) {
  pugi::xml_node element = parent.append_child(name);
  for (const auto& [key, value] : attributes) element.append_attribute(key) = value.c_str();
  return element;
}

std::string pixels(double value) { return fmt::format("{:.1f}", value); }

/// The library escapes the markup in users' text.
void add_label(pugi::xml_node parent, double x, double y, const char* anchor, std::string_view text) {
  add_element(parent, "text", {{"x", pixels(x)}, {"y", pixels(y)}, {"text-anchor", anchor}}).text() =
      printable(text).c_str();
}

void draw_bands(pugi::xml_node panel, const Report& report, std::size_t type,
                const std::vector<Band>& bands) {
  const auto x_of = [&](std::size_t step) {
    return plot_width *
           std::min(1.0, static_cast<double>(step) * to_seconds(report.step) / to_seconds(report.makespan));
  };
  std::vector<double> heights;
  for (std::size_t index = 0; index < bands.size(); ++index) {
    for (const QueueReport* queue : bands[index].queues) {
      const std::vector<double>& parts = queue->timeline[type];
      heights.resize(parts.size());
      for (std::size_t step = 0; step < parts.size(); ++step) heights[step] += parts[step] * panel_height;
    }
    std::string outline = fmt::format("M0 {}", panel_height);
    for (std::size_t step = 0; step < heights.size(); ++step) {
      outline += fmt::format("V{}H{}", pixels(panel_height - heights[step]), pixels(x_of(step + 1)));
    }
    outline += fmt::format("V{}Z", panel_height);
    // Each reaches down to the axis, behind the lower ones.
    panel.prepend_move(add_element(panel, "path", {{"d", outline}, {"fill", colours[index]}}));
  }
}

void draw_axes(pugi::xml_node panel, const Report& report, std::string_view title) {
  constexpr int divisions = 4;
  add_label(panel, 0, -12, "start", title);
  for (int mark = 0; mark <= divisions; ++mark) {
    const double x = plot_width * mark / divisions;
    const double y = panel_height * (divisions - mark) / divisions;
    add_element(panel, "path",
                {{"d", fmt::format("M0 {}h{}M{} {}v5", y, plot_width, x, panel_height)},
                 {"stroke", "#000"},
                 {"stroke-opacity", "0.25"}});
    add_label(panel, -8, y + 4, "end", fmt::format("{}%", 100 * mark / divisions));
    add_label(panel, x, panel_height + 20, "middle",
              mark == 0 ? "0" : format_duration(report.makespan / divisions * mark));
  }
}

void draw_legend(pugi::xml_node image, const std::vector<Band>& bands) {
  constexpr double x = plot_left + plot_width + 24;
  for (std::size_t index = 0; index < bands.size(); ++index) {
    const double y = panel_top + 22 * static_cast<double>(bands.size() - 1 - index);
    add_element(
        image, "rect",
        {{"x", pixels(x)}, {"y", pixels(y)}, {"width", "14"}, {"height", "14"}, {"fill", colours[index]}});
    add_label(image, x + 20, y + 12, "start", bands[index].name);
  }
}

}  // namespace

std::string report_svg(const Report& report) {
  const double height = panel_pitch * static_cast<double>(std::max<std::size_t>(report.types.size(), 1));
  pugi::xml_document document;
  const pugi::xml_node image =
      add_element(document, "svg",
                  {{"xmlns", "http://www.w3.org/2000/svg"},
                   {"viewBox", fmt::format("0 0 {} {}", plot_left + plot_width + legend_width, height)},
                   {"font-family", "sans-serif"},
                   {"font-size", "13"}});
  add_element(image, "rect", {{"width", "100%"}, {"height", "100%"}, {"fill", "#fff"}});

  const std::vector<Band> bands = choose_bands(report);
  for (std::size_t type = 0; type < report.types.size(); ++type) {
    const double top = panel_top + panel_pitch * static_cast<double>(type);
    const auto panel =
        add_element(image, "g", {{"transform", fmt::format("translate({} {})", plot_left, top)}});
    draw_bands(panel, report, type, bands);
    draw_axes(
        panel, report,
        fmt::format("{} in use, {:.0f}% on average", report.types[type], 100 * report.utilisation[type]));
  }
  draw_legend(image, bands);

  std::ostringstream text;
  document.save(text, " ");
  return std::move(text).str();
}

}  // namespace shoal::simulator
