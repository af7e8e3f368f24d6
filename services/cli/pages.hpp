#pragma once

#include <vector>

#include "cli/client.hpp"

namespace shoal::cli {

/// Passes a job's stored logs or output to `take`, page by page. `choose` says which. With `follow` it goes
/// on until the job has ended, also across restarts of the scheduler, and otherwise until nothing more is
/// stored.
void read_pages(Client& client, std::uint64_t job, bool follow,
                kj::FunctionParam<void(msg::ReadPage::Builder)> choose,
                kj::FunctionParam<void(msg::Page::Reader)> take);

std::vector<std::string_view> chunks_of(msg::Page::Reader page);

/// Prints what a task wrote. The job may be another user's, so a terminal gets only the text.
void print_stored(std::span<const std::string_view> pieces);

}  // namespace shoal::cli
