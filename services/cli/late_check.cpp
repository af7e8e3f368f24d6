#include "cli/late_check.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "sql/preview.hpp"

namespace shoal::cli {

void run_checking_late(Runner& runner, job::Plan plan, ResultFilter filter) {
  const std::function<void()> check = [&] { sql::preview_queries(plan, false); };
  try {
    runner.run(plan, std::move(filter), runner.embedded() ? nullptr : check);
  } catch (const Error& error) {
    const bool in_planning =
        std::string_view(error.what()).starts_with("stage " + quote(plan.stages[0].name));
    if (in_planning || error.fault() == Fault::invalid) check();
    throw;
  }
}

}  // namespace shoal::cli
