# Prometheus rules for recordcache serve. The first assumes that its scrape job is named recordcache.
groups:
  - name: recordcache
    rules:
      - alert: RecordcacheDown
        expr: up{job="recordcache"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer, so its clients cannot reach Kafka."
      - alert: RecordcacheNotReady
        expr: recordcache_proxy_ready == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot serve its cluster. /ready gives the reason."
      - alert: RecordcacheUnhealthy
        expr: recordcache_proxy_problems > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} fails its health check. /health gives the reason."
      - alert: RecordcacheCertificateExpires
        expr: recordcache_proxy_certificate_expiry_seconds < 7 * 86400
        labels: {severity: warning}
        annotations:
          summary: "The certificate of {{ $labels.subject }} expires in {{ $value | humanizeDuration }}."
      - alert: RecordcacheStorageErrors
        expr: rate(recordcache_errors_total[5m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The disk of {{ $labels.instance }} is full, failing or too slow. Its log says which."
      - alert: RecordcacheTurnsClientsAway
        expr: rate(recordcache_proxy_incidents_total{kind=~"too_many_connections|no_buffer|no_identity|internal_error"}[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps ending connections: {{ $labels.kind }}. Its log names the clients."
      - alert: RecordcacheBypassed
        expr: sum by (instance, reason) (rate(recordcache_bypasses_total[10m])) > 0
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "Fetches pass the cache of {{ $labels.instance }} by: {{ $labels.reason }}."
      - alert: RecordcacheTooSmall
        expr: |
          sum by (instance) (rate(recordcache_evictions_total[1h])) > 0
          and sum by (instance) (rate(recordcache_served_bytes_total[1h]))
            < sum by (instance) (rate(recordcache_downloaded_bytes_total[1h])) / 2
        for: 6h
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.instance }} evicts, and serves under half of what it downloads. Raise --max-size, or narrow --topics."
