# For `promtool test rules`. A series has one sample a minute.
rule_files: [../../dashboards/alerts.yml]

tests:
  - name: a scheduler may restart, but not stay down
    interval: 1m
    input_series:
      - {series: 'up{job="shoal-scheduler"}', values: 1 0 1 0x9}
    alert_rule_test:
      - {eval_time: 2m, alertname: ShoalSchedulerDown, exp_alerts: []}
      - {eval_time: 4m, alertname: ShoalSchedulerDown, exp_alerts: []}
      - eval_time: 5m
        alertname: ShoalSchedulerDown
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: The scheduler does not answer, so no task starts. Read its log.

  - name: a scheduler that is not scraped at all is down
    interval: 1m
    input_series:
      - {series: 'up{job="shoal-workers"}', values: 1x9}
    alert_rule_test:
      - eval_time: 2m
        alertname: ShoalSchedulerDown
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: The scheduler does not answer, so no task starts. Read its log.

  - name: the third restart is too many, until it is forgotten
    interval: 1m
    input_series:
      - {series: 'shoal_scheduler_epoch', values: 1 2 3 4x40}
    alert_rule_test:
      - {eval_time: 2m, alertname: ShoalSchedulerRestarting, exp_alerts: []}
      - eval_time: 3m
        alertname: ShoalSchedulerRestarting
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The scheduler has restarted 3 times in 30 minutes. Read its log, and check its disk.
      - {eval_time: 35m, alertname: ShoalSchedulerRestarting, exp_alerts: []}

  - name: rounds are slow once over one in a hundred is
    interval: 1m
    input_series:
      - {series: 'shoal_scheduler_round_duration_seconds_bucket{le="0.3"}', values: 0+999x20 20960+980x20}
      - {series: 'shoal_scheduler_round_duration_seconds_bucket{le="1"}', values: 0+1000x41}
      - {series: 'shoal_scheduler_round_duration_seconds_bucket{le="+Inf"}', values: 0+1000x41}
    alert_rule_test:
      - {eval_time: 20m, alertname: ShoalSchedulerSlow, exp_alerts: []}
      - {eval_time: 29m, alertname: ShoalSchedulerSlow, exp_alerts: []}
      - eval_time: 40m
        alertname: ShoalSchedulerSlow
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: One round of scheduling in a hundred takes over 0.3 s. Check that the scheduler has a core to itself.

  - name: commits are slow once over one in ten is
    interval: 1m
    input_series:
      - {series: 'shoal_store_commit_duration_seconds_bucket{le="1"}', values: 0+95x20 1970+70x20}
      - {series: 'shoal_store_commit_duration_seconds_bucket{le="3"}', values: 0+100x41}
      - {series: 'shoal_store_commit_duration_seconds_bucket{le="+Inf"}', values: 0+100x41}
    alert_rule_test:
      - {eval_time: 20m, alertname: ShoalStoreSlow, exp_alerts: []}
      - {eval_time: 29m, alertname: ShoalStoreSlow, exp_alerts: []}
      - eval_time: 40m
        alertname: ShoalStoreSlow
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: One commit in ten takes over 1 s. Check the scheduler's disk.

  - name: a store has stalled if changes wait and none is stored, but not if it is idle or busy
    interval: 1m
    input_series:
      - {series: 'shoal_store_backlog_changes', values: 0x4 5x10}
      - {series: 'shoal_store_commit_duration_seconds_count', values: 0x5 1 2 3 4x6}
    alert_rule_test:
      - {eval_time: 4m, alertname: ShoalStoreStalled, exp_alerts: []}
      - {eval_time: 5m, alertname: ShoalStoreStalled, exp_alerts: []}
      - {eval_time: 9m, alertname: ShoalStoreStalled, exp_alerts: []}
      - eval_time: 12m
        alertname: ShoalStoreStalled
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: Changes wait and none has been stored for 2 minutes, so no job starts or ends. Check the scheduler's disk.

  - name: no worker is wanted until a job is there
    interval: 1m
    input_series:
      - {series: 'shoal_workers{state="up"}', values: 0x40 1x5}
      - {series: 'shoal_workers{state="lost"}', values: 2x46}
      - {series: 'shoal_jobs{state="queued"}', values: 0x19 1x26}
      - {series: 'shoal_jobs{state="running"}', values: 0x46}
    alert_rule_test:
      - {eval_time: 19m, alertname: ShoalNoWorkers, exp_alerts: []}
      - {eval_time: 29m, alertname: ShoalNoWorkers, exp_alerts: []}
      - eval_time: 30m
        alertname: ShoalNoWorkers
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: Jobs wait, and no worker is up. See `shoal nodes`.
      - {eval_time: 42m, alertname: ShoalNoWorkers, exp_alerts: []}

  - name: a worker is blamed only while the scheduler is up
    interval: 1m
    input_series:
      - {series: 'up{job="shoal-scheduler"}', values: 0x9 1x9}
      - {series: 'shoal_worker_connected{instance="a:1"}', values: 0x19}
      - {series: 'shoal_worker_connected{instance="b:1"}', values: 0x9 1x9}
    alert_rule_test:
      - {eval_time: 9m, alertname: ShoalWorkerDisconnected, exp_alerts: []}
      - {eval_time: 14m, alertname: ShoalWorkerDisconnected, exp_alerts: []}
      - eval_time: 15m
        alertname: ShoalWorkerDisconnected
        exp_alerts:
          - exp_labels: {severity: warning, instance: "a:1"}
            exp_annotations:
              summary: The worker at a:1 runs, but has not joined the scheduler. Read its log.

  - name: one lost worker is no alarm
    interval: 1m
    input_series:
      - {series: 'shoal_workers_lost_total', values: 0x30 1x4 3x40}
    alert_rule_test:
      - {eval_time: 34m, alertname: ShoalWorkersLost, exp_alerts: []}
      - eval_time: 37m
        alertname: ShoalWorkersLost
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Workers have been lost 3 times or more in 30 minutes. The scheduler's log says why.
      - {eval_time: 70m, alertname: ShoalWorkersLost, exp_alerts: []}

  - name: a worker that is set aside is an alarm, and a drained one is not
    interval: 1m
    input_series:
      - {series: 'shoal_workers{state="set_aside"}', values: 0 0 1 0}
      - {series: 'shoal_workers{state="drained"}', values: 1x3}
    alert_rule_test:
      - {eval_time: 1m, alertname: ShoalWorkerSetAside, exp_alerts: []}
      - eval_time: 2m
        alertname: ShoalWorkerSetAside
        exp_alerts:
          - exp_labels: {severity: warning, state: set_aside}
            exp_annotations:
              summary: A worker is set aside, since its tasks fail while others' succeed. The scheduler's log names it.
      - {eval_time: 3m, alertname: ShoalWorkerSetAside, exp_alerts: []}

  - name: failures count against the successes
    interval: 1m
    input_series:
      - {series: 'shoal_tasks_failed_total', values: 0+10x80}
      - {series: 'shoal_tasks_done_total', values: 0+40x40 1620+20x39}
    alert_rule_test:
      - {eval_time: 40m, alertname: ShoalTasksFailing, exp_alerts: []}
      - {eval_time: 55m, alertname: ShoalTasksFailing, exp_alerts: []}
      - eval_time: 75m
        alertname: ShoalTasksFailing
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Over a quarter of all attempts fail. See `shoal jobs` and `shoal logs`.

  - name: a few failures on an idle cluster are no alarm
    interval: 1m
    input_series:
      - {series: 'shoal_tasks_failed_total', values: 0+0.5x60}
      - {series: 'shoal_tasks_done_total', values: 0x60}
    alert_rule_test:
      - {eval_time: 60m, alertname: ShoalTasksFailing, exp_alerts: []}

  - name: a queue may starve until preemption has had its time
    interval: 1m
    input_series:
      - {series: 'shoal_queue_starved{queue="a"}', values: 1x20}
      - {series: 'shoal_queue_starved{queue="b"}', values: 1x5 0 1x13}
    alert_rule_test:
      - {eval_time: 14m, alertname: ShoalQueueStarved, exp_alerts: []}
      - eval_time: 15m
        alertname: ShoalQueueStarved
        exp_alerts:
          - exp_labels: {severity: warning, queue: a}
            exp_annotations:
              summary: The queue a does not get its guarantee. `shoal explain` says what holds its jobs back.
