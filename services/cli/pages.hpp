#pragma once

#include "cli/client.hpp"

namespace shoal::cli {

/// Passes a job's stored logs or output to `take`, page by page. `choose` says which. With `follow` it goes
/// on until the job has ended, and otherwise until nothing more is stored.
void read_pages(Client& client, std::uint64_t job, bool follow,
                kj::FunctionParam<void(msg::ReadPage::Builder)> choose,
                kj::FunctionParam<void(std::span<const std::string_view>)> take);

}  // namespace shoal::cli
