format: 1
study: outage
title: When the upstream goes silent
about: |
  A cluster's CoreDNS asks another server for every outside name, and keeps each answer for a while. That
  server is BIND here.

  We cut BIND off for eight seconds, twice. The clients ask for the same 50 names throughout, and wait one
  second for an answer. The cache keeps an answer for 2 s, so that you need not wait for the usual 30.

parameters: {duration: 14s, at: 4s, outage: 8s, ttl: 2, share: 100%, stale: serve_stale}
profiles:
  smoke: {duration: 4s, at: 1500ms, outage: 3s}

defaults:
  group: caches
  servers:
    bind: {names: 50}
  load: {target: coredns, rate: 500, timeout: 1s, duration: "${duration}"}
  faults:
    - {do: drop, server: bind, share: "${share}", at: "${at}", for: "${outage}"}

scenarios:
  - id: plain
    title: A plain cache
    servers:
      coredns:
        cache: "off"
        plugins: |
          cache ${ttl} {
          }
  - id: stale
    title: With serve_stale
    servers:
      coredns:
        cache: "off"
        plugins: |
          cache ${ttl} {
              ${stale}
          }

claims:
  - id: stale-helps
    text: With serve_stale, fewer queries fail.
    metric: failed_queries
    relation: lower
    of: [stale, plain]
    margin: 20

lesson:
  goal: See an upstream's outage reach a cluster's clients, and keep it from them with one setting.
  exercises: docs/lessons/7-outage.md
  steps:
    - title: Break it, then mend it
      say: |
        Every packet to BIND is dropped, so CoreDNS hears neither an answer nor an error. The second time,
        its cache has one more line: serve_stale.
      ask: How many queries fail with that line?
      claim: stale-helps
      chart: [qps]
      metrics: [outage_seconds]
      outcomes:
        - when: lower
          guess: Fewer, since an old answer is better than none
          explain: |
            Once its answers had expired, the plain cache had nothing to give. Queries failed for
            {outage_seconds of plain}, though CoreDNS itself was healthy throughout.

            With serve_stale, queries failed for {outage_seconds of stale}. CoreDNS gave the expired answer at once,
            and asked BIND afterwards (RFC 8767).

            It has a price. A name that nobody asked for before still fails. And even while BIND is well, the
            first client to ask after an answer has expired gets the old one.
        - when: same
          guess: As many, since BIND is gone either way
          explain: |
            The plain cache failed {failed_queries of plain}, and the other {failed_queries of stale}. If both are
            near zero, the outage was over before the answers expired. Otherwise the cache had no old answers to give.
        - when: higher
          guess: More, since the cache has more to do
          explain: |
            That is not the setting's doing: an expired answer is no dearer than a fresh one. With
            {failed_queries of stale} failed against {failed_queries of plain}, look for other work on this machine.
