const { figure, graph, quantiles, rate, stack, total } = require('./parts');

const perSecond = (series, by) => total(rate(series), by);
const lately = (series, by) => total(`increase(${series}[5m])`, by);

const glance = [
  figure('Workers up', 'short', 'Workers that take new tasks.', total('shoal_workers{state="up"}')),
  figure('Jobs running', 'short', 'Jobs that have had a lease and have not ended.', total('shoal_jobs{state="running"}')),
  figure('Tasks waiting', 'short', 'Tasks that could start if there were room.',
    total('shoal_queue_waiting_tasks{leaf="true"}')),
  figure('Tasks done', 'ops', 'Attempts that succeed, each second.', perSecond('shoal_tasks_done_total')),
  figure('Cores in use', 'percentunit', 'What leases hold, whether or not their tasks keep it busy.',
    'sum(shoal_used_cpu_cores) / clamp_min(sum(shoal_capacity_cpu_cores), 0.001)').max(1),
  figure('Memory in use', 'percentunit', 'Only tasks that state their memory hold any.',
    'sum(shoal_used_memory_bytes) / clamp_min(sum(shoal_capacity_memory_bytes), 1)').max(1),
];

const resources = [
  graph('Cores', 'short', 'What the connected workers offer, and what leases hold.', {
    capacity: total('shoal_capacity_cpu_cores'),
    'in use': total('shoal_used_cpu_cores'),
  }),
  graph('Memory', 'bytes', 'What the connected workers offer, and what tasks have stated.', {
    capacity: total('shoal_capacity_memory_bytes'),
    'in use': total('shoal_used_memory_bytes'),
  }),
  graph('GPUs and other resources', 'short', 'Each in its own units.', {
    '{{resource}} capacity': total('shoal_capacity_resource_units', 'resource'),
    '{{resource}} in use': total('shoal_used_resource_units', 'resource'),
  }),
];

const work = [
  stack('Jobs', 'short', 'A job is queued until its first lease.', { '{{state}}': total('shoal_jobs', 'state') }),
  graph('Jobs ended in 5 minutes', 'short', '`shoal jobs` lists them.', {
    '{{state}}': lately('shoal_jobs_ended_total', 'state'),
  }),
  graph('Tasks and leases', 'ops', 'Short tasks share a lease.', {
    'tasks done': perSecond('shoal_tasks_done_total'),
    leases: perSecond('shoal_leases_total'),
  }),
  graph('Troubled tasks in 5 minutes', 'short', 'A lost attempt went with its worker or its input, and uses no retry.', {
    failed: lately('shoal_tasks_failed_total'),
    lost: lately('shoal_tasks_lost_total'),
    retried: lately('shoal_tasks_retried_total'),
  }),
];

const workers = [
  stack('Workers', 'short', 'One on which every task fails is set aside for a while. `shoal nodes` names them.', {
    '{{state}}': total('shoal_workers{state!="lost"}', 'state'),
  }),
  graph('Workers gone in 5 minutes', 'short', 'One that has left was drained first, and cost no work.', {
    lost: lately('shoal_workers_lost_total'),
    left: lately('shoal_workers_left_total'),
  }),
  stack('Leases by worker', 'short', 'Each runs one task at a time.', {
    '{{instance}}': total('shoal_worker_leases', 'instance'),
  }),
  graph('Executors', 'short', 'They are used again, so many starts mean crashes, stops or many programs.', {
    alive: total('shoal_executors'),
    'started in 5 minutes': lately('shoal_executors_started_total'),
  }),
];

const latency = [
  graph('Round duration', 's', 'A round places tasks and sends their leases. The scheduler does nothing else meanwhile.',
    quantiles('shoal_scheduler_round_duration_seconds')),
  graph('Time in rounds', 'percentunit', "The part of the scheduler's one thread that rounds take.", {
    rounds: perSecond('shoal_scheduler_round_duration_seconds_sum'),
  }),
  graph('Wait for a first lease', 's', 'From when a stage could run. A wait counts once it is over.',
    quantiles('shoal_stage_wait_seconds')),
];

const store = [
  graph('Commit duration', 's', 'Mostly the sync. Submissions and the ends of jobs wait for one.',
    quantiles('shoal_store_commit_duration_seconds')),
  graph('Commits and changes', 'ops', 'Changes share a commit.', {
    commits: perSecond('shoal_store_commit_duration_seconds_count'),
    changes: perSecond('shoal_store_changes_total'),
  }),
  graph('Backlog', 'short', 'Changes that are not yet on disk.', { changes: total('shoal_store_backlog_changes') }),
  graph('Store size', 'bytes', 'The database and its write-ahead log.', { size: total('shoal_store_size_bytes') }),
];

module.exports = {
  title: 'cluster',
  description: 'How full and how healthy the cluster is.',
  sections: {
    Overview: [glance, resources],
    'Jobs and tasks': [work],
    Workers: [workers],
    Scheduling: [latency],
    Store: [store],
  },
};
