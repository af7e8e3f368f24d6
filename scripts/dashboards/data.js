const { chooser, graph, rate, stack, total } = require('./parts');

const chosen = (series) => `${series}{job="shoal-workers", instance=~"$worker"}`;
const perSecond = (series, by) => total(rate(chosen(series)), by);

const shuffle = [
  graph('Shuffled records', 'binBps', "Counted when their tasks report, so a long task's come at once.", {
    written: perSecond('shoal_block_encoded_bytes_total'),
    read: perSecond('shoal_block_read_bytes_total'),
  }),
  stack('Blocks sent', 'binBps', 'To other workers, and to the scheduler for printing. One tall band means skew.', {
    '{{instance}}': perSecond('shoal_block_sent_bytes_total', 'instance'),
  }),
];

const spill = [
  graph('Blocks spilled', 'binBps', 'Blocks go to disk when the pool is at its budget.', {
    'to disk': perSecond('shoal_block_spilled_bytes_total'),
    'from disk': perSecond('shoal_block_loaded_bytes_total'),
  }),
  stack("Operators' spill", 'binBps', "State that exceeds a task's memory, as in a sort. SQL's is not counted.", {
    '{{instance}}': perSecond('shoal_operator_spilled_bytes_total', 'instance'),
  }),
];

const pool = [
  stack('Pool', 'bytes', 'Idle segments wait a few seconds to be used again. Spilled ones are on disk.', {
    '{{state}}': total(chosen('shoal_pool_bytes'), 'state'),
  }),
  graph('Pool against its budget', 'percentunit', 'Near 100% a worker spills.', {
    '{{instance}}': `${total('shoal_pool_bytes{state="used", instance=~"$worker"}', 'instance')} / ` +
      `(${total(chosen('shoal_pool_budget_bytes'), 'instance')} > 0)`,
  }),
  graph('Pool segments', 'ops', 'A new segment costs page faults, and a recycled one none.', {
    new: perSecond('shoal_segments_allocated_total'),
    recycled: perSecond('shoal_segments_recycled_total'),
  }),
  graph('Message arenas', 'ops', 'Nearly all should be recycled.', {
    new: perSecond('shoal_arenas_allocated_total'),
    recycled: perSecond('shoal_arenas_recycled_total'),
  }),
];

const whenRanksEnd = 'Counted when a rank ends.';
const gangs = [
  graph('Collectives and messages', 'ops', `A collective counts once for each rank. ${whenRanksEnd}`, {
    collectives: perSecond('shoal_group_collectives_total'),
    messages: perSecond('shoal_group_messages_total'),
  }),
  stack('Sent between ranks', 'binBps', `Ranks on one worker share memory. ${whenRanksEnd}`, {
    '{{transport}}': perSecond('shoal_group_sent_bytes_total', 'transport'),
  }),
  graph('Ranks waiting', 'short', `Seconds waited each second. The slow worker is the one that waits least. ${whenRanksEnd}`, {
    '{{instance}}': perSecond('shoal_group_wait_seconds_total', 'instance'),
  }),
];

module.exports = {
  title: 'data movement',
  description: 'What workers shuffle, spill and send between ranks.',
  variables: [chooser('worker', 'shoal_worker_connected', 'instance')],
  sections: { Shuffle: [shuffle], Spill: [spill], Memory: [pool], Gangs: [gangs] },
};
