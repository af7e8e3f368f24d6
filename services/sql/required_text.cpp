#include "sql/required_text.hpp"

#include <algorithm>

namespace shoal::sql {
namespace {

/// Of those parts that the marks cut a text into.
std::string longest_part(std::string_view text, std::string_view marks) {
  std::string_view longest;
  for (std::size_t start = 0, end = 0; start < text.size(); start = end + 1) {
    end = std::min(text.find_first_of(marks, start), text.size());
    if (end - start > longest.size()) longest = text.substr(start, end - start);
  }
  return std::string(longest);
}

/// For a condition of a SELECT that has the one column `line`.
std::string text_required_by(const Json& condition) {
  if (class_of(condition) != "FUNCTION" || !condition["schema"].get<std::string>().empty() ||
      condition["arguments"].size() != 2)
    return {};
  const Json& subject = condition["arguments"][0]["expression"];
  const Json& sought = condition["arguments"][1]["expression"];
  if (class_of(subject) != "COLUMN_REF" || subject["column_names"] != Json::array({"line"}) ||
      class_of(sought) != "CONSTANT" || sought["literal"]["kind"] != "STRING")
    return {};
  const auto& text = sought["literal"]["text"].get_ref<const std::string&>();
  const auto name = function_name(condition);
  if (name == "contains" || name == "starts_with" || name == "ends_with") return longest_part(text, "\n");
  if (name == "~~") return longest_part(text, "%_\n");
  const bool is_plain_pattern = text.find_first_of("\\^$.|?*+()[]{}\n") == std::string::npos;
  return name == "regexp_matches" && is_plain_pattern ? text : "";
}

}  // namespace

std::string required_text(Json& query, const std::string& table) {
  const auto names_table = [name = tables::folded(table)](const Json& each, const char* key) {
    const auto found = each.find(key);
    return found != each.end() && found->is_string() && tables::folded(found->get<std::string>()) == name;
  };
  std::size_t mentions = 0;
  Json* reader = nullptr;
  walk(query, [&](Json& each) {
    // A common table expression may take its name, and a table function may read it by a text.
    if (names_table(each, "table_name") || names_table(each, "key") ||
        each.value("type", Json()) == "TABLE_FUNCTION")
      ++mentions;
    if (is_query_node(each) && each.contains("from_table") && is_base_table(each["from_table"]) &&
        names_table(each["from_table"], "table_name"))
      reader = &each;
    return true;
  });
  if (mentions != 1 || reader == nullptr) return {};
  const Json& from = (*reader)["from_table"];
  // A sample is taken before the WHERE.
  if (!reader->value("sample", Json()).is_null() || !from.value("sample", Json()).is_null() ||
      !from.value("column_name_alias", Json()).empty())
    return {};
  std::string longest;
  for (const Json* condition : conjuncts_of((*reader)["where_clause"])) {
    if (auto text = text_required_by(*condition); text.size() > longest.size()) longest = std::move(text);
  }
  return longest;
}

}  // namespace shoal::sql
