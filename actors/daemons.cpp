#include "actors/daemons.hpp"

#include <poll.h>
#include <pwd.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "actors/joiner.hpp"
#include "actors/scheduler_actor.hpp"
#include "base/error.hpp"
#include "base/log.hpp"
#include "base/processes.hpp"
#include "base/signals.hpp"
#include "base/text.hpp"
#include "base/timespec.hpp"
#include "executor/executor.hpp"
#include "job/cluster_config.hpp"
#include "operators/gangs.hpp"
#include "operators/registry.hpp"
#include "sql/query_source.hpp"
#include "wire/sockets.hpp"

namespace shoal::actors {
namespace {

/// An embedded job's first tasks find this many executors starting already.
constexpr Amount warm_executors = 2;
constexpr Duration refused_pause = std::chrono::seconds(3);

std::string host_name() {
  std::array<char, 256> name{};
  checked(::gethostname(name.data(), name.size() - 1), "cannot learn the host's name");
  return name.data();
}

/// Empty for root.
std::string own_account() {
  if (::geteuid() == 0) return {};
  const passwd* entry = ::getpwuid(::geteuid());
  return entry != nullptr ? entry->pw_name : fmt::format("#{}", ::geteuid());
}

/// The usual soft limit is less than the links of a large cluster.
void allow_all_descriptors() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

/// The absolute path of a folder that is known to open, since the nursery keeps no descriptor.
std::string temporary_folder() {
  return std::filesystem::read_symlink(path_of(open_temporary_folder().get()));
}

Premises open_premises(const std::string& folder, bool embedded) {
  // A command may be one of many processes in its cgroup, and has no business moving itself.
  Premises premises{
      embedded ? std::nullopt : worker::claim_delegated_cgroup(), worker::Scratch(folder), {}, embedded};
  premises.nursery = std::make_unique<worker::Nursery>(
      [](const std::string& account) {
        executor::run(
            {operators::built_in(), operators::built_in_gangs(), built_in_formats(), sql::make_query_source},
            account);
      },
      [&] { worker::clear_scratch(premises.scratch.path()); });
  return premises;
}

WorkerActor::Setup set_up_worker(Runtime& runtime, std::string name, const Offer& offer, Premises premises) {
  auto machine = worker::discover_machine();
  for (const auto& [resource, amount] : offer.resources) machine.resources[resource] = amount;
  TypeTable().enter(machine.resources);  // Throws if there are too many types.
  const WorkerId id{random_u64() | 1};
  const auto keeper = runtime.spawn<KeeperActor>(Home::loop);
  const auto feeder = runtime.spawn<FeederActor>(Home::loop, id, keeper);
  return {{id, std::move(name), {}, machine.resources, offer.labels},
          machine,
          make_process_host(runtime, std::move(premises), amount_of(machine.resources, "memory"), keeper),
          keeper,
          feeder};
}

/// Sends a request that calls back. Returns false if a signal or the time limit comes first.
template <class Send>
bool await_answer(int signals, std::optional<Duration> time_limit, Send send) {
  const auto answered = std::make_shared<Fd>(checked(::eventfd(0, EFD_CLOEXEC), "cannot wait"));
  send([answered] { ::eventfd_write(answered->get(), 1); });
  std::array<pollfd, 2> watched{{{answered->get(), POLLIN}, {signals, POLLIN}}};
  const timespec timeout = to_timespec(time_limit.value_or(Duration{}));
  TEMP_FAILURE_RETRY(::ppoll(watched.data(), watched.size(), time_limit ? &timeout : nullptr, nullptr));
  return watched[0].revents != 0;
}

void serve_until_told(Runtime& runtime, const Address<WorkerActor::Message>& worker, int signals,
                      const WorkerOptions& options) {
  const auto drain = [&](std::optional<Duration> time_limit) {
    return await_answer(signals, time_limit,
                        [&](const auto& done) { worker.send(WorkerActor::Drain{done}); });
  };
  const auto idle = options.idle_time;
  if (idle && await_answer(signals, {}, [&](const auto& done) {
        worker.send_at(runtime.now() + *idle, WorkerActor::AwaitIdle{*idle, done});
      })) {
    log::info("draining, after {} with no task", format_duration(*idle));
    if (drain({})) return;
  }
  if (take_signal(signals) != SIGTERM) return;
  log::info("draining, for up to {}", format_duration(options.drain_time));
  drain(options.drain_time);
}

void leave(const Address<WorkerActor::Message>& worker) {
  WorkerActor::Leave request;
  const auto done = request.done.get_future();
  worker.send(std::move(request));
  done.wait();
}

template <class Actor>
metrics::Figures inspect(const Address<typename Actor::Message>& actor) {
  typename Actor::Inspect request;
  auto figures = request.figures.get_future();
  actor.send(std::move(request));
  return figures.get();
}

EmbeddedCluster wire_embedded(const ClusterConfig& config, const Offer& offer, Premises premises) {
  auto& runtime = Runtime::start();
  auto setup = set_up_worker(runtime, host_name(), offer, std::move(premises));
  const auto name = setup.offer.name;
  const auto cores = amount_of(setup.machine.resources, "cpu") / whole_unit;
  const auto worker = runtime.spawn<WorkerActor>(Home::loop, std::move(setup));
  const auto scheduler = runtime.spawn<SchedulerActor>(Home::loop, SchedulerActor::Setup{config});

  auto [ours, theirs] = make_socket_pair();
  // The loop delivers all messages between its actors before it reads a socket, so the worker joins first.
  runtime.defer([=, client = theirs.release()] {
    const auto [schedulers, workers] = make_direct_link(scheduler, worker);
    scheduler.send(SchedulerActor::Start{});
    scheduler.send(SchedulerActor::Connected{schedulers, {wire::Role::worker, name}});
    worker.send(WorkerActor::WarmUp{static_cast<std::uint32_t>(std::min(cores, warm_executors))});
    worker.send(WorkerActor::Join{workers});
    scheduler.send(Accepted{std::make_unique<wire::PlainStream>(Fd(client)), {wire::Role::admin, "admin"}});
  });
  return {std::move(ours), [worker] { leave(worker); }};
}

}  // namespace

void run_scheduler(const SchedulerOptions& options) {
  const auto signals = catch_stop_signals();
  allow_all_descriptors();
  log::enable(options.json_log);
  SchedulerActor::Setup setup{.config_path = options.config_path};
  if (options.config_path) setup.config = job::read_cluster_config(*options.config_path);
  auto store = std::make_unique<store::Store>(options.folder);
  auto socket = wire::listen_on(options.listen);
  const wire::Address advertised{
      options.advertise.value_or(is_wildcard(options.listen) ? host_name() : options.listen.host),
      wire::local_address(socket.get()).port};
  const auto keys = wire::open_scheduler_keys(options.folder, advertised, options.worker_access_path);
  setup.registrar = {keys, store->users(), store->spared_workers()};
  setup.drained_workers = store->drained_workers();
  setup.epoch = store->next_epoch();
  setup.last_job = store->highest_job_id();
  SchedulerActor::Start start{store->unfinished_jobs(), store->workers()};

  auto& runtime = Runtime::start();
  JobDesk::check_recoverable(runtime.arenas, setup.config, start.jobs);
  setup.store = runtime.spawn<StoreActor>(Home::pool, std::move(store));
  const auto scheduler = runtime.spawn<SchedulerActor>(Home::loop, std::move(setup));
  const auto read_figures = [scheduler, folder = options.folder] {
    auto figures = inspect<SchedulerActor>(scheduler);
    // Here, since the loop must not wait for the disk.
    std::get<metrics::SchedulerFigures>(figures).store.size_bytes = store::size_bytes(folder);
    return figures;
  };
  if (options.metrics) metrics::serve(*options.metrics, read_figures);
  scheduler.send(std::move(start));
  runtime.spawn<Listener>(Home::loop, std::move(socket), wire::TlsContext(keys.credentials), scheduler)
      .send(Listener::Resume{});
  log::info("listening at {}; commands reach it with --access {}/admin.access", to_string(advertised),
            options.folder);

  // Nothing was acknowledged before it was stored, so there is nothing to finish.
  take_signal(signals.get());
  ::_exit(0);
}

void run_worker(const WorkerOptions& options) {
  const auto signals = catch_stop_signals();
  log::enable(options.json_log);
  std::error_code error;
  std::filesystem::create_directories(options.folder, error);
  if (error) fail(Fault::invalid, "cannot make the folder {}: {}", quote(options.folder), error.message());
  wire::load_openssl();
  auto premises = open_premises(options.folder, false);
  allow_all_descriptors();
  log::info("stated memory is enforced by {}",
            premises.cgroup ? "cgroups in " + premises.cgroup->folder : "watching processes");
  auto access = wire::load_access(options.access_path);
  if (identity_of(access.credentials).role != wire::Role::enrolment) {
    fail(Fault::invalid, "{} is not for workers; use the scheduler's worker.access",
         quote(options.access_path));
  }
  const auto name = options.name.value_or(host_name());
  auto data_socket = options.listen ? wire::listen_on(*options.listen) : Fd();

  auto& runtime = Runtime::start();
  auto setup = set_up_worker(runtime, name, options.offer, std::move(premises));
  const auto joiner =
      runtime.spawn<Joiner>(Home::loop, Joiner::Setup{std::move(access), name, std::move(data_socket),
                                                      options.advertise, setup.keeper, setup.feeder});
  setup.offer.account = own_account();
  setup.rejoin = [&runtime, joiner](bool refused) {
    joiner.send_at(runtime.now() + (refused ? refused_pause : Duration{}), Joiner::Dial{});
  };
  const auto worker = runtime.spawn<WorkerActor>(Home::loop, std::move(setup));
  if (options.metrics) metrics::serve(*options.metrics, [worker] { return inspect<WorkerActor>(worker); });
  joiner.send(Joiner::Start{worker});

  serve_until_told(runtime, worker, signals.get(), options);
  log::info("leaving");
  leave(worker);
  ::_exit(0);
}

std::future<EmbeddedCluster> start_embedded(const ClusterConfig& config, const Offer& offer) {
  auto premises = open_premises(temporary_folder(), true);
  allow_all_descriptors();
  return std::async(std::launch::async, wire_embedded, config, offer, std::move(premises));
}

}  // namespace shoal::actors
