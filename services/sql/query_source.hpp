#pragma once

#include "executor/query.hpp"

namespace shoal::sql {

/// An `executor::MakeQuerySource`.
std::unique_ptr<executor::QuerySource> make_query_source(msg::Stage::Reader stage, executor::WorkerLink& link,
                                                         std::shared_ptr<void>& warm);

}  // namespace shoal::sql
