// Every table and every inner query has the keys `k` and `j`, the number `v` and the text `s`. So any can
// stand in the place of another, and aliases shadow columns all the time. Numbers are multiples of a quarter,
// so that sums are exact in any order.

#include "generator.hpp"

#include <fmt/format.h>

#include <random>

namespace shoal::sql {
namespace {

using Choices = std::initializer_list<std::string_view>;

/// A choice is a pattern, in which `$` and a letter stand for a further choice; see `expand`.
class Generator {
 public:
  explicit Generator(std::uint32_t seed) : random_(seed) {}

  RandomQuery run() && {
    std::string text;
    for (const char* name : {"first_cte", "second_cte"}) {
      if (!chance(15)) continue;
      text += fmt::format("{} {} AS ({}) ", ctes_.empty() ? "WITH" : ",", name, inner_query());
      ctes_.emplace_back(name);
    }
    const RandomQuery body = query();
    return {text + body.text, body.is_ordered};
  }

 private:
  /// The aliases of the tables in sight.
  using Sight = std::vector<std::string>;

  std::size_t below(std::size_t count) { return random_() % count; }
  bool chance(std::size_t percent) { return below(100) < percent; }
  std::string maybe(std::size_t percent, Choices choices) { return chance(percent) ? pick(choices) : ""; }
  std::string pick(Choices choices) { return fill(choices.begin()[below(choices.size())]); }

  std::string fill(std::string_view pattern) {
    std::string text;
    for (std::size_t i = 0; i < pattern.size(); ++i)
      text += pattern[i] == '$' ? expand(pattern[++i]) : std::string(1, pattern[i]);
    return text;
  }

  std::string expand(char letter) {
    switch (letter) {
      case '.':  // What goes before a column's name.
        return sight_.size() == 1 && chance(50) ? "" : sight_[below(sight_.size())] + '.';
      case 'k':
        return pick({"$.k", "$.k", "$.j"});
      case 'K':
        return pick({"$k", "$k", "$k", "$k", "$k + 1", "coalesce($k, $k)", "$k::DOUBLE"});
      case 'n':
        return pick({"$.v", "$.v", "$k", "$.v + $k", "abs($k) % 5", "coalesce($.v, 0)", "length($.s)",
                     "CASE WHEN $p THEN $.v END"});
      case 't':
        return pick({"$.s", "$.s", "$.s", "upper($.s)", "coalesce($.s, 'none')", "left($.s, 1)"});
      case 'p':
        return pick({"$.v > 3", "$k < 90", "$k IS NULL", "$.v IS NOT NULL", "$.s LIKE 's1%'", "$.s <> ''",
                     "$k <> 7", "$k >= $k", "coalesce($.v, 0) < 9", "($k = 7 OR $.v < 5)",
                     "$k NOT IN (1, 7)"});
      case 'a':
        return aggregate();
      case 'w':
        return pick({"rank() OVER ($bORDER BY $n$d)", "dense_rank() OVER ($bORDER BY $t$d)",
                     "count(*) OVER ($b)", "sum($n) OVER ($bORDER BY $k$d)", "max($n) OVER ($b)"});
      case 'b':
        return maybe(85, {"PARTITION BY $k ", "PARTITION BY $t ", "PARTITION BY $.s, $k "});
      case 'd':
        return maybe(70,
                     {" DESC", " NULLS FIRST", " DESC NULLS FIRST", " ASC NULLS LAST", " DESC NULLS LAST"});
      case 'l':
        return pick({" LIMIT 1", " LIMIT 20", " LIMIT 150", " LIMIT 9 OFFSET 4", " OFFSET 11", " LIMIT 0"});
      case 'q':
        return subquery_condition();
      case 'v':
        return subquery({"max($n)", "count(*)", "sum($.v)", "count(DISTINCT $k)"});
      default:
        throw std::logic_error("a pattern has an unknown letter");
    }
  }

  std::string aggregate() {
    if (chance(60)) {
      return pick({"count(*)", "count($n)", "sum($n)", "min($n)", "max($n)", "sum($n) FILTER ($p)",
                   "count(*) FILTER ($p)", "floor(avg($n) + 0.123)", "floor(stddev_pop($n) + 0.123)",
                   "floor(var_samp($n) + 0.123456)", "bool_or($p)::INTEGER", "bit_xor(floor($n)::BIGINT)",
                   "max($n) - min($n)"});
    }
    return pick({"count(DISTINCT $n)", "count(DISTINCT $t)", "sum(DISTINCT $n)", "quantile_disc($n, 0.5)",
                 "count(DISTINCT $k) FILTER ($p)", "floor(avg(DISTINCT $n) + 0.123)", "len(list($n))"});
  }

  std::string inner_query() {
    ++depth_;
    Sight outer = std::exchange(sight_, {});
    auto text = query().text;
    sight_ = std::move(outer);
    --depth_;
    return text;
  }

  std::string table() {
    if (!ctes_.empty() && chance(50)) return ctes_[below(ctes_.size())];
    if (depth_ < 2 && chance(depth_ == 0 ? 25 : 10)) return '(' + inner_query() + ')';
    return chance(2) ? "vacant" : pick({"big", "big", "big", "large", "large", "medium", "small", "tiny"});
  }

  std::string new_alias() { return fmt::format("t{}", aliases_++); }

  std::string equality(const Sight& left, const std::string& right) {
    std::string text = left[below(left.size())];
    text += pick({".k", ".k", ".j"});
    text += (chance(15) ? " IS NOT DISTINCT FROM " : " = ") + right;
    return text + pick({".k", ".k", ".j"});
  }

  /// Sets the sight. `conditions` gets those that belong in the WHERE.
  std::string from_clause(Lines& conditions, std::size_t most_joins) {
    // These two are stored in the order of `k`, and too large to be joined by anything else.
    const bool by_ranges = depth_ == 0 && chance(10);
    std::string text = by_ranges ? "ordered" : table();
    sight_ = {new_alias()};
    text += ' ' + sight_[0];
    if (by_ranges) {
      const auto type = pick({"", "LEFT", "RIGHT", "FULL"});
      const auto& right = sight_.emplace_back(new_alias());
      conditions.push_back(fmt::format(
          "coalesce({0}.j, {1}.j, 0) + length(concat({0}.s, {1}.s, {0}.v, {1}.v)) < 14", sight_[0], right));
      text += fmt::format(" {0} JOIN sparse {1} ON {2}.k = {1}.k", type, right, sight_[0]);
      --most_joins;
    }
    for (auto joins = below(most_joins + 1); joins > 0; --joins) {
      const bool nests = joins > 1 && chance(40);
      if (nests) --joins;
      text += join(conditions, nests);
    }
    return text;
  }

  std::string join(Lines& conditions, bool nests) {
    const auto type = pick({"INNER", "INNER", "LEFT", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI", "CROSS"});
    const bool looks_up = type == "SEMI" || type == "ANTI";
    const Sight left = sight_;
    std::string right = table();
    const auto alias = new_alias();
    right += ' ' + alias;
    sight_ = {alias};
    Lines own_conditions;
    if (nests) right = '(' + right + join(own_conditions, false) + ')';
    sight_.insert(sight_.begin(), left.begin(), left.end());

    std::string text = fmt::format(" {} JOIN {}", type, right);
    if (type == "CROSS") {
      own_conditions.push_back(equality(left, sight_.back()));
    } else if (left.size() == 1 && !nests && chance(25)) {
      text += pick({" USING (k)", " USING (j)", " USING (k, s)"});
    } else {
      text += " ON " + equality(left, sight_.back());
      text += maybe(35, {" AND $p"});
      if (chance(15)) own_conditions.push_back(equality(left, alias));
      // The WHERE cannot see these tables.
      if (looks_up)
        for (const auto& condition : std::exchange(own_conditions, {})) text += " AND " + condition;
    }
    if (looks_up) sight_ = left;
    conditions.insert(conditions.end(), own_conditions.begin(), own_conditions.end());
    return text;
  }

  static std::string where_clause(const Lines& conditions) {
    return conditions.empty() ? "" : fmt::format(" WHERE {}", fmt::join(conditions, " AND "));
  }

  /// Correlated or not.
  std::string subquery(Choices items) {
    const Sight outer = sight_;
    ++depth_;
    Lines conditions;
    const auto from = from_clause(conditions, chance(25) ? 1 : 0);
    if (chance(60)) conditions.push_back(equality(outer, sight_[0]));
    if (chance(10)) conditions.push_back(fill("$.v < " + outer[0] + ".v"));
    if (chance(50)) conditions.push_back(depth_ < 2 && chance(20) ? fill("$q") : fill("$p"));
    auto text = fmt::format("(SELECT {} FROM {}{})", pick(items), from, where_clause(conditions));
    --depth_;
    sight_ = outer;
    return text;
  }

  std::string subquery_condition() {
    if (chance(25)) return pick({"$n < $v", "$v > 1"});
    const bool exists = chance(45);
    const auto start = exists ? pick({"EXISTS ", "NOT EXISTS "})
                              : pick({"$k IN ", "$k IN ", "$K IN ", "$k NOT IN ", "$k > ALL ", "$k = ANY "});
    const auto text = start + (exists ? subquery({"*", "1"}) : subquery({"$k", "$K", "DISTINCT $k"}));
    return chance(15) ? fmt::format("({} OR {})", text, fill("$p")) : text;
  }

  RandomQuery query() {
    if (depth_ >= 2 || !chance(12)) return select();
    std::string text = '(' + inner_query() + ')';
    do {
      text += pick({" UNION", " UNION ALL", " EXCEPT", " EXCEPT ALL", " INTERSECT", " INTERSECT ALL"});
      text += " (" + inner_query() + ')';
    } while (chance(20));
    return ended(text, "");
  }

  /// All columns follow `first_keys`, so that rows which tie are alike.
  RandomQuery ended(std::string text, std::string_view first_keys) {
    if (!chance(depth_ == 0 ? 45 : 15)) return {text};
    text += " ORDER BY " + fill(first_keys);
    text += pick({"1$d, 2$d, 3$d, 4$d", "3$d, 4$d, 2$d, 1$d", "s$d, v$d, k$d, j$d"});
    return {text + maybe(depth_ == 0 ? 50 : 90, {"$l"}), true};
  }

  RandomQuery select() {
    Lines conditions;
    auto rest = " FROM " + from_clause(conditions, depth_ == 0 ? 3 - below(2) : 1);
    if (chance(40)) conditions.push_back(fill("$p"));
    while (depth_ < 2 && chance(depth_ == 0 ? 25 : 10)) conditions.push_back(fill("$q"));
    rest += where_clause(conditions);
    if (chance(40)) return grouped(rest);
    if (chance(12) && (depth_ == 0 || sight_.size() == 1)) {
      return {(depth_ == 0 ? pick({"SELECT *", "SELECT DISTINCT *", "SELECT $.*, $n", "SELECT * EXCLUDE (v)"})
                           : "SELECT *") +
              rest};
    }
    auto list = fill("$K AS k, $K AS j, ");
    list += chance(25) ? pick({"$w", "$w", "$w + $w"}) : depth_ < 2 && chance(15) ? fill("$v") : fill("$n");
    list += fill(" AS v, $t AS s") + rest;
    list += maybe(8, {" QUALIFY $w <= 3"});
    if (chance(8)) {
      const auto start =
          pick({"SELECT DISTINCT ON (k) ", "SELECT DISTINCT ON (s, j) ", "SELECT DISTINCT ON ($n) "});
      return {start + list + fill(" ORDER BY 3$d, 1$d, 2$d, 4$d")};
    }
    if (chance(15)) return ended("SELECT DISTINCT " + list, "");
    return ended("SELECT " + list, chance(40) ? "$n$d, " : "");
  }

  RandomQuery grouped(const std::string& rest) {
    const auto key = fill("$K");
    const auto text = fill("$t");
    const auto whole_text =
        pick({"min($t)", "max($t)", "string_agg(DISTINCT " + text + ", '' ORDER BY " + text + ")"});
    struct Shape {
      std::string key;
      std::string text;
      std::string clause;
    };
    const std::vector<Shape> shapes{
        {fill("min($k)"), whole_text, ""},
        {key, whole_text, " GROUP BY " + key},
        {key, whole_text, " GROUP BY 1"},
        {key, whole_text, " GROUP BY ALL"},
        {key, text, " GROUP BY ALL"},
        {key, text, fmt::format(" GROUP BY {}, 1", text)},
        {key, text,
         fmt::format(" GROUP BY {} ({}, {})", pick({"ROLLUP", "CUBE", "GROUPING SETS"}), key, text)},
        {fill("max($k)"), text, " GROUP BY " + text},
        {fill("max($k)"), whole_text, fill(" GROUP BY $n")},
        {key, whole_text, " GROUP BY label"}};
    const Shape& shape = shapes[below(shapes.size() - (depth_ == 0 ? 0 : 1))];
    const bool by_alias = &shape == &shapes.back();
    auto value = chance(12) ? pick({"rank() OVER (ORDER BY $a$d)", "sum($a) OVER (PARTITION BY count(*))"})
                            : fill("$a");
    if (shape.clause.ends_with("ALL")) value = fill("$a");
    auto sql =
        fmt::format("SELECT {} AS {}, {} AS j, {} AS v, {} AS s{}{}", shape.key, by_alias ? "label" : "k",
                    pick({"min($k)", "max($k)"}), value, shape.text, rest, shape.clause);
    sql += maybe(25, {" HAVING $a > 1", " HAVING count(*) < 3", " HAVING $a IS NOT NULL",
                      " HAVING max($k) > 20", " HAVING $a >= (SELECT min(v) FROM small)"});
    return by_alias ? RandomQuery{sql} : ended(sql, chance(30) ? "$a$d, " : "");
  }

  std::mt19937 random_;
  Sight sight_;
  Lines ctes_;
  int depth_ = 0;
  int aliases_ = 0;
};

/// One key in 16 is NULL, and one in 16 is 7.
std::string skewed_key(const std::string& salt, int rows) {
  return fmt::format(
      "CASE hash(i || '{0}') % 16 WHEN 0 THEN NULL WHEN 1 THEN 7 ELSE hash('{0}' || i) % {1} END", salt,
      std::min(3 * rows + 1, 250));
}

std::string random_table(const std::string& name, int rows, const std::string& key, const char* j_type,
                         const char* v_type) {
  return fmt::format(
      "SELECT {1} AS k, ({2})::{3} AS j, (nullif(hash(i || '{0}v') % 60, 3)::INTEGER / 4 - 2)::{4} AS v, "
      "CASE hash(i || '{0}s') % 9 WHEN 0 THEN NULL WHEN 1 THEN '' WHEN 2 THEN 'longer than twelve bytes' "
      "ELSE 's' || hash('{0}s' || i) % 25 END AS s FROM range({5}) AS r(i)",
      name, key, skewed_key(name + 'j', rows), j_type, v_type, rows);
}

}  // namespace

void add_random_tables(Rig& rig) {
  const auto add = [&](const std::string& name, int rows, const char* k_type, const char* j_type,
                       const char* v_type) {
    const auto key = fmt::format("({})::{}", skewed_key(name, rows), k_type);
    rig.add_parquet(name, random_table(name, rows, key, j_type, v_type));
  };
  add("big", 400, "INTEGER", "BIGINT", "DECIMAL(9,2)");
  add("large", 300, "BIGINT", "DECIMAL(12,2)", "DOUBLE");
  add("medium", 220, "USMALLINT", "DOUBLE", "INTEGER");
  add("small", 40, "DECIMAL(6,1)", "INTEGER", "DOUBLE");
  add("tiny", 5, "SMALLINT", "FLOAT", "BIGINT");
  add("vacant", 0, "INTEGER", "INTEGER", "INTEGER");
  // Equal keys lie on both sides of a row group's end.
  rig.add_parquet("ordered", random_table("ordered", 32'000, "(i // 3)::INTEGER", "INTEGER", "INTEGER"));
  rig.add_parquet("sparse", random_table("sparse", 30'000, "i * 2 // 3 - 50", "BIGINT", "DOUBLE"));
}

RandomQuery random_query(std::uint32_t seed) { return Generator(seed).run(); }

}  // namespace shoal::sql
