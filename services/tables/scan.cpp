#include "tables/scan.hpp"

#include "base/error.hpp"
#include "base/units.hpp"

namespace shoal::tables {
namespace {

/// With less for each, more threads gain nothing, and only mix up the rows that an aggregate sees.
constexpr std::uint64_t least_bytes_a_thread = 8 * mib;

template <class Data>
void delete_as(void* data) {
  delete static_cast<Data*>(data);
}

class NoRows final : public Scan {
 public:
  using Scan::offer;

 private:
  [[nodiscard]] Pass start(Wanted /*wanted*/) const override {
    return [] { return [](duckdb_data_chunk) { return 0; }; };
  }
};

}  // namespace

std::string Scan::offer(Connection& connection, const Schema& columns, Size size) {
  // A query's result may have a name twice, and a table may not.
  for (std::size_t i = 0; auto& name : made_unique(names_of(columns)))
    offered_columns_.emplace_back(std::move(name), connection.type_named(columns[i++].type));
  size_ = size;
  auto& scans = connection.context().scans;
  scans.push_back(shared_from_this());
  return fmt::format("SELECT * FROM shoal_scan({})", scans.size() - 1);
}

void Scan::throw_failure() {
  const std::lock_guard lock(failure_mutex_);
  if (failure_) std::rethrow_exception(failure_);
}

std::string empty_table(Connection& connection, const Schema& columns) {
  return std::make_shared<NoRows>()->offer(connection, columns, {});
}

struct ScanFunction {
  using Bound = std::shared_ptr<Scan>;

  static void bind(duckdb_bind_info info) {
    const auto& scans = static_cast<Database::Context*>(DUCKDB(bind_get_extra_info)(info))->scans;
    const auto argument = owned(DUCKDB(bind_get_parameter)(info, 0), DUCKDB(destroy_value));
    const auto number = static_cast<std::size_t>(DUCKDB(get_int64)(argument.get()));
    if (number >= scans.size()) return DUCKDB(bind_set_error)(info, "there are no such rows");
    const Bound& scan = scans[number];
    for (const auto& [name, type] : scan->offered_columns_)
      DUCKDB(bind_add_result_column)(info, name.c_str(), type.get());
    DUCKDB(bind_set_cardinality)(info, static_cast<idx_t>(scan->size_.rows), scan->size_.is_exact);
    DUCKDB(bind_set_bind_data)(info, new Bound(scan), delete_as<Bound>);
  }

  static void start(duckdb_init_info info) {
    const Bound& scan = *static_cast<const Bound*>(DUCKDB(init_get_bind_data)(info));
    Scan::Wanted wanted(DUCKDB(init_get_column_count)(info));
    for (idx_t i = 0; i < wanted.size(); ++i) wanted[i] = DUCKDB(init_get_column_index)(info, i);
    DUCKDB(init_set_init_data)(info, new Scan::Pass(scan->start(std::move(wanted))), delete_as<Scan::Pass>);
    DUCKDB(init_set_max_threads)(info, 1 + scan->size_.shared_bytes / least_bytes_a_thread);
  }

  /// The pass is out of reach here, so the thread joins it with its first chunk.
  static void start_thread(duckdb_init_info info) {
    DUCKDB(init_set_init_data)(info, new Scan::Fill, delete_as<Scan::Fill>);
  }

  static void next(duckdb_function_info info, duckdb_data_chunk out) {
    auto& fill = *static_cast<Scan::Fill*>(DUCKDB(function_get_local_init_data)(info));
    try {
      if (!fill) fill = (*static_cast<Scan::Pass*>(DUCKDB(function_get_init_data)(info)))();
      DUCKDB(data_chunk_set_size)(out, fill(out));
    } catch (const std::exception& error) {
      Scan& scan = **static_cast<Bound*>(DUCKDB(function_get_bind_data)(info));
      const std::lock_guard lock(scan.failure_mutex_);
      if (!scan.failure_) scan.failure_ = std::current_exception();
      DUCKDB(function_set_error)(info, error.what());
    }
  }
};

void register_scan_function(duckdb_connection connection, Database::Context& context) {
  const auto owner = owned(DUCKDB(create_table_function)(), DUCKDB(destroy_table_function));
  auto* const function = owner.get();
  DUCKDB(table_function_set_name)(function, "shoal_scan");
  DUCKDB(table_function_add_parameter)(function, simple_type(DUCKDB_TYPE_BIGINT).get());
  DUCKDB(table_function_set_extra_info)(function, &context, nullptr);
  DUCKDB(table_function_set_bind)(function, ScanFunction::bind);
  DUCKDB(table_function_set_init)(function, ScanFunction::start);
  DUCKDB(table_function_set_local_init)(function, ScanFunction::start_thread);
  DUCKDB(table_function_set_function)(function, ScanFunction::next);
  DUCKDB(table_function_supports_projection_pushdown)(function, true);
  if (DUCKDB(register_table_function)(connection, function) != DuckDBSuccess)
    fail(Fault::failed, "DuckDB refuses Shoal's table function");
}

}  // namespace shoal::tables
