const { chooser, graph, quantile, stack, total } = require('./parts');

// A queue's figures include its descendants', so only leaves can be stacked.
const leaves = '{queue=~"$queue", leaf="true"}';
const byLeaf = (series) => total(`${series}${leaves}`, 'queue');
const byQueue = (series, by = 'queue') => total(`${series}{queue=~"$queue"}`, by);

/** Queues with none of the limit are left out. */
const useAgainst = (limit, resource, by) =>
  `${byQueue(`shoal_queue_used_${resource}`, by)} / (${byQueue(`shoal_queue_${limit}_${resource}`, by)} > 0)`;

const againstGuarantee = 'Above 100% a queue is borrowing. Below it, with tasks waiting, it is owed room.';

const use = [
  stack('Cores by queue', 'short', 'What leases hold.', { '{{queue}}': byLeaf('shoal_queue_used_cpu_cores') }),
  stack('Memory by queue', 'bytes', 'What tasks have stated.', { '{{queue}}': byLeaf('shoal_queue_used_memory_bytes') }),
  stack('Jobs by queue', 'short', 'Queued and running.', { '{{queue}}': byLeaf('shoal_queue_jobs') }),
  stack('Leases by queue', 'short', 'Each runs one task at a time.', { '{{queue}}': byLeaf('shoal_queue_leases') }),
];

const fairness = [
  graph('Cores against the guarantee', 'percentunit', againstGuarantee, {
    '{{queue}}': useAgainst('guaranteed', 'cpu_cores'),
  }),
  graph('Memory against the guarantee', 'percentunit', againstGuarantee, {
    '{{queue}}': useAgainst('guaranteed', 'memory_bytes'),
  }),
  graph('Other resources against the guarantee', 'percentunit', againstGuarantee, {
    '{{queue}} {{resource}}': useAgainst('guaranteed', 'resource_units', 'queue, resource'),
  }),
];

const limits = [
  graph('Guaranteed cores', 'short', 'Guarantees are shares, so they follow the workers that are connected.', {
    '{{queue}}': byQueue('shoal_queue_guaranteed_cpu_cores'),
  }),
  graph('Use against the maximum', 'percentunit', "At 100% a queue's tasks wait even if the cluster has room.", {
    '{{queue}} cores': useAgainst('max', 'cpu_cores'),
    '{{queue}} memory': useAgainst('max', 'memory_bytes'),
    '{{queue}} {{resource}}': useAgainst('max', 'resource_units', 'queue, resource'),
  }),
];

const waiting = [
  graph('Waiting tasks', 'short', '`shoal explain ID` says why those of a job wait.', {
    '{{queue}}': byLeaf('shoal_queue_waiting_tasks'),
  }),
  graph('Wait for a first lease', 's', 'The 90th percentile, from when a stage could run. A wait counts once it is over.', {
    '{{queue}}': quantile(0.9, 'shoal_stage_wait_seconds', { selector: leaves, by: 'queue' }),
  }),
];

const reclaiming = [
  stack('Starved queues', 'short', 'They wait for room that they are guaranteed and that others have borrowed.', {
    '{{queue}}': byLeaf('shoal_queue_starved'),
  }).decimals(0),
  graph('Preemptions in 5 minutes', 'short', 'By the queue whose leases were stopped.', {
    '{{queue}}': total(`increase(shoal_preemptions_total${leaves}[5m])`, 'queue'),
  }),
];

module.exports = {
  title: 'queues and fairness',
  description: 'Who has what, who waits, and whether guarantees are kept.',
  variables: [chooser('queue', 'shoal_queue_leases', 'queue')],
  sections: { Use: [use], Fairness: [fairness, limits], Waiting: [waiting, reclaiming] },
};
