#include "sql/column_result.hpp"

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <algorithm>

#include "files/blank_rows.hpp"
#include "records/column_batch.hpp"
#include "rig.hpp"
#include "support/errors.hpp"

namespace shoal::sql {
namespace {

/// A query's result as batches.
class Batches final : public Partitions {
 public:
  explicit Batches(const std::string& sql) : Partitions(records::column_batches) {
    tables::Database database({.memory_bytes = 512 * mib});
    tables::Connection connection(database);
    const auto columns = connection.describe(sql);
    width = columns.size();
    write_column_batches(connection, sql, columns, *this);
  }

  records::ColumnBatch operator[](std::size_t index) const { return {payloads.at(index), width}; }

  [[nodiscard]] std::uint32_t count() const override { return 1; }
  void put_message(std::uint32_t /*partition*/, std::string_view payload) override {
    payloads.emplace_back(payload);
  }
  void put(Records /*records*/) override { throw std::logic_error("batches are sent as messages"); }
  void scatter(Records records, std::span<const std::uint32_t> /*targets*/) override { put(records); }

  std::size_t width = 0;
  std::vector<std::string> payloads;
};

Lines printed(const Batches& batches) {
  struct Printout final : Sink {
    Printout() : Sink({}) {}
    void put(Records rows) override {
      for (const auto row : rows) std::ranges::replace(lines.emplace_back(row), '\0', '\n');
    }
    Lines lines;
  } printout;
  records::Writer writer(printout);
  for (std::size_t i = 0; i < batches.payloads.size(); ++i) batches[i].print(writer, files::spell_to_be_kept);
  writer.flush();
  return printout.lines;
}

TEST_CASE("columns print as DuckDB spells them, whatever their types and wherever the NULLs are") {
  Rig rig;
  const std::string random = "(SELECT range AS i, hash(range) AS h FROM range(6000))";
  for (const std::string value :
       {"i % 3 = 0", "(h % 256)::UTINYINT", "(i - 3000)::SMALLINT", "(h >> 32)::UINTEGER", "h >> (i // 94)",
        "(h >> 1)::BIGINT // (2 ** (i // 96))::BIGINT * (1 - i % 2 * 2)",
        "[-9223372036854775808, 9223372036854775807, -2147483648, 2147483648][i % 4 + 1]", "h::HUGEINT * i",
        "h / 7 * 10 ** (i % 600 - 330)",
        "[0.1e0, 100, 1e10, 1e16, 1e-5, 1.5e-7, 123456792][i % 7 + 1]::FLOAT", "10 ** (i % 40 - 15)",
        "['nan', '-nan', 'inf', '-inf', '-0.0'][i % 5 + 1]::DOUBLE", "(i / 8)::DECIMAL(9, 2)",
        "['', 'a,b', 'say \"a\"', 'two' || chr(10) || 'lines', repeat('long', i)][i % 5 + 1]", "[i, i]",
        "NULL"}) {
    const auto sql = fmt::format("SELECT {0}, i, if(i % 1999 > 0, {0}, NULL) FROM {1}", value, random);
    CAPTURE(sql);
    CHECK(first_difference(printed(Batches(sql)), rig.reference(sql)) == "");
  }
}

TEST_CASE("whole numbers come in 32 bits where they fit, and a column with a NULL as text") {
  const Batches batches(
      "SELECT -2147483648::BIGINT, 2147483648, 9007199254740993::UBIGINT, 9223372036854775808::UBIGINT, "
      "NULL::INT, 0.5::FLOAT");
  const auto batch = batches[0];
  const auto columns = batch.columns();
  CHECK(std::get<std::span<const std::int32_t>>(columns[0])[0] == -2147483648);
  CHECK(std::get<std::span<const std::int64_t>>(columns[1])[0] == 2147483648);
  CHECK(std::get<std::span<const std::int64_t>>(columns[2])[0] == 9007199254740993);
  CHECK(std::holds_alternative<std::monostate>(columns[3]));
  CHECK(std::holds_alternative<std::monostate>(columns[4]));
  CHECK(std::get<std::span<const float>>(columns[5])[0] == 0.5F);
}

TEST_CASE("the same rows give the same batches, however DuckDB hands them over") {
  const auto from = [](std::string_view numbers) {
    return Batches(fmt::format("SELECT i, nullif(i, 700), repeat('x', i // 30) FROM {}", numbers)).payloads;
  };
  CHECK(from("range(0, 70000, 7) t(i)") == from("range(70000) t(i) WHERE i % 7 = 0"));
}

TEST_CASE("batches stay small where rows are long") {
  for (const auto& payload : Batches("SELECT repeat('x', 30000) FROM range(1000)").payloads)
    CHECK(payload.size() < 300 * kib);
}

TEST_CASE("a batch that is cut short, or has other columns, is refused") {
  const std::string whole = Batches("SELECT 1, 'one', 1e0").payloads.at(0);
  const auto refuses = [&](std::size_t bytes, std::size_t columns) {
    return test::contains(test::error_of([&] { records::ColumnBatch({whole.data(), bytes}, columns); }),
                          "does not have the columns");
  };
  for (std::size_t bytes = 0; bytes < whole.size(); ++bytes) CHECK(refuses(bytes, 3));
  for (const std::size_t columns : {2, 4}) CHECK(refuses(whole.size(), columns));
}

TEST_CASE("a batch whose boolean is neither 0 nor 1 is refused") {
  std::string batch = Batches("SELECT true").payloads.at(0);
  batch[batch.size() - 8] = 2;
  CHECK_THROWS_AS(records::ColumnBatch(batch, 1), Error);
}

}  // namespace
}  // namespace shoal::sql
