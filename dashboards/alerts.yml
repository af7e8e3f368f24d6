# Prometheus's rules for one cluster, whose scheduler is scraped as the job shoal-scheduler.
groups:
  - name: shoal
    rules:
      - alert: ShoalSchedulerDown
        expr: absent(up{job="shoal-scheduler"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The scheduler does not answer, so no task starts. Read its log.

      - alert: ShoalSchedulerRestarting
        expr: changes(shoal_scheduler_epoch[30m]) >= 3
        labels: {severity: warning}
        annotations:
          summary: The scheduler has restarted {{ $value }} times in 30 minutes. Read its log, and check its disk.

      - alert: ShoalSchedulerSlow
        expr: histogram_quantile(0.99, rate(shoal_scheduler_round_duration_seconds_bucket[5m])) > 0.3
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: One round of scheduling in a hundred takes over 0.3 s. Check that the scheduler has a core to itself.

      - alert: ShoalStoreStalled
        # The offset spares a change that has only just come to an idle store.
        expr: >
          shoal_store_backlog_changes > 0 and shoal_store_backlog_changes offset 1m > 0
          and increase(shoal_store_commit_duration_seconds_count[2m]) == 0
        labels: {severity: critical}
        annotations:
          summary: Changes wait and none has been stored for 2 minutes, so no job starts or ends. Check the scheduler's disk.

      - alert: ShoalStoreSlow
        expr: histogram_quantile(0.9, rate(shoal_store_commit_duration_seconds_bucket[5m])) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: One commit in ten takes over 1 s. Check the scheduler's disk.

      - alert: ShoalNoWorkers
        expr: sum without (state) (shoal_jobs) > 0 and ignoring (state) shoal_workers{state="up"} == 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Jobs wait, and no worker is up. See `shoal nodes`.

      - alert: ShoalWorkerDisconnected
        # A scheduler that is down has an alert of its own.
        expr: shoal_worker_connected == 0 and on () up{job="shoal-scheduler"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The worker at {{ $labels.instance }} runs, but has not joined the scheduler. Read its log.

      - alert: ShoalWorkersLost
        expr: increase(shoal_workers_lost_total[30m]) >= 3
        labels: {severity: warning}
        annotations:
          summary: Workers have been lost 3 times or more in 30 minutes. The scheduler's log says why.

      - alert: ShoalWorkerSetAside
        expr: shoal_workers{state="set_aside"} > 0
        labels: {severity: warning}
        annotations:
          summary: A worker is set aside, since its tasks fail while others' succeed. The scheduler's log names it.

      - alert: ShoalTasksFailing
        expr: >
          increase(shoal_tasks_failed_total[15m]) >= 10
          and increase(shoal_tasks_failed_total[15m]) > increase(shoal_tasks_done_total[15m]) / 3
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Over a quarter of all attempts fail. See `shoal jobs` and `shoal logs`.

      - alert: ShoalQueueStarved
        expr: shoal_queue_starved == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The queue {{ $labels.queue }} does not get its guarantee. `shoal explain` says what holds its jobs back.
