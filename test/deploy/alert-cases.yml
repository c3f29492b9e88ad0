# Run with: promtool test rules test/deploy/alert-cases.yml
rule_files: [../../deploy/prometheus-alerts.yml]
evaluation_interval: 1m
tests:
  - name: Reprise is down only when no server answers
    interval: 1m
    input_series:
      - { series: 'up{job="reprise",instance="a"}', values: 0x20 }
      - { series: 'up{job="reprise",instance="b"}', values: 1x9 0x10 }
    alert_rule_test:
      - { eval_time: 9m, alertname: RepriseDown, exp_alerts: [] }
      - eval_time: 13m
        alertname: RepriseDown
        exp_alerts:
          - exp_labels: { job: reprise, severity: critical }
            exp_annotations: { summary: "No Reprise server gives its metrics, so no other alert can fire." }

  - name: A scrape job that is missing counts as down
    interval: 1m
    input_series:
      - { series: 'up{job="other"}', values: 1x5 }
    alert_rule_test:
      - eval_time: 3m
        alertname: RepriseDown
        exp_alerts:
          - exp_labels: { job: reprise, severity: critical }
            exp_annotations: { summary: "No Reprise server gives its metrics, so no other alert can fire." }

  - name: Two servers give one alert for new dead letters, and old ones give none
    interval: 1m
    input_series:
      - { series: 'reprise_dead_letters_total{job="reprise",queue="orders",instance="a"}', values: 7x9 8x30 }
      - { series: 'reprise_dead_letters_total{job="reprise",queue="orders",instance="b"}', values: 7x9 8x30 }
    alert_rule_test:
      - { eval_time: 9m, alertname: RepriseDeadLetters, exp_alerts: [] }
      - eval_time: 11m
        alertname: RepriseDeadLetters
        exp_alerts:
          - exp_labels: { job: reprise, queue: orders, severity: warning }
            exp_annotations: { summary: "orders has new dead letters." }
      - { eval_time: 25m, alertname: RepriseDeadLetters, exp_alerts: [] }

  - name: Waiting jobs raise an alert, and a later one if their queue is paused
    interval: 1m
    input_series:
      - { series: 'reprise_oldest_due_age_seconds{job="reprise",queue="orders"}', values: 0+60x70 }
      - { series: 'reprise_held_jobs{job="reprise",queue="orders"}', values: 3x70 }
      - { series: 'reprise_workers{job="reprise",queue="orders"}', values: 0x70 }
      - { series: 'reprise_queue_paused{job="reprise",queue="orders"}', values: 0x70 }
      - { series: 'reprise_oldest_due_age_seconds{job="reprise",queue="paused"}', values: 0+60x70 }
      - { series: 'reprise_held_jobs{job="reprise",queue="paused"}', values: 3x70 }
      - { series: 'reprise_workers{job="reprise",queue="paused"}', values: 0x70 }
      - { series: 'reprise_queue_paused{job="reprise",queue="paused"}', values: 1x70 }
      - { series: 'reprise_held_jobs{job="reprise",queue="idle"}', values: 0x70 }
      - { series: 'reprise_workers{job="reprise",queue="idle"}', values: 0x70 }
    alert_rule_test:
      - { eval_time: 4m, alertname: RepriseNoWorker, exp_alerts: [] }
      - eval_time: 6m
        alertname: RepriseNoWorker
        exp_alerts:
          - exp_labels: { job: reprise, queue: orders, severity: critical }
            exp_annotations: { summary: "orders has due jobs and no worker." }
      - { eval_time: 15m, alertname: RepriseJobsOverdue, exp_alerts: [] }
      - eval_time: 22m
        alertname: RepriseJobsOverdue
        exp_alerts:
          - exp_labels: { job: reprise, queue: orders, severity: critical }
            exp_annotations: { summary: "A job in orders has been due for more than 15 minutes." }
      - { eval_time: 59m, alertname: RepriseQueueLeftPaused, exp_alerts: [] }
      - eval_time: 61m
        alertname: RepriseQueueLeftPaused
        exp_alerts:
          - exp_labels: { job: reprise, queue: paused, severity: warning }
            exp_annotations: { summary: "paused has been paused with due jobs for an hour." }

  - name: A breaker that closes again soon raises no alert
    interval: 1m
    input_series:
      - { series: 'reprise_breaker_open{job="reprise",queue="orders"}', values: 1x2 0x5 1x10 }
    alert_rule_test:
      - { eval_time: 6m, alertname: RepriseBreakerOpen, exp_alerts: [] }
      - eval_time: 15m
        alertname: RepriseBreakerOpen
        exp_alerts:
          - exp_labels: { job: reprise, queue: orders, severity: warning }
            exp_annotations: { summary: "The breaker of orders is open, so its jobs are held." }

  - name: A suspended schedule raises an alert at once
    interval: 1m
    input_series:
      - { series: 'reprise_schedule_suspended{job="reprise",queue="orders",schedule="nightly"}', values: 0 0 1 }
    alert_rule_test:
      - { eval_time: 1m, alertname: RepriseScheduleSuspended, exp_alerts: [] }
      - eval_time: 2m
        alertname: RepriseScheduleSuspended
        exp_alerts:
          - exp_labels: { job: reprise, queue: orders, schedule: nightly, severity: critical }
            exp_annotations: { summary: "The schedule nightly is suspended after failed runs." }

  - name: A bridge that stays down raises an alert
    interval: 1m
    input_series:
      - { series: 'reprise_bridge_down{job="reprise",queue="billing"}', values: 1x10 }
    alert_rule_test:
      - { eval_time: 4m, alertname: RepriseBridgeDown, exp_alerts: [] }
      - eval_time: 6m
        alertname: RepriseBridgeDown
        exp_alerts:
          - exp_labels: { job: reprise, queue: billing, severity: warning }
            exp_annotations: { summary: "The bridge of billing cannot reach its broker." }
