#pragma once

#include <span>

#include "protocol/control_codec.hpp"
#include "scheduler/cluster.hpp"

/// The scheduler's answers to the command line.
namespace shoal::protocol {

Frame encode_stored_job(const Arenas& arenas, msg::Submit::Reader submit, const std::string& account,
                        std::uint64_t token, Duration since_unix_epoch);

/// A `submit` of a stored job again, with nobody attached. It resumes if the job kept going.
Frame encode_retry(const Arenas& arenas, msg::Submit::Reader submit);

Frame encode(const Arenas& arenas, const scheduler::JobStatus& status, Duration submitted_since_unix_epoch,
             Duration elapsed);
/// From `jobStatus` frames. The second leaves out their stages and failures.
Frame encode_whole_jobs(const Arenas& arenas, std::span<const Frame> statuses);
Frame encode_jobs(const Arenas& arenas, std::span<const Frame> statuses);

Frame encode_nodes(const Arenas& arenas, const placement::Snapshot& snapshot,
                   const scheduler::Cluster& cluster);
Frame encode_queues(const Arenas& arenas, const placement::Snapshot& snapshot);
Frame encode_explanation(const Arenas& arenas, const std::string& text);

struct LogSource {
  std::string stage;
  TaskIndex task = 0;
  std::uint32_t attempt = 0;
};
Frame encode_page(const Arenas& arenas, std::span<const std::string> chunks, std::uint64_t cursor,
                  bool job_ended, std::span<const LogSource> sources = {});
/// A line of Shoal's own among a job's logs.
Frame encode_notice(const Arenas& arenas, JobId job, std::string_view text);

}  // namespace shoal::protocol
