groups:
  - name: gitshelf
    rules:
      - alert: GitshelfWorkLost
        expr: sum by (sandbox_namespace) (increase(gitshelf_sandbox_work_lost_total[30m])) > 0
        labels: {severity: critical}
        annotations:
          summary: A sandbox in {{ $labels.sandbox_namespace }} has lost work, or may have. Its project's attention items say what.
      - alert: GitshelfSavesFailing
        expr: max by (sandbox_namespace) (gitshelf_sandboxes_save_failing) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Sandboxes in {{ $labels.sandbox_namespace }} cannot save their work. Their condition SaveFailing says why.
      - alert: GitshelfStartStuck
        expr: max by (sandbox_namespace) (gitshelf_sandbox_longest_start_seconds) > 900
        labels: {severity: warning}
        annotations:
          summary: A sandbox in {{ $labels.sandbox_namespace }} has been starting for over 15 minutes. Its condition Ready says why.
      - alert: GitshelfCacheStale
        expr: max by (sandbox_namespace, repo) (gitshelf_cache_stale) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A node cannot fetch the Repo {{ $labels.sandbox_namespace }}/{{ $labels.repo }}. Its status has git's error.
      - alert: GitshelfCacheOverBudget
        expr: gitshelf_cache_bytes > gitshelf_cache_budget_bytes
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The caches that pods mount exceed cache.budget on {{ $labels.instance }}, so none is left to evict.
      - alert: GitshelfServiceTokenExpiring
        expr: min by (sandbox_namespace) (gitshelf_service_token_expiry_timestamp_seconds) - time() < 21 * 86400
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The service token of {{ $labels.sandbox_namespace }} expires within three weeks, or is refused already.
      - alert: GitshelfOperatorAbsent
        expr: absent(gitshelf_sandbox_start_seconds_count)
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: No operator leads, so no sandbox starts or stops.
