// CSV and JSON Lines as tables, and the blocks of typed rows that pass between a query's tasks.
#include <fcntl.h>

#include <numeric>

#include "base/units.hpp"
#include "fuzz/target.hpp"
#include "tables/columns.hpp"
#include "tables/source.hpp"

namespace shoal::fuzz {
namespace {

using TableRows = std::vector<std::vector<std::string>>;

/// It is never closed, since DuckDB's thread-local state is gone by then.
tables::Database& database() {
  static auto& warm = *new tables::Database({.memory_bytes = 512 * mib});
  return warm;
}

class NoStages final : public tables::Surroundings {
 public:
  void read(std::uint32_t /*input*/, std::uint32_t /*partition*/, tables::Share /*producers*/,
            const Take& /*take*/) override {}
  std::uint32_t producers(std::uint32_t /*input*/) override { return 0; }
  std::uint64_t bytes(std::uint32_t /*input*/) override { return 0; }
  Fd open_scratch() override { return open_unnamed_file(AT_FDCWD); }
};

/// As a query's tasks do: a scan that learns something starts again.
TableRows read_table(const job::Table& table, std::uint32_t tasks) {
  constexpr int most_plannings = 8;
  tables::Lesson learnt;
  for (int planning = 0; planning < most_plannings; ++planning) {
    NoStages none;
    tables::Session session(database(), {}, none, 0);
    tables::Settled settled;
    const tables::Source::Setup setup{session, table, 0, settled};
    tables::list_table(setup, {.tasks = tasks}, 1);
    const auto source = tables::make_source(setup);
    source->settle(learnt);
    if (tasks > 1) source->refine_rows();

    TableRows rows;
    tables::Share share{0, tasks};
    try {
      for (; share.index < tasks; ++share.index) {
        const auto query =
            tables::select_from(source->scan(share), settled.columns.size(), "COLUMNS(*)::VARCHAR");
        std::ranges::move(session.connection.ask(query), std::back_inserter(rows));
      }
      return rows;
    } catch (const Error& error) {
      const auto lesson = source->diagnose(error, share);
      if (!lesson) throw;
      learnt = *lesson;
    }
  }
  throw std::logic_error("a table is planned again and again");
}

void check_table(const job::Table& table) {
  const TableRows whole = read_table(table, 1);
  require(unless_refused([&] { return read_table(table, 2); }) == whole, "any split gives the same rows");
}

void parse_csv_table(Bytes input) {
  const auto bits = input.take<std::uint8_t>();
  job::Table table{.name = "t", .input = {.patterns = {put_file("t.csv", input.rest)}}};
  if ((bits & 1) != 0) table.values["encoding"] = "windows-1252";
  if ((bits & 2) != 0) table.values["decimal"] = ",";
  if ((bits & 4) != 0) table.values["null"] = "NA";
  if ((bits & 8) != 0) table.values["date_format"] = "%d.%m.%y";
  if ((bits & 16) != 0) table.input.options["header"] = "false";
  if ((bits & 32) != 0) table.types["*"] = "DECIMAL(9, 2)";
  check_table(table);
}

void parse_json_table(Bytes input) {
  check_table({.name = "t", .input = {.patterns = {put_file("t.jsonl", input.rest)}}});
}

const tables::Schema typed_columns{
    {"a", "INTEGER"}, {"b", "VARCHAR"}, {"c", "STRUCT(d BIGINT[], e DOUBLE[2])"}};

void parse_typed_block(Bytes input) {
  const Copy block(input.rest, 0);
  NoStages none;
  tables::Session session(database(), {}, none, mib);
  tables::BlockTable& table = session.add_block_table(typed_columns);
  tables::decode_schema(block.view());
  table.add({block.view()});
  session.connection.stream(table.scan(),
                            [](duckdb_data_chunk /*chunk*/, std::size_t /*rows*/) { return true; });
}

std::string sample_typed_block() {
  tables::Connection connection(database());
  const auto storage = tables::storage_of(connection, typed_columns);
  std::string block;
  tables::RowPacker packer(storage, mib, [&](std::string_view payload) { block = payload; });
  connection.stream(
      "SELECT nullif(i, 1)::INTEGER, repeat('text', 2 * i), {d: range(i), e: [i, 0.5]::DOUBLE[2]} FROM "
      "range(3) r(i)",
      [&](duckdb_data_chunk chunk, std::size_t rows) {
        std::vector<std::uint32_t> all(rows);
        std::iota(all.begin(), all.end(), 0);
        packer.add(chunk, all);
        return true;
      });
  packer.flush();
  return block;
}

}  // namespace

Target table_parsers() {
  using namespace std::string_literals;
  return {{'c',
           parse_csv_table,
           {"@id,price,day,note\n1,2.5,2024-02-29,\"a\nb\"\r\n\n-7,1e3,2024-03-01,007\n",
            "Oname;sum;day\nJos\xe9;1.234,5;31.12.24\nNA;NA;01.01.25\n",
            "@at,flag,big\n31/12/2024 9:05 PM,true,123456789012345678901\n1/1/2025 0:00,FALSE,1\n",
            "p1.5\t2\n3\t4.25\n",
            "@\xff\xfe"
            "a\0\n\0"
            "1\0\n\0"s}},
          {'j',
           parse_json_table,
           {"{\"a\": 1, \"b\": [1.5, null]}\n\n{\"a\": 12345678901234567, \"c\": {\"d\": \"é\"}}"}},
          {'t', parse_typed_block, {sample_typed_block()}}};
}

}  // namespace shoal::fuzz
