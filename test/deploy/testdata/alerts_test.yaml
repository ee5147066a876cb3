rule_files: [../../../deploy/chart/files/alerts.yaml]
tests:
  - name: nothing fires on a sound cluster, or for a short failure
    interval: 1m
    input_series:
      - {series: 'gitshelf_sandbox_work_lost_total{sandbox_namespace="a"}', values: 2x60}
      - {series: 'gitshelf_sandboxes_save_failing{sandbox_namespace="a"}', values: 0x38 1x3}
      - {series: 'gitshelf_sandbox_longest_start_seconds{sandbox_namespace="a"}', values: 30x60}
      - {series: 'gitshelf_cache_stale{sandbox_namespace="a",repo="app"}', values: 0x30 1x12}
      - {series: 'gitshelf_cache_bytes{instance="n"}', values: 5x60}
      - {series: 'gitshelf_cache_budget_bytes{instance="n"}', values: 10x60}
      - {series: 'gitshelf_service_token_expiry_timestamp_seconds{sandbox_namespace="a"}', values: 2000000x60}
      - {series: gitshelf_sandbox_start_seconds_count, values: 0x60}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 41m, exp_samples: []}
  - name: each fires for its fault
    interval: 1m
    input_series:
      - {series: 'gitshelf_sandbox_work_lost_total{sandbox_namespace="a"}', values: 0x30 1x30}
      - {series: 'gitshelf_sandboxes_save_failing{sandbox_namespace="a"}', values: 1x60}
      - {series: 'gitshelf_sandbox_longest_start_seconds{sandbox_namespace="a"}', values: 0+60x60}
      - {series: 'gitshelf_cache_stale{sandbox_namespace="a",repo="app"}', values: 1x60}
      - {series: 'gitshelf_cache_bytes{instance="n"}', values: 11x60}
      - {series: 'gitshelf_cache_budget_bytes{instance="n"}', values: 10x60}
      - {series: 'gitshelf_service_token_expiry_timestamp_seconds{sandbox_namespace="a"}', values: 1800000x60}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 41m
        exp_samples:
          - {labels: '{alertname="GitshelfWorkLost"}', value: 1}
          - {labels: '{alertname="GitshelfSavesFailing"}', value: 1}
          - {labels: '{alertname="GitshelfStartStuck"}', value: 1}
          - {labels: '{alertname="GitshelfCacheStale"}', value: 1}
          - {labels: '{alertname="GitshelfCacheOverBudget"}', value: 1}
          - {labels: '{alertname="GitshelfServiceTokenExpiring"}', value: 1}
          - {labels: '{alertname="GitshelfOperatorAbsent"}', value: 1}
