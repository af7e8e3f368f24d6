#include "sim/worker_machine.hpp"

#include <algorithm>

#include "protocol/data_codec.hpp"
#include "sim/executor.hpp"

namespace shoal::sim {

using actors::FeederActor;
using actors::KeeperActor;
using actors::WorkerActor;

class WorkerMachine::Host final : public actors::ExecutorHost {
 public:
  explicit Host(WorkerMachine& machine) : machine_(machine) {}

  std::shared_ptr<blocks::Pool> pool_of(const std::string& /*account*/) override { return nullptr; }
  LinkPtr spawn(const worker::Spawn& spawn, actors::LinkOwner owner, Action on_exit) override {
    auto& executor = machine_.executors_[spawn.executor] =
        std::make_unique<Executor>(machine_, std::move(on_exit));
    return executor->connect(std::move(owner));
  }
  void signal(const worker::Signal& signal) override {
    Executor& executor = *machine_.executors_.at(signal.executor);
    signal.force ? executor.exit() : executor.terminate();
  }
  void prepare(const worker::Assign& /*assign*/, msg::Stage::Reader /*stage*/) override {}
  [[nodiscard]] bool exceeds_memory(worker::ExecutorId /*executor*/) const override { return false; }
  void kill_orphans(worker::ExecutorId /*executor*/) override {}
  worker::Exit reap(worker::ExecutorId /*executor*/) override { return {"has crashed"}; }
  void remove_scratch(const std::string& /*name*/) override {}

 private:
  WorkerMachine& machine_;
};

WorkerMachine::WorkerMachine(Site& site, WorkerId id, std::string name, std::uint32_t cores)
    : site_(site), process_(site.world.start(std::move(name))), cpu_(cores * whole_unit) {
  const NamedResources resources{{"cpu", cpu_}, {"memory", gib}};
  actor_ = process_.spawn<WorkerActor>(
      actors::Home::loop,
      WorkerActor::Setup{
          {id, process_.name(), {}, resources},
          {resources},
          std::make_unique<Host>(*this),
          process_.receive<KeeperActor::Message>([this](auto& request) { keep(request); }),
          process_.receive<FeederActor::Message>([this](const auto& request) {
            if (const auto* move = std::get_if<FeederActor::TakeOver>(&request)) take_over(*move);
          }),
          [this](bool refused) { process_.after(refused ? 100ms : 0ms, [this] { join(); }); }});
  site.world.trace("{} starts as worker {}, with {} cores", process_.name(), raw(id), cores);
  join();
}

WorkerMachine::~WorkerMachine() = default;

void WorkerMachine::join() {
  site_.scheduler.dial(process_, {wire::Role::worker, process_.name()}, *actor_,
                       [this](LinkPtr link) { actor_->send(WorkerActor::Join{std::move(link)}); });
}

void WorkerMachine::kill() {
  site_.world.kill(process_);
  for (const auto& [id, executor] : executors_) executor->exit();
  outputs_.clear();
}

void WorkerMachine::crash_an_executor() {
  const auto busy =
      std::ranges::find_if(executors_, [](const auto& entry) { return entry.second->cpu() != 0; });
  if (busy != executors_.end()) busy->second->crash();
}

const std::vector<Block>* WorkerMachine::find(StageId stage, blocks::OutputName name) const {
  const auto found = outputs_.find({stage, name});
  return found == outputs_.end() ? nullptr : &found->second;
}

void WorkerMachine::reach(WorkerId holder, const std::function<void(bool)>& done, int tries) {
  const WorkerMachine& other = *site_.workers.at(holder);
  const bool parted = process_.now() < std::max(unreachable_until_, other.unreachable_until_);
  if (&other == this || !(parted || other.process_.frozen())) return done(true);
  if (tries == 0) return done(false);
  process_.after(10ms, [=, this] { reach(holder, done, tries - 1); });
}

void WorkerMachine::keep(KeeperActor::Message& request) {
  if (const auto* fetch = std::get_if<actors::Received>(&request)) serve(*fetch);
  if (const auto* published = std::get_if<actors::FromExecutor>(&request)) {
    const StageId stage{JobId{published->stage->getStage().getJob()},
                        published->stage->getStage().getIndex()};
    const auto index = published->frame->getPublish();
    auto& blocks = outputs_[{stage, {published->lease, index.getFirstTask()}}] = {};
    for (const auto entry : index.getEntries())
      blocks.push_back({entry.getSegment(), entry.getTask(), entry.getOffset()});
  }
  if (const auto* drop = std::get_if<KeeperActor::Drop>(&request)) {
    std::erase_if(outputs_, [&](const auto& entry) {
      const auto& [stage, name] = entry.first;
      return drop->job.value_or(stage.job) == stage.job && drop->stage.value_or(stage.index) == stage.index &&
             (drop->outputs.empty() || std::ranges::count(drop->outputs, name) != 0);
    });
  }
}

void WorkerMachine::serve(const actors::Received& fetch) {
  const auto request = protocol::decode(fetch.frame->getFetch());
  const auto bytes = std::make_shared<std::string>();
  blocks::FetchProgress progress{.skip_blocks = request.skip_blocks};
  auto credit = 1 + site_.world.below(12);
  for (const auto name : request.outputs) {
    const auto* held = find(request.stage, name);
    if (held == nullptr) {
      progress = {.problem = "the worker no longer has them"};
      break;
    }
    auto next = std::ranges::lower_bound(*held, request.tasks.first, {}, &Block::task);
    for (next += std::min<std::ptrdiff_t>(progress.skip_blocks, held->end() - next);
         next != held->end() && credit != 0; ++next, --credit, ++progress.skip_blocks) {
      bytes->append(reinterpret_cast<const char*>(&*next), sizeof(Block));
    }
    if (next != held->end()) break;
    progress = {progress.finished_outputs + 1};
  }
  auto fill = [&](msg::Message::Builder out) {
    auto fetched = out.initFetched();
    fetched.setId(fetch.frame->getFetch().getId());
    fetched.setJob(raw(request.stage.job));
    fetched.setFinishedOutputs(progress.finished_outputs);
    fetched.setSkipBlocks(progress.skip_blocks);
    fetched.setProblem(progress.problem);
  };
  fetch.link->send(Frame::encode(process_.arenas, 0, fill, {{*bytes}, bytes}));
}

void WorkerMachine::take_over(const FeederActor::TakeOver& request) {
  const auto move = protocol::decode(request.move->getMove());
  const auto copy = [this, move, done = request.done](bool reached) {
    for (const auto name : move.outputs) {
      const auto* blocks = reached ? site_.workers.at(move.source)->find(move.stage, name) : nullptr;
      if (blocks == nullptr) return done("they are not to be had");
      outputs_[{move.stage, name}] = *blocks;
    }
    done({});
  };
  process_.after(site_.world.delay(), [this, source = move.source, copy] { reach(source, copy); });
}

void WorkerMachine::require_room() const {
  Amount used = 0;
  for (const auto& [id, executor] : executors_) used += executor->cpu();
  require(used <= cpu_, "{} runs more than its cores hold", process_.name());
}

bool WorkerMachine::holds_anything() const {
  return !outputs_.empty() ||
         std::ranges::any_of(executors_, [](const auto& entry) { return entry.second->cpu() != 0; });
}

}  // namespace shoal::sim
