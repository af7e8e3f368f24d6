#include "sql/workbench.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "tables/columns.hpp"

namespace shoal::sql {
namespace {

tables::Schema numbered(const std::vector<std::string>& types) {
  tables::Schema schema;
  for (const auto& type : types) schema.push_back({fmt::format("c{}", schema.size()), type});
  return schema;
}

std::vector<std::string> types_of(const tables::Schema& schema) {
  std::vector<std::string> types;
  for (const auto& column : schema) types.push_back(column.type);
  return types;
}

}  // namespace

std::string Relation::name() const { return relation_name(id); }

tables::Schema Workbench::describe(const std::string& sql) {
  return setup.connection.describe(replace_relations(sql, [&](std::size_t id) {
    return '(' + tables::empty_table(setup.connection, numbered(definitions_.at(id).types)) + ')';
  }));
}

Relation Workbench::add(Definition definition, const Relation& like) {
  Relation relation{definitions_.size(), definition.types, like.spread, like.rows, like.unfiltered_rows};
  definition.read.view = relation.name();
  definitions_.push_back(std::move(definition));
  return relation;
}

Relation Workbench::input(std::uint32_t table) {
  const auto& settled = setup.tables[table];
  Relation relation = add({.types = types_of(settled.columns), .read = {.index = table}},
                          {.rows = settled.rows, .unfiltered_rows = settled.rows});
  relation.table = table;
  return relation;
}

Relation Workbench::declare(const tables::Schema& columns) { return add({types_of(columns)}, {}); }

Relation Workbench::define(const std::string& sql, const Relation& like, std::string note) {
  Relation relation = add({types_of(describe(sql)), sql, std::move(note)}, like);
  if (relation.spread == Spread::everywhere) relation.spread = Spread::single;
  return relation;
}

Relation Workbench::exchange(const Relation& from, Route route, const std::string& routing_column) {
  tables::storage_of(setup.connection, numbered(from.types));  // Throws if they cannot be sent.
  exchanges_.push_back(
      {fmt::format("SELECT *{}{} FROM {}", routing_column.empty() ? "" : ", ", routing_column, from.in_sql()),
       from.types, from.spread == Spread::split, route});
  const Read read{.kind = Read::Kind::exchange, .index = static_cast<std::uint32_t>(exchanges_.size() - 1)};
  return add({.types = from.types, .read = read},
             {.spread = route == Route::everyone ? Spread::everywhere : Spread::split,
              .rows = from.rows,
              .unfiltered_rows = from.unfiltered_rows});
}

Relation Workbench::hashed(const Relation& from, const std::vector<std::size_t>& key,
                           const std::vector<std::string>& types) {
  if (from.key == key && from.spread == Spread::split &&
      (types.empty() || types == std::vector{from.hashed_as}))
    return from;
  std::vector<std::string> values;
  for (std::size_t i = 0; i < key.size(); ++i) {
    const auto column = fmt::format("c{}", key[i]);
    values.push_back(
        types.empty() ? column
        : types[i] == any_type
            ? fmt::format("coalesce(TRY_CAST({0}::VARCHAR AS DOUBLE)::VARCHAR, {0}::VARCHAR)", column)
            : fmt::format("TRY_CAST({} AS {})", column, types[i]));
  }
  Relation relation = exchange(from, Route::hash, fmt::format("hash({})", tables::listed(values)));
  relation.key = key;
  if (key.size() == 1) relation.hashed_as = types.empty() ? from.types[key[0]] : types[0];
  return relation;
}

/// A query for what a relation makes of a sample of its input; nothing unless it only projects a share of
/// one.
std::optional<std::string> Workbench::on_a_sample(std::size_t id, const std::string& sample_clause) const {
  const Definition& definition = definitions_[id];
  if (definition.sql.empty() && definition.read.kind == Read::Kind::share)
    return fmt::format("FROM {} {}", Relation{id}.in_sql(), sample_clause);
  std::size_t relations = 0;
  std::optional<std::string> inner;
  const auto sql = replace_relations(definition.sql, [&](std::size_t each) {
    if (++relations == 1) inner = on_a_sample(each, sample_clause);
    return '(' + inner.value_or("") + ')';
  });
  if (!definition.note.empty() || relations != 1 || !inner) return {};
  return tables::select_from(sql, definition.types.size(), "*");
}

Relation Workbench::sorted(const Relation& from, std::size_t columns, const std::string& order_clause,
                           const std::string& sort_key) {
  const auto sample_clause = fmt::format("USING SAMPLE reservoir({} ROWS) REPEATABLE (1)",
                                         std::clamp(65536 / setup.tasks, 16U, 1024U));
  // The rows are needed twice. To scan an input again costs less than to keep all of it.
  const auto early_sample =
      from.rows == from.unfiltered_rows ? on_a_sample(from.id, sample_clause) : std::nullopt;
  const Relation rows = early_sample ? from : kept(from);
  const Relation samples =
      broadcast(define(fmt::format("SELECT {} FROM (FROM {} {})", sort_key,
                                   early_sample ? '(' + *early_sample + ')' : rows.in_sql(), sample_clause),
                       rows, "sample the sort keys"));
  const Relation range = exchange(rows, Route::range, sort_key);
  exchanges_.back().samples = samples.id;
  const auto list = tables::numbered_columns(columns);
  Relation result = define(fmt::format("SELECT {} FROM {}{}", list, range.in_sql(), order_clause), range,
                           "sort the task's range");
  definitions_.back().keyed_sql = fmt::format("SELECT {}, {} FROM {}", list, sort_key, range.in_sql());
  return result;
}

Relation Workbench::sliced(const Relation& input, std::size_t column,
                           const std::vector<std::int64_t>& bounds) {
  const Read read{.kind = Read::Kind::slice,
                  .index = *input.table,
                  .column = static_cast<std::uint32_t>(column),
                  .bounds = bounds};
  return add({.types = input.types, .read = read}, input);
}

Relation Workbench::kept(const Relation& from) {
  Relation relation = exchange(from, Route::keep);
  return from.spread == Spread::split ? with_key_of(from, relation) : relation;
}

Relation Workbench::with_keys_apart(const Relation& from, const std::string& sql, std::string one_key_sql,
                                    std::string note) {
  Relation result = kept(with_key_of(from, define(sql, from, std::move(note))));
  exchanges_.back().one_key_sql = std::move(one_key_sql);
  exchanges_.back().key = from.key;
  return result;
}

Relation Workbench::broadcast(const Relation& from) {
  if (from.spread == Spread::everywhere) return from;
  if (!from.table) return exchange(from, Route::everyone);
  Relation relation =
      add({.types = from.types, .read = {.kind = Read::Kind::whole, .index = *from.table}}, from);
  relation.spread = Spread::everywhere;
  return relation;
}

std::string Workbench::expand(const std::string& sql, Fragment& fragment, std::vector<Fragment>& fragments) {
  return replace_relations(sql, [&](std::size_t id) {
    const Definition& definition = definitions_[id];
    if (!definition.sql.empty()) {
      const auto inner = expand(definition.sql, fragment, fragments);
      if (!definition.note.empty()) fragment.notes.push_back(definition.note);
      return '(' + tables::select_from(inner, definition.types.size(), "*") + ')';
    }
    Read read = definition.read;
    if (read.kind == Read::Kind::exchange) {
      read.index = emit(exchanges_[read.index], fragments);
      fragment.round = std::max(fragment.round, fragments[read.index].round + 1);
    }
    if (std::ranges::count(fragment.reads, read.view, &Read::view) == 0) fragment.reads.push_back(read);
    return tables::sql_name(read.view);
  });
}

std::uint32_t Workbench::emit(Exchange& exchange, std::vector<Fragment>& fragments) {
  if (exchange.fragment) return *exchange.fragment;
  Fragment fragment{.columns = numbered(exchange.types),
                    .split = exchange.split,
                    .route = exchange.route,
                    .round = 1,
                    .one_key_sql = exchange.one_key_sql,
                    .key = exchange.key};
  if (exchange.samples) expand(Relation{*exchange.samples}.in_sql(), fragment, fragments);
  fragment.sql = expand(exchange.sql, fragment, fragments);
  fragments.push_back(std::move(fragment));
  return *(exchange.fragment = fragments.size() - 1);
}

std::vector<Fragment> Workbench::finish(const Relation& result, tables::Schema columns) {
  if (result.types != types_of(columns)) throw Unprovable("its parts would give other types");
  std::vector<Fragment> fragments;
  Exchange last{"FROM " + result.in_sql(), result.types, result.spread == Spread::split, Route::result};
  emit(last, fragments);
  if (fragments.back().round > job::query_rounds + 1)
    throw Unprovable(fmt::format("it would take more than {} rounds of exchanges", job::query_rounds));
  fragments.back().round = job::query_rounds + 1;
  fragments.back().columns = std::move(columns);
  fragments.back().keyed_sql = expand(definitions_[result.id].keyed_sql, fragments.back(), fragments);

  std::map<std::uint32_t, std::uint32_t> partitions;
  for (Fragment& fragment : fragments) {
    auto& used = partitions[fragment.round];
    fragment.first_partition =
        std::exchange(used, used + (fragment.route == Route::everyone ? 1 : setup.tasks));
  }
  return fragments;
}

}  // namespace shoal::sql
