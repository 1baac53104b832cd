groups:
  - name: rockpkg
    rules:
      - record: rockpkg:key_days_left
        expr: rockpkg_key_remaining_seconds / 86400

      - alert: MirrorStopped
        expr: time() - rockpkg_mirror_last_success_timestamp_seconds > 24 * 3600
        for: 15m
        annotations:
          summary: "{{ $labels.upstream }} has had no successful update for a day"

      - alert: UpstreamStale
        expr: rockpkg_mirror_index_age_seconds{upstream=~"nightly.*"} > 7 * 86400
        annotations:
          summary: "{{ $labels.upstream }} has published nothing for a week"

      - alert: KeyExpiresSoon
        expr: rockpkg:key_days_left < 60
        annotations:
          summary: "The key of {{ $labels.repository }} expires in {{ $value | humanize }} days"

      - alert: RepositoryUnreadable
        expr: rockpkg_repository_readable == 0
        for: 15m
        annotations:
          summary: "Run `rockpkg verify` on {{ $labels.repository }}"

      - alert: ServerErrors
        expr: rate(rockpkg_http_requests_total{code=~"5.."}[5m]) > 0
        for: 15m
        annotations:
          summary: "The server cannot read some files, and its log says why"

      - alert: ServerDown
        expr: absent(rockpkg_build_info)
        for: 5m
        annotations:
          summary: "The server cannot be scraped, so no other alert can fire"
