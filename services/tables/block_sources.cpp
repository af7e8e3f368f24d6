// Tables that reach DuckDB as blocks: another query's result, and records with one value each.

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/units.hpp"
#include "files/file_list.hpp"
#include "files/reader.hpp"
#include "tables/source.hpp"

namespace shoal::tables {
namespace {

class TypedSource final : public Source {
 public:
  using Source::Source;

  void settle(const Lesson& /*learnt*/) override {
    session_.surroundings.read(block_input_, 0, {}, [&](TaskIndex, const Block& block) {
      settled_.columns = decode_schema(block.bytes);
      return false;
    });
    constexpr double usual_value_bytes = 10;
    settled_.rows = static_cast<double>(settled_.bytes) / usual_value_bytes /
                    static_cast<double>(settled_.columns.size());
  }

  std::string scan(Share share) override {
    BlockTable& table = session_.add_block_table(settled_.columns);
    session_.surroundings.read(block_input_, 0, share, [&](TaskIndex, const Block& block) {
      table.add(block);
      return true;
    });
    return table.scan();
  }
};

std::string type_of_element(Element element) {
  if (element.kind == Element::Kind::floating) return element.bytes == 4 ? "FLOAT" : "DOUBLE";
  constexpr std::array names{"TINYINT", "SMALLINT", "INTEGER", "BIGINT"};
  return fmt::format("{}{}", element.kind == Element::Kind::unsigned_integer ? "U" : "",
                     names.at(std::countr_zero(element.bytes)));
}

class RecordPacker final : public Sink {
 public:
  RecordPacker(RecordFormat format, bool reverse_bytes, BlockTable& table)
      : Sink(format),
        reverse_bytes_(reverse_bytes),
        packer_(table.storage(), 256 * kib, [&table](std::string_view payload) { table.add({payload}); }) {}

  void put(Records records) override {
    for (const auto record : records) {
      packer_.add(reverse_bytes_ ? std::string(record.rbegin(), record.rend()) : record);
    }
  }
  void finish() override { packer_.flush(); }

 private:
  bool reverse_bytes_;
  RowPacker packer_;
};

/// Fixed-size records as `record`, and a view's elements as `value`.
class RecordSource final : public Source {
 public:
  using Source::Source;

  void settle(const Lesson& /*learnt*/) override {
    const auto number = element();
    const auto record_bytes = number ? number->bytes : table_.input.records.record_bytes;
    settled_.columns = {number ? Column{"value", type_of_element(*number)} : Column{"record", "BLOB"}};
    settled_.rows = static_cast<double>(settled_.bytes) / std::max<std::uint32_t>(record_bytes, 1);
  }

  std::string scan(Share share) override {
    const auto number = element();
    BlockTable& table = session_.add_block_table(settled_.columns);
    RecordPacker packer(number ? RecordFormat{number->bytes, number->bytes} : table_.input.records,
                        number && number->big_endian, table);
    table_.from_stage() ? read_stage_records(share, packer) : read_files(share, packer);
    packer.finish();
    return table.scan(BlockTable::Threads::several);
  }

 private:
  [[nodiscard]] std::optional<Element> element() const {
    if (table_.from_stage()) return {};
    const files::FileList list(settled_.listing);
    if (list.views() == 0) return {};
    for (std::uint32_t view = 1; view < list.views(); ++view) {
      if (list.element(view) != list.element(0))
        fail(Fault::invalid, "the views of a table must have one etype");
    }
    return list.element(0);
  }

  void read_files(Share share, Sink& sink) const {
    files::Reader reader(table_.input, settled_.listing);
    TaskRange tasks{share.index, share.index + 1};
    if (table_.input.views.one_a_task) {
      tasks = share_of(table_.input.views.specs.size(), share.index, share.count);
    } else {
      reader.deal_among(share.count);
    }
    for (auto task = tasks.first; task < tasks.end; ++task) reader.read(task, sink);
  }
};

}  // namespace

std::unique_ptr<Source> make_typed_source(const Source::Setup& setup) {
  return std::make_unique<TypedSource>(setup);
}
std::unique_ptr<Source> make_record_source(const Source::Setup& setup) {
  return std::make_unique<RecordSource>(setup);
}

}  // namespace shoal::tables
