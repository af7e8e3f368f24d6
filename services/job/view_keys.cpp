#include "job/view_keys.hpp"

#include "base/text.hpp"
#include "base/units.hpp"

namespace shoal::job {
namespace {

class ViewKeys {
 public:
  ViewKeys(const TomlValue& table, const Parameters& parameters) : table_(table), parameters_(parameters) {}

  [[nodiscard]] files::ViewSpec read() const {
    table_.allow_keys(
        {"displacement", "etype", "endian", "extent", "blocks", "tiles", "shape", "start", "count"});
    files::ViewSpec spec{.shape = sizes("shape"), .start = sizes("start"), .count = sizes("count")};
    if (const TomlValue* value = table_.find("displacement")) {
      spec.displacement = parameters_.parsed(*value, parse_size);
    }
    if (const TomlValue* etype = table_.find("etype"))
      spec.etype = parameters_.parsed(*etype, files::parse_etype);
    if (const TomlValue* endian = table_.find("endian")) {
      const std::string name = parameters_.expand(*endian);
      if (name != "big" && name != "little") endian->refuse_as_not(R"("big" or "little")");
      spec.big_endian = name == "big";
    }
    for (const char* key : {"extent", "blocks", "tiles"}) {
      if (const TomlValue* value = table_.find(key); value != nullptr && spec.is_array_block()) {
        value->where().refuse("a view is a tile or a block of an array, not both; remove {}", quote(key));
      }
    }
    read_tile(spec);
    return spec;
  }

 private:
  [[nodiscard]] std::uint64_t number(const TomlValue& value, std::int64_t least = 0) const {
    return parameters_.integer(value, least, Layout::max_bytes);
  }

  [[nodiscard]] files::ViewSpec::Sizes sizes(std::string_view key) const {
    const TomlValue* list = table_.find(key);
    if (list == nullptr) return {};
    files::ViewSpec::Sizes numbers;
    for (const TomlValue& value : list->list()) numbers.push_back(number(value));
    if (numbers.empty()) list->refuse_as_not("a number for each dimension");
    return numbers;
  }

  void read_tile(files::ViewSpec& spec) const {
    if (const TomlValue* tiles = table_.find("tiles")) spec.tiles = number(*tiles);
    if (table_.find("extent") == nullptr && table_.find("blocks") == nullptr) return;
    spec.extent = number(table_.at("extent"), 1);
    constexpr std::string_view wanted = "one or more pairs, as in [[offset, length]]";
    const TomlValue& blocks = table_.at("blocks");
    for (const TomlValue& block : blocks.list()) {
      if (block.kind() != TomlValue::Kind::list || block.list().size() != 2) block.refuse_as_not(wanted);
      spec.blocks.push_back({number(block.list()[0]), number(block.list()[1])});
    }
    if (spec.blocks.empty()) blocks.refuse_as_not(wanted);
  }

  const TomlValue& table_;
  const Parameters& parameters_;
};

/// `files_have_shapes` lets an array block leave its shape to the file.
files::Views read_views(const TomlValue& table, const Parameters& parameters, bool files_have_shapes) {
  const TomlValue* one = table.find("view");
  const TomlValue* several = table.find("views");
  if (one == nullptr && several == nullptr) return {};
  if (one != nullptr && several != nullptr) several->where().refuse(R"(state "view" or "views", not both)");
  const auto values = one != nullptr ? std::span(one, 1) : several->list();
  if (several != nullptr && (values.empty() || values.size() > files::max_views)) {
    several->where().refuse(R"("views" must list 1 to {} views, not {})", files::max_views, values.size());
  }
  files::Views views{.one_a_task = several != nullptr};
  for (const TomlValue& value : values) {
    const auto& spec = views.specs.emplace_back(ViewKeys(value, parameters).read());
    if (files_have_shapes && spec.is_array_block() && spec.shape.empty()) continue;
    try {
      files::resolve(spec);
    } catch (const Error& error) {
      value.where().refuse("the view is impossible: {}", error.what());
    }
  }
  return views;
}

}  // namespace

files::Views read_input_views(const TomlValue& table, const Parameters& parameters) {
  return read_views(table, parameters, /*files_have_shapes=*/true);
}

files::Views read_output_views(const TomlValue& table, const Parameters& parameters) {
  files::Views views = read_views(table, parameters, /*files_have_shapes=*/false);
  table.where().blame([&] { files::require_disjoint(views.specs); });
  return views;
}

}  // namespace shoal::job
