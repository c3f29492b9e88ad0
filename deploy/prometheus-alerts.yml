# Alert rules for Reprise. They expect the scrape job to be named "reprise".
# Every process reports the whole installation, so each rule takes the maximum over the processes.
groups:
  - name: reprise
    rules:
      - alert: RepriseDown
        expr: max by (job) (up{job="reprise"}) == 0 or absent(up{job="reprise"})
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: No Reprise server gives its metrics, so no other alert can fire.

      - alert: RepriseDeadLetters
        expr: max by (job, queue) (increase(reprise_dead_letters_total[10m])) > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.queue }} has new dead letters."

      - alert: RepriseJobsOverdue
        expr: >-
          max by (job, queue) (reprise_oldest_due_age_seconds) > 900
          unless max by (job, queue) (reprise_queue_paused) == 1
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "A job in {{ $labels.queue }} has been due for more than 15 minutes."

      - alert: RepriseNoWorker
        expr: >-
          max by (job, queue) (reprise_held_jobs) > 0
          and max by (job, queue) (reprise_workers) == 0
          unless max by (job, queue) (reprise_queue_paused) == 1
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.queue }} has due jobs and no worker."

      - alert: RepriseBreakerOpen
        expr: max by (job, queue) (reprise_breaker_open) == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The breaker of {{ $labels.queue }} is open, so its jobs are held."

      - alert: RepriseBridgeDown
        expr: max by (job, queue) (reprise_bridge_down) == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The bridge of {{ $labels.queue }} cannot reach its broker."

      - alert: RepriseQueueLeftPaused
        expr: max by (job, queue) (reprise_queue_paused) == 1 and max by (job, queue) (reprise_held_jobs) > 0
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.queue }} has been paused with due jobs for an hour."

      - alert: RepriseScheduleSuspended
        expr: max by (job, queue, schedule) (reprise_schedule_suspended) == 1
        labels: { severity: critical }
        annotations:
          summary: "The schedule {{ $labels.schedule }} is suspended after failed runs."
