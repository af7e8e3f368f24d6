#include "sql/names.hpp"

#include <algorithm>
#include <numeric>

#include "base/error.hpp"
#include "base/text.hpp"

namespace shoal::sql {
namespace {

using tables::folded;

class Binder {
 public:
  /// From a name in the query to that of its relation.
  using Visible = std::map<std::string, std::string>;

  explicit Binder(Workbench& bench) : bench_(bench) {}

  void bind(Json& tree, const Visible& outer) {
    Visible visible = outer;
    for (Json& entry : std::exchange(tree["cte_map"]["map"], Json::array())) {
      Json& node = entry["value"]["query_node"];
      if (node["type"] == "RECURSIVE_CTE_NODE") throw Unprovable("it is recursive");
      bind(node, visible);
      const auto columns = columns_on_its_own(bench_, node);
      if (!columns) throw Unprovable("a common table expression refers to an outer query");
      const auto name = visible[folded(entry["key"].get<std::string>())] = bench_.declare(*columns).name();
      tables[name] = {renamed(names_of(*columns), entry["value"]["aliases"]), std::move(node)};
    }
    walk(tree, [&](Json& each) {
      if (&each != &tree && is_query_node(each)) return bind(each, visible), false;
      refuse_unprovable(each);
      if (is_base_table(each)) bind_table(each, visible);
      return true;
    });
  }

  NamedTables tables;

 private:
  void bind_table(Json& ref, const Visible& visible) {
    const std::string name = ref["table_name"];
    const auto found = visible.find(folded(name));
    if (found == visible.end() || ref["qualified_name"]["path"].size() != 1 || !ref["at_clause"].is_null())
      throw Unprovable(quote(name) + " is not plainly one of its inputs");
    NamedTable& table = tables.at(found->second);
    ++table.uses;
    const std::string alias = ref["alias"];
    ref = table_ref(found->second, alias.empty() ? name : alias,
                    renamed(table.columns, ref["column_name_alias"]));
  }

  void refuse_unprovable(const Json& each) const {
    const auto kind = class_of(each);
    if (kind == "COLLATE" || each.contains("collation"))
      throw Unprovable("it has a collation, which hashes ignore");
    if (!each.value("sample", Json()).is_null()) throw Unprovable("it takes a sample");
    const auto type = each.value("type", Json());
    if (type == "SHOW_REF" || type == "PIVOT") throw Unprovable("it describes or pivots a table");
    if (type == "TABLE_FUNCTION") {
      const auto name = function_name(each["function"]);
      if (name != "range" && name != "generate_series" && name != "unnest")
        throw Unprovable("it reads from " + quote(name));
    }
    if (kind == "FUNCTION" || kind == "WINDOW") {
      if (const std::string schema = each["schema"]; !schema.empty() && schema != "main")
        throw Unprovable("it calls a function with a dot before its name");
      refuse_function(function_name(each), false);
    } else if (kind == "COLUMN_REF" && each["column_names"].size() == 1) {
      const auto name = folded(each["column_names"][0].get<std::string>());
      if (name.starts_with("current_") || name.starts_with("localtime")) refuse_function(name, false);
    }
  }

  void refuse_function(const std::string& name, bool in_macro) const {
    const Functions& functions = bench_.setup.functions;
    if (functions.is_unstable(name)) throw Unprovable(quote(name) + " could give another value in each task");
    if (in_macro && functions.is_aggregate(name))
      throw Unprovable("it calls a macro that hides " + quote(name));
    for (const auto& macro : functions.definitions_of(name)) {
      Json definition = parse(bench_.setup.connection, "SELECT " + macro);
      walk(definition, [&](const Json& each) {
        if (class_of(each) == "COLUMN_REF") refuse_unprovable(each);
        if (class_of(each) != "FUNCTION") return true;
        if (const auto inner = function_name(each); inner != name) refuse_function(inner, true);
        return true;
      });
    }
  }

  Workbench& bench_;
};

}  // namespace

NamedTables bind_names(Workbench& bench, const job::Query& query, Json& tree) {
  Binder binder(bench);
  Binder::Visible visible;
  std::string names = query.text;
  for (std::uint32_t index = 0; index < query.tables.size(); ++index) {
    const auto& columns = bench.setup.tables[index].columns;
    if (columns.empty()) continue;
    const Relation relation = bench.input(index);
    visible[folded(query.tables[index].name)] = relation.name();
    binder.tables[relation.name()] = {.columns = names_of(columns), .relation = relation};
    for (const auto& [name, type] : columns) names += name + type;
  }
  if (names.find(relation_prefix) != std::string::npos)
    throw Unprovable("it has a name that the planner keeps for itself");
  binder.bind(tree, visible);
  return std::move(binder.tables);
}

std::optional<tables::Schema> columns_on_its_own(Workbench& bench, const Json& node) {
  try {
    return bench.describe("FROM (" + bench.text_of(node) + ')');
  } catch (const Error&) {
    return {};
  }
}

std::vector<std::string> renamed(std::vector<std::string> names, const Json& aliases) {
  for (std::size_t i = 0; i < aliases.size(); ++i) names.at(i) = aliases[i];
  std::set<std::string> taken;
  for (const auto& name : names) {
    if (!taken.insert(folded(name)).second) throw Unprovable("a table has two columns named " + quote(name));
  }
  return names;
}

Positions first_positions(std::size_t count) {
  Positions positions(count);
  std::iota(positions.begin(), positions.end(), 0);
  return positions;
}

std::vector<std::string> names_at(const Positions& positions) {
  std::vector<std::string> names;
  names.reserve(positions.size());
  for (const auto position : positions) names.push_back(fmt::format("c{}", position));
  return names;
}

}  // namespace shoal::sql
