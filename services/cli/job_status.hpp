#pragma once

#include <schema/client.capnp.h>

#include <optional>
#include <string>
#include <string_view>

#include "base/time.hpp"

/// What commands read from a job's status.
namespace shoal::cli {

std::string_view state_name(msg::JobStatus::Reader status);

bool has_ended(msg::JobStatus::Reader status);

/// From its submission to its end, or to now.
Duration elapsed(msg::JobStatus::Reader status);

/// Such as `3/8`, or `0/?` while the stage's width is undecided.
std::string done_of_all(msg::JobStatus::Stage::Reader stage);

/// How many times longer than the mean its slowest task took. Nothing until two have succeeded.
std::optional<double> skew(msg::JobStatus::Stage::Reader stage);

/// For a job that has ended: throws its failure, unless it succeeded.
void require_success(msg::JobStatus::Reader status);

}  // namespace shoal::cli
