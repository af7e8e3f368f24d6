#include "protocol/control_codec.hpp"

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/overloaded.hpp"
#include "base/system.hpp"
#include "base/unix_time.hpp"
#include "protocol/plan_codec.hpp"
#include "wire/lease_codec.hpp"

namespace shoal::protocol {
namespace {

using Builder = msg::Message::Builder;

std::string_view bytes_of(const std::shared_ptr<const scheduler::Refinement>& refinement) {
  return refinement ? std::string_view(refinement->bytes) : std::string_view();
}

void encode_source(const scheduler::Brief::Source& source, msg::Stage::Source::Builder out) {
  out.setStage(source.stage);
  out.setTasks(source.tasks);
  out.setOffsets(kj::arrayPtr(source.offsets.data(), source.offsets.size()));
  out.setFirstAttempts(source.first_attempts);
  auto outputs = out.initOutputs(source.outputs.size());
  for (unsigned i = 0; const auto& output : source.outputs) {
    auto item = outputs[i++];
    item.setLease(raw(output.lease));
    item.setWorker(raw(output.worker));
    item.setBytes(output.bytes);
    item.setFirstTask(output.tasks.range.first);
    item.setEndTask(output.tasks.range.end);
  }
}

std::size_t bytes_for_list(const std::vector<std::string>& list) {
  std::size_t bytes = 0;
  for (const auto& item : list) bytes += 16 + item.size();
  return bytes;
}

void encode_list(const std::vector<std::string>& list, capnp::List<capnp::Data>::Builder out) {
  for (unsigned i = 0; i < out.size(); ++i) out.set(i, as_data(list[i]));
}

void encode_gang(const scheduler::Brief::Gang& gang, msg::Stage::Gang::Builder out) {
  const std::array secret{random_u64(), random_u64(), random_u64(), random_u64()};
  out.setSecret(kj::arrayPtr(secret.data(), secret.size()).asBytes());
  auto workers = out.initWorkers(gang.workers.size());
  for (unsigned i = 0; i < workers.size(); ++i) workers.set(i, raw(gang.workers[i]));
  encode_list(gang.listings, out.initListings(gang.listings.size()));
}

void encode_move(const scheduler::Moved& moved, msg::Move::Builder out) {
  out.setJob(raw(moved.stage.job));
  out.setStage(moved.stage.index);
  encode(moved.outputs, out.initOutputs(moved.outputs.size()));
  out.setSource(raw(moved.source));
  out.setTarget(raw(moved.target));
}

/// Reports may come from users' programs, and sums of these must not overflow.
Duration within(std::int64_t nanoseconds, std::chrono::years most) {
  return std::clamp<Duration>(Duration(nanoseconds), {}, most);
}

Duration length_of(std::int64_t nanoseconds) { return within(nanoseconds, std::chrono::years(1)); }

scheduler::Report::Measures decode_measures(msg::Report::Reader report) {
  return {.ended_unix = within(report.getEndedUnixNanoseconds(), std::chrono::years(200)),
          .cut_off = length_of(report.getCutOffNanoseconds()),
          .slowest_task = report.getSlowestTask(),
          .slowest = length_of(report.getSlowestNanoseconds()),
          .peak_memory_bytes = report.getPeakMemoryBytes(),
          .block_bytes_read = report.getCounters().getBlockBytesRead(),
          .spilled_bytes = report.getCounters().getOperatorBytesSpilled()};
}

void encode_end(const worker::ReportEnd& end, msg::Report::Builder out) {
  wire::encode_lease(end.lease, out.initLease());
  out.setDoneEnd(end.lease.tasks.first);
  out.setEnding(static_cast<msg::Report::Ending>(end.ending));
  if (!end.cause.empty()) blocks::encode_failure({Fault::failed, end.cause}, out.initFailure());
  out.setEndedUnixNanoseconds(unix_now().count());
  out.setCutOffNanoseconds(end.ran_for.count());
}

Frame encode_interrupted(const Arenas& arenas, const scheduler::Interrupted& open) {
  const worker::ReportEnd end{open.lease, open.worker_lost ? Ending::input_lost : Ending::stopped,
                              open.worker_lost ? "its worker was lost" : "", Time::clock::now() - open.since};
  return Frame::encode(arenas, end.cause.size(),
                       [&](Builder out) { encode_end(end, out.initInterrupted()); });
}

scheduler::Interrupted decode_interrupted(msg::Report::Reader message) {
  const auto report = decode(message);
  return {{report.lease, from_unix(report.started_unix())}, report.ending == Ending::input_lost};
}

}  // namespace

Frame encode_hello(const Arenas& arenas, const scheduler::WorkerOffer& offer,
                   const std::deque<Frame>& reports, const std::vector<Lease>& leases,
                   const std::vector<std::uint64_t>& jobs) {
  auto bytes = offer.name.size() + offer.account.size() + offer.data_address.size() +
               bytes_for(offer.resources) + bytes_for(offer.labels) + 48 * leases.size() + 8 * jobs.size();
  for (const auto& report : reports) bytes += 8 + report.bytes().size();
  return Frame::encode(arenas, bytes, [&](Builder out) {
    auto hello = out.initHello();
    hello.setProtocolVersion(msg::PROTOCOL_VERSION);
    hello.setWorker(raw(offer.id));
    hello.setName(offer.name);
    hello.setAccount(offer.account);
    hello.setDataAddress(offer.data_address);
    encode(offer.resources, hello.initResources(offer.resources.size()));
    encode(offer.labels, hello.initLabels(offer.labels.size()));
    hello.setJobs(kj::arrayPtr(jobs.data(), jobs.size()));
    auto report_list = hello.initReports(reports.size());
    for (unsigned i = 0; i < reports.size(); ++i) report_list.set(i, as_data(reports[i].bytes()));
    auto lease_list = hello.initLeases(leases.size());
    for (unsigned i = 0; i < leases.size(); ++i) wire::encode_lease(leases[i], lease_list[i]);
  });
}

scheduler::WorkerOffer decode_offer(msg::Hello::Reader hello) {
  if (hello.getProtocolVersion() != msg::PROTOCOL_VERSION) {
    fail(Fault::invalid,
         "the worker speaks protocol {} and the scheduler {}; run one version of Shoal on both",
         hello.getProtocolVersion(), msg::PROTOCOL_VERSION);
  }
  scheduler::WorkerOffer offer{WorkerId{hello.getWorker()},     hello.getName(),
                               hello.getDataAddress(),          decode_resources(hello.getResources()),
                               decode_pairs(hello.getLabels()), hello.getAccount()};
  for (const auto& [name, amount] : offer.resources) {
    if (amount < 0 || amount > max_amount) fail(Fault::invalid, "the worker offers an impossible amount");
  }
  return offer;
}

Frame encode_welcome(const Arenas& arenas, Epoch epoch, bool adopted, Duration timeout) {
  return Frame::encode(arenas, 0, [&](Builder out) {
    auto welcome = out.initWelcome();
    welcome.setEpoch(raw(epoch));
    welcome.setAdopted(adopted);
    welcome.setTimeoutNanoseconds(timeout.count());
  });
}

Frame encode(const Arenas& arenas, const scheduler::Brief& brief, msg::StoredJob::Reader job, Epoch epoch) {
  const auto plan = job.getSubmit().getPlan().getStages()[brief.stage.index];
  const auto environment = job.getSubmit().getEnvironment();
  auto bytes = blocks::encoded_bytes(plan) + blocks::encoded_bytes(environment) + job.getAccount().size() +
               bytes_for(brief.resources) + bytes_of(brief.listing).size() +
               bytes_of(brief.refinement).size();
  bytes += bytes_for_list(brief.rows);
  if (brief.gang) bytes += 80 + 8 * brief.gang->workers.size() + bytes_for_list(brief.gang->listings);
  for (const auto& source : brief.sources)
    bytes += 48 + 32 * source.outputs.size() + 8 * source.offsets.size();
  for (const auto& [worker, address] : brief.holders) bytes += 24 + address.size();

  return Frame::encode(arenas, bytes, [&](Builder out) {
    auto stage = out.initStage();
    stage.setJob(raw(brief.stage.job));
    stage.setIndex(brief.stage.index);
    stage.setEpoch(raw(epoch));
    stage.setName(plan.getName());
    stage.setWork(plan.getWork());
    stage.setTasks(brief.tasks);
    stage.setPartitions(brief.partitions);
    encode(brief.resources, stage.initResources(brief.resources.size()));
    stage.setTimeLimitNanoseconds(plan.getTimeLimitNanoseconds());
    stage.setAccount(job.getAccount());
    stage.setEnvironment(environment);
    stage.setToken(job.getToken());
    stage.setClusterCores(brief.cluster_cores);
    stage.setLargestWorkerCores(brief.largest_worker_cores);
    stage.setMeasurePartitions(brief.measure_partitions);
    stage.setListing(as_data(bytes_of(brief.listing)));
    stage.setRefinement(as_data(bytes_of(brief.refinement)));
    encode_list(brief.rows, stage.initRows(brief.rows.size()));
    if (brief.gang) encode_gang(*brief.gang, stage.initGang());
    stage.setProgram(plan.getProgram());
    stage.setEncryptData(brief.encrypt_data);
    stage.setInputChecksum(brief.input_checksum);
    stage.setComesAfter(plan.getAfter().size() != 0);
    stage.setRerun(plan.getRerun());
    stage.setJobSucceeded(brief.job_succeeded);
    auto source_out = stage.initSources(brief.sources.size());
    for (unsigned i = 0; i < brief.sources.size(); ++i) encode_source(brief.sources[i], source_out[i]);
    auto holders = stage.initHolders(brief.holders.size());
    for (unsigned i = 0; const auto& [worker, address] : brief.holders) {
      holders[i].setWorker(raw(worker));
      holders[i++].setDataAddress(address);
    }
  });
}

Frame encode(const Arenas& arenas, const Lease& lease) {
  return Frame::encode(arenas, 0, [&](Builder out) { wire::encode_lease(lease, out.initLease()); });
}

worker::Assignment decode_assignment(msg::Lease::Reader lease, msg::Stage::Reader stage) {
  const Duration limit{stage.getTimeLimitNanoseconds()};
  return {wire::decode_lease(lease), stage.getAccount(), decode_resources(stage.getResources()),
          limit > Duration::zero() ? std::optional(limit) : std::nullopt, stage.getProgram()};
}

Frame encode(const Arenas& arenas, const worker::Assign& assign, const WorkerNames& worker) {
  const auto bytes =
      worker.name.size() + worker.listen_host.size() + worker.advertised_host.size() + assign.gpus.size();
  return Frame::encode(arenas, bytes, [&](Builder out) {
    auto slot = out.initSlot();
    slot.setWorkerName(worker.name);
    slot.setListenHost(worker.listen_host);
    slot.setAdvertisedHost(worker.advertised_host);
    slot.setGpus(assign.gpus);
    slot.setMemoryBytes(assign.memory_bytes);
  });
}

scheduler::Card decode(msg::Card::Reader card) {
  if (card.getBytes().size() > max_card_bytes) fail(Fault::failed, "a rank's card is too long");
  return {wire::decode_lease(card.getLease()), std::string(view(card.getBytes()))};
}

Frame encode(const Arenas& arenas, const scheduler::Roster& roster) {
  return Frame::encode(arenas, bytes_for_list(roster.cards), [&](Builder out) {
    auto message = out.initRoster();
    message.setJob(raw(roster.stage.job));
    message.setStage(roster.stage.index);
    message.setAttempt(roster.attempt);
    encode_list(roster.cards, message.initCards(roster.cards.size()));
  });
}

void encode(const std::vector<blocks::OutputName>& names, capnp::List<msg::Fetch::OutputName>::Builder out) {
  for (unsigned i = 0; const auto& name : names) {
    out[i].setLease(raw(name.lease));
    out[i++].setFirstTask(name.first_task);
  }
}

std::vector<blocks::OutputName> decode(capnp::List<msg::Fetch::OutputName>::Reader names) {
  std::vector<blocks::OutputName> outputs;
  for (const auto name : names) outputs.push_back({LeaseId{name.getLease()}, name.getFirstTask()});
  return outputs;
}

Frame encode(const Arenas& arenas, const scheduler::Release& release) {
  return Frame::encode(arenas, 16 * release.outputs.size(), [&](Builder out) {
    auto message = out.initRelease();
    message.setJob(raw(release.job));
    if (release.stage) message.setStage(*release.stage);
    encode(release.outputs, message.initOutputs(release.outputs.size()));
  });
}

Frame encode(const Arenas& arenas, const scheduler::Move& move) {
  const auto bytes = 16 * move.outputs.size() + move.source_address.size() + move.account.size();
  return Frame::encode(arenas, bytes, [&](Builder out) {
    auto message = out.initMove();
    encode_move(move, message);
    message.setSourceAddress(move.source_address);
    message.setAccount(move.account);
    message.setEncryptData(move.encrypt_data);
  });
}

Frame encode_moved(const Arenas& arenas, const scheduler::Moved& moved, const std::string& problem) {
  return Frame::encode(arenas, 16 * moved.outputs.size() + problem.size(), [&](Builder out) {
    encode_move(moved, out.initMoved());
    out.getMoved().setProblem(problem);
  });
}

scheduler::Moved decode(msg::Move::Reader move) {
  return {{JobId{move.getJob()}, move.getStage()},
          decode(move.getOutputs()),
          WorkerId{move.getSource()},
          WorkerId{move.getTarget()}};
}

Frame encode(const Arenas& arenas, const wire::Trust& trust) {
  const std::vector spared(trust.spared.begin(), trust.spared.end());
  return Frame::encode(arenas, 8 * spared.size(), [&](Builder out) {
    auto message = out.initTrust();
    message.setGeneration(trust.generation);
    message.setSpared(kj::arrayPtr(spared.data(), spared.size()));
  });
}

wire::Trust decode(msg::Trust::Reader trust) {
  const auto spared = numbers_of(trust.getSpared());
  return {trust.getGeneration(), {spared.begin(), spared.end()}};
}

Frame encode(const Arenas& arenas, const worker::ReportEnd& end) {
  return Frame::encode(arenas, end.cause.size(), [&](Builder out) { encode_end(end, out.initReport()); });
}

scheduler::Report decode(msg::Report::Reader report) {
  const auto refinement = report.getRefinement();
  std::vector<StepSize> steps;
  for (const auto step : refinement.getSteps()) {
    if (steps.size() > job::query_rounds) break;
    steps.push_back(
        {std::min(step.getTasks(), job::max_tasks), std::max(step.getPartitions(), 1U), step.getCores()});
  }
  return {.lease = wire::decode_lease(report.getLease()),
          .done_end = report.getDoneEnd(),
          .ending = static_cast<Ending>(report.getEnding()),
          .failure =
              report.hasFailure() ? std::optional(blocks::decode_failure(report.getFailure())) : std::nullopt,
          .lost_holder = WorkerId{report.getLostHolder()},
          .output_bytes = report.getOutputBytes(),
          .checksum = report.getChecksum(),
          .busy = length_of(report.getBusyNanoseconds()),
          .sync = Duration{report.getSyncNanoseconds()},
          .refinement = {std::string(view(refinement.getData())), refinement.getTasks(),
                         refinement.getInputBytes(), std::move(steps)},
          .partition_bytes = numbers_of(report.getPartitionBytes()),
          .lesson = std::string(view(report.getLesson())),
          .measures = decode_measures(report)};
}

Frame encode_printed(const Arenas& arenas, JobId job, scheduler::PrintPosition position) {
  return Frame::encode(arenas, 0, [&](msg::Message::Builder out) {
    auto printed = out.initPrinted();
    printed.setJob(raw(job));
    printed.setStages(position.stages);
    printed.setNextTask(position.next_task);
    printed.setBlocks(position.blocks);
    printed.setLease(raw(position.lease));
  });
}

scheduler::PrintPosition decode(msg::Printed::Reader printed) {
  return {printed.getStages(), printed.getNextTask(), printed.getBlocks(), LeaseId{printed.getLease()}};
}

Frame encode(const Arenas& arenas, const scheduler::Record& record) {
  return std::visit(
      Overloaded{
          [&](const scheduler::WidthDecided& decided) {
            return Frame::encode(arenas, 0, [&](Builder out) {
              auto width = out.initWidth();
              width.setStage(decided.stage);
              width.setTasks(decided.tasks);
            });
          },
          [&](const scheduler::BlocksLost& lost) {
            return simple(arenas, &Builder::setLost, raw(lost.worker));
          },
          [&](const scheduler::Moved& moved) { return encode_moved(arenas, moved); },
          [&](scheduler::PrintPosition position) { return encode_printed(arenas, record.job, position); },
          [&](const scheduler::Cancelled&) { return simple(arenas, &Builder::setCancel, raw(record.job)); },
          [&](const scheduler::Interrupted& open) { return encode_interrupted(arenas, open); },
          [&](const Error& error) { return blocks::failure_frame(arenas, error); }},
      record.entry);
}

scheduler::JournalEntry decode_journal_entry(const Frame& frame) {
  if (frame->isReport()) return decode(frame->getReport());
  if (frame->isWidth())
    return scheduler::WidthDecided{frame->getWidth().getStage(), frame->getWidth().getTasks()};
  if (frame->isLost()) return scheduler::BlocksLost{WorkerId{frame->getLost()}};
  if (frame->isMoved()) return decode(frame->getMoved());
  if (frame->isPrinted()) return decode(frame->getPrinted());
  if (frame->isCancel()) return scheduler::Cancelled{};
  if (frame->isInterrupted()) return decode_interrupted(frame->getInterrupted());
  if (frame->isFailure()) return blocks::decode_failure(frame->getFailure());
  fail(Fault::failed, "a stored job's journal has an entry of an unknown kind");
}

}  // namespace shoal::protocol
