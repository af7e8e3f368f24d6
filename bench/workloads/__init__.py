"""The workloads by name. To add one, write a function that yields rows, or cases for a `race`, and list it here."""
from collections.abc import Callable, Iterator

from harness.report import Row
from harness.settings import Settings
from workloads import (collectives, commands, files, footprint, graphs, operators, placements, programs, recovery,
                       regression, scheduling, sql, untuned)

WORKLOADS: dict[str, Callable[[Settings], Iterator[Row]]] = {
    "word_count": operators.word_count,
    "sort": operators.sort,
    "grep": operators.grep,
    "distinct": operators.distinct,
    "each_file": commands.each_file,
    "sql_sizes": sql.sizes,
    "sdk_operator": programs.sdk_operator,
    "pagerank": graphs.pagerank,

    "sort_shapes": untuned.sort_shapes,
    "count_shapes": untuned.count_shapes,
    "graph_shapes": graphs.graph_shapes,
    "one_gzip": untuned.one_gzip,
    "small_files": commands.small_files,
    "wide_tables": sql.wide_tables,
    "uneven_tasks": commands.uneven_tasks,
    "streams": commands.streams,
    "slow_network": untuned.slow_network,

    "start": scheduling.start,
    "new_client": scheduling.new_client,
    "tasks": scheduling.tasks,
    "leases": scheduling.leases,
    "chain": scheduling.chain,
    "wide_shuffle": scheduling.wide_shuffle,
    "jobs_at_once": scheduling.jobs_at_once,
    "under_load": scheduling.under_load,
    "placements": placements.placements,

    "sql": sql.group_and_join,
    "tpch": sql.tpch,
    "logistic_regression": regression.logistic_regression,
    "views": files.views,
    "splitting": files.splitting,
    "collective_write": files.collective_write,
    "collectives": collectives.collectives,

    "sort_beyond_memory": operators.sort_beyond_memory,
    "join_beyond_memory": sql.join_beyond_memory,
    "idle": footprint.idle,
    "waiting_tasks": footprint.waiting_tasks,
    "lost_worker": recovery.lost_worker,
    "scheduler_restart": recovery.scheduler_restart,
    "many_jobs": recovery.many_jobs,
    "many_workers": recovery.many_workers,
}
