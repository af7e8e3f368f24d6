#include "sim/executor.hpp"

#include <cstring>

#include "protocol/plan_codec.hpp"
#include "scheduler/stage_kinds.hpp"
#include "wire/lease_codec.hpp"

namespace shoal::sim {
namespace {

/// A listing's or a planning's result, as the scheduler stores it.
struct Decision {
  std::uint64_t value = 0;
  std::uint64_t lesson_bytes = 0;
};

Decision decision_in(capnp::Data::Reader bytes) {
  Decision decision;
  require(bytes.size() == sizeof decision, "a stage lacks its refinement");
  std::memcpy(&decision, bytes.begin(), sizeof decision);
  return decision;
}

constexpr std::string_view lesson = "a type is too narrow";

}  // namespace

Executor::Executor(WorkerMachine& machine, Action on_exit)
    : machine_(machine), world_(machine.site().world), on_exit_(std::move(on_exit)) {}

LinkPtr Executor::connect(actors::LinkOwner worker) {
  Process& process = machine_.process();
  const auto [ours, theirs] =
      world_.connect({process, process.receive_frames([this](const Frame& frame) { on(frame); })},
                     {process, std::move(worker)});
  link_ = ours;
  return theirs;
}

void Executor::after(Duration delay, Action action) {
  machine_.process().after(delay, [this, action = std::move(action)] {
    if (!leaving_) action();
  });
}

void Executor::terminate() {
  if (cpu_ != 0 && task_ > lease_.tasks.first) report(Ending::none);
  leaving_ = true;
  machine_.process().after(world_.up_to(40ms), [this] { exit(); });
}

void Executor::crash() {
  world_.trace("an executor of {} crashes", machine_.process().name());
  audit_->excuse("has crashed");
  // Other ranks may be all that the scheduler hears of it.
  audit_->excuse("another rank");
  exit();
}

void Executor::exit() {
  if (!on_exit_) return;
  leaving_ = true;
  end_lease();
  link_->close();
  std::exchange(on_exit_, {})();
}

void Executor::on(const Frame& frame) {
  if (leaving_ || !frame) return;
  if (frame->isStage()) stage_ = frame;
  if (frame->isLease()) begin_lease(wire::decode_lease(frame->getLease()));
  if (frame->isRoster()) begin_task();
}

void Executor::begin_lease(const Lease& lease) {
  Site& site = machine_.site();
  lease_ = lease;
  task_ = lease.tasks.first;
  since_ = world_.now();
  audit_ = &site.audits.at(stage().getEnvironment().getFolder());
  cpu_ = amount_of(protocol::decode_resources(stage().getResources()), "cpu");
  machine_.require_room();
  if (!stage().hasGang()) return begin_task();
  const std::string secret(view(stage().getGang().getSecret()));
  gang_ = &site.gangs.try_emplace(secret, Rendezvous{++site.last_whim}).first->second;
  link_->send(Frame::encode(machine_.process().arenas, 0, [&](msg::Message::Builder out) {
    wire::encode_lease(lease, out.initCard().initLease());
  }));
}

void Executor::begin_task() {
  world_.trace("{} starts task {} of s{} of job {}", machine_.process().name(), task_, lease_.stage.index,
               raw(lease_.stage.job));
  audit_->on_task_started(lease_.stage.index, task_);
  inputs_.clear();
  read_.clear();
  if (job::listing_of(plan())) inputs_.push_back(decision_in(stage().getListing()).value);
  if (plan().refined_by) inputs_.push_back(decision_in(stage().getRefinement()).value);
  after(world_.up_to(habits().longest_task / 2), [this] { read(0, 0); });
}

void Executor::read(unsigned source, unsigned output) {
  const auto inputs = job::block_inputs(plan());
  if (source == inputs.size()) return after(world_.up_to(habits().longest_task / 2), [this] { work(); });
  const auto producer = stage().getSources()[source];
  const auto mode = inputs[source].mode;
  const TaskRange wanted = mode == job::BlockInput::Mode::share
                               ? share_of(producer.getTasks(), task_, stage().getTasks())
                               : TaskRange{0, producer.getTasks()};
  if (output == producer.getOutputs().size()) {
    audit_->on_read(producer.getStage(), wanted, read_);
    for (const Block& block : std::exchange(read_, {})) {
      require(mode != job::BlockInput::Mode::partition ||
                  audit_->result(block.value).partitions == stage().getTasks(),
              "s{} reads blocks that were partitioned for another width", lease_.stage.index);
      inputs_.push_back(block.value);
    }
    return read(source + 1, 0);
  }
  const auto held = producer.getOutputs()[output];
  if (wanted.empty() || held.getEndTask() <= wanted.first || held.getFirstTask() >= wanted.end)
    return read(source, output + 1);
  const WorkerId holder{held.getWorker()};
  machine_.reach(holder, [=, this](bool reached) {
    if (leaving_) return;
    const auto* blocks = machine_.site().workers.at(holder)->find(
        {lease_.stage.job, producer.getStage()}, {LeaseId{held.getLease()}, held.getFirstTask()});
    if (!reached || blocks == nullptr)
      return report(Ending::input_lost, "its input could not be fetched", holder);
    for (const Block& block : *blocks) {
      if (block.task >= wanted.first && block.task < wanted.end) read_.push_back(block);
    }
    read(source, output + 1);
  });
}

void Executor::work() {
  if (habits().learns && task_ == 0 && decision_in(stage().getRefinement()).lesson_bytes == 0)
    return report(Ending::failed, lesson);
  if (machine_.site().weather == Weather::storm && !scheduler::is_housekeeping(plan()) &&
      world_.one_in(200)) {
    audit_->excuse("it went wrong");
    audit_->excuse("another rank");
    return report(Ending::failed, "it went wrong");
  }
  if (scheduler::does<job::Discard>(plan())) audit_->discard();
  if (scheduler::does<job::Commit>(plan()) && !audit_->commit(stage().getSources()))
    return report(Ending::failed, "the staged files are gone");
  if (gang_ == nullptr) return finish_task();
  ++gang_->arrived;
  await_ranks();
}

void Executor::await_ranks() {
  if (gang_->arrived == stage().getTasks()) return finish_task();
  if (gang_->broken) return report(Ending::echo, "another rank has gone");
  after(5ms, [this] { await_ranks(); });
}

void Executor::finish_task() {
  const StageIndex index = lease_.stage.index;
  // Any plan gives the right answer, so it need not agree with its input.
  if (scheduler::refines(plan())) inputs_.clear();
  const std::uint64_t whim = gang_ != nullptr ? gang_->whim : ++machine_.site().last_whim;
  const auto value = audit_->on_task_finished(
      {index, task_, stage().getTasks(), stage().getPartitions(), habits().varies ? whim : 0, inputs_});
  if (gang_ == nullptr) audit_->on_work_done(index, {task_, task_ + 1});
  if (gang_ != nullptr && ++gang_->finished == stage().getTasks())
    audit_->on_work_done(index, {0, gang_->finished});

  if (scheduler::refines(plan())) {
    unreported_.refinement = value;
  } else if (scheduler::ends_in<files::Output>(plan())) {
    audit_->stage_file(lease_.id, value);
  } else if (scheduler::does<job::Chain>(plan()) && blocks_of(index, task_) != 0) {
    for (std::uint32_t number = 0; number < blocks_of(index, task_); ++number)
      unreported_.blocks.push_back({value, task_, number});
    unreported_.checksum += value;
  }
  if (++task_ == lease_.tasks.end) return report(Ending::finished);
  if (world_.one_in(4)) {
    // As when a lease has taken long: all but the present task are given back.
    lease_.tasks.end = task_ + 1;
    report(Ending::none);
  }
  begin_task();
}

void Executor::report(Ending ending, std::string_view failure, WorkerId lost_holder) {
  const auto& arenas = machine_.process().arenas;
  const auto& blocks = unreported_.blocks;
  auto publish = [&](msg::Message::Builder out) {
    out.initPublish().setFirstTask(lease_.tasks.first);
    auto entries = out.getPublish().initEntries(blocks.size());
    for (unsigned i = 0; i < blocks.size(); ++i) {
      entries[i].setSegment(blocks[i].value);
      entries[i].setTask(blocks[i].task);
      entries[i].setOffset(blocks[i].number);
    }
  };
  if (!blocks.empty()) link_->send(Frame::encode(arenas, 24 * blocks.size(), publish));
  link_->send(Frame::encode(arenas, 256, [&](msg::Message::Builder out) {
    auto message = out.initReport();
    wire::encode_lease(lease_, message.initLease());
    message.setDoneEnd(task_);
    message.setEnding(static_cast<msg::Report::Ending>(ending));
    if (!failure.empty())
      blocks::encode_failure({Fault::failed, std::string(failure)}, message.initFailure());
    if (failure == lesson) message.setLesson(as_data(lesson));
    message.setLostHolder(raw(lost_holder));
    message.setOutputBytes(blocks.size() * 64 * kib);
    message.setChecksum(unreported_.checksum);
    message.setBusyNanoseconds((world_.now() - since_).count());
    if (unreported_.refinement) fill_refinement(*unreported_.refinement, message);
  }));
  unreported_ = {};
  lease_.tasks.first = task_;
  since_ = world_.now();
  if (ending != Ending::none) end_lease();
}

void Executor::fill_refinement(std::uint64_t value, msg::Report::Builder out) const {
  const Decision decision{value, stage().getRefinement().size()};
  auto refinement = out.getRefinement();
  refinement.setData(kj::arrayPtr(&decision, 1).asBytes());
  refinement.setTasks(1 + value % 8);
  auto steps = refinement.initSteps(job::query_rounds + 1);
  steps[0].setTasks(1 + value % 5);
  steps[job::query_rounds].setTasks(1 + value % 3);
}

void Executor::end_lease() {
  cpu_ = 0;
  if (gang_ != nullptr) std::exchange(gang_, nullptr)->broken = true;
}

}  // namespace shoal::sim
