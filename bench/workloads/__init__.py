"""The workloads by name. To add one, write a function that yields rows, and list it here."""
from collections.abc import Callable, Iterator

from harness.report import Row
from harness.settings import Settings
from workloads import collectives, files, footprint, iterative, placements, recovery, sort, sql, tasks, word_count

WORKLOADS: dict[str, Callable[[Settings], Iterator[Row]]] = {
    "start": tasks.start,
    "empty_tasks": tasks.empty_tasks,
    "commands": tasks.commands,
    "word_count": word_count.embedded,
    "word_count_cluster": word_count.on_cluster,
    "sort": sort.embedded,
    "sort_cluster": sort.on_cluster,
    "sort_beyond_memory": sort.beyond_memory,
    "sql": sql.group_and_join,
    "tpch": sql.tpch,
    "join_beyond_memory": sql.join_beyond_memory,
    "views": files.views,
    "splitting": files.splitting,
    "small_files": files.small_files,
    "collective_write": files.collective_write,
    "pagerank": iterative.pagerank,
    "logistic_regression": iterative.logistic_regression,
    "idle": footprint.idle,
    "waiting_tasks": footprint.waiting_tasks,
    "lost_worker": recovery.lost_worker,
    "scheduler_restart": recovery.scheduler_restart,
    "many_jobs": recovery.many_jobs,
    "many_workers": recovery.many_workers,
    "collectives": collectives.collectives,
    "placements": placements.placements,
}
