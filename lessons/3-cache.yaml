format: 1
study: cache
title: Did you measure the server, or a cache in front of it?
about: |
  You want to know how fast BIND is for the pods of a cluster. So you start dnsperf in a pod, with a
  list of 1,000 names. Like every query from a pod, they go through CoreDNS, which is set up as on
  OpenShift.

  There is a simple test of any benchmark: cripple the thing that you believe you are measuring, and
  see whether the figure notices.

parameters: {duration: 10s, cpu_limit: 0.1}
profiles:
  smoke: {duration: 1s}

defaults:
  group: coredns
  load: {engine: dnsperf, target: coredns, in_flight: 50, duration: "${duration}"}

scenarios:
  - {id: healthy, title: Healthy BIND}
  - id: crippled
    title: Crippled BIND
    servers:
      bind: {cpu_limit: "${cpu_limit}"}
  - id: uncached
    title: Crippled, no cache
    servers:
      bind: {cpu_limit: "${cpu_limit}"}
      coredns: {cache: "off"}

claims:
  # Nine tenths of BIND's CPU time go, so a wide margin still tells the cases apart.
  - id: cache-hides
    text: Behind the cache, crippling BIND changes nothing.
    metric: qps
    relation: same
    of: [crippled, healthy]
    margin: 50%
  - {id: no-cache-shows, text: "Without the cache, throughput falls.", metric: qps, relation: lower, of: [uncached, crippled], margin: 30%}

lesson:
  goal: Find out which server a benchmark really measured.
  dashboard: coredns
  exercises: docs/lessons/3-cache.md
  steps:
    - title: Cripple the server
      say: We take nine tenths of BIND's core away, and run the same benchmark again.
      ask: What happens to throughput?
      claim: cache-hides
      metrics: [upstream_percent, cache_hit_percent]
      outcomes:
        - when: lower
          guess: It falls
          explain: |
            Before you credit BIND with that, read its own counter. It received {upstream_percent of healthy} of the
            queries when healthy, and {upstream_percent of crippled} when crippled. A server cannot slow queries that
            never reach it. If those shares are near zero, what changed was the machine, and not BIND.
        - when: same
          guess: It stays about the same
          explain: |
            The benchmark did not notice. By its own counter, BIND received {upstream_percent of crippled} of the
            queries. CoreDNS answered {cache_hit_percent of crippled} from its cache, which holds the 1,000 names for
            15 minutes.

            The figure is real, but it is CoreDNS's.
        - when: higher
          guess: It rises
          explain: |
            A weaker server cannot answer faster, so the figure does not depend on it. By its own counter, BIND
            received {upstream_percent of crippled} of the queries. The rise is the machine's own noise, which shows how
            far one trial can be trusted here.

    - title: Take the cache away
      say: BIND stays crippled. Now CoreDNS has to ask it every time.
      ask: What happens to throughput?
      claim: no-cache-shows
      metrics: [upstream_percent, p50_ms]
      outcomes:
        - when: lower
          guess: It falls
          explain: |
            Now BIND received {upstream_percent of uncached} of the queries, where it had seen {upstream_percent of crippled}.
            Only this figure says anything about BIND, or about the way to it.

            A generator cannot know who answered. Always set its count against the server's own.
        - when: same
          guess: It stays about the same
          explain: |
            BIND received {upstream_percent of uncached} of the queries this time, so on this machine a tenth of a core
            keeps up, or something else is the limit in both trials.

            Two equal figures can measure different things. Only the server's own counter tells them apart.
        - when: higher
          guess: It rises
          explain: |
            A cache hit is less work than asking BIND, so suspect the earlier trial: something else was using the
            machine. BIND received {upstream_percent of uncached} of the queries this time, and {upstream_percent of crippled} before.
