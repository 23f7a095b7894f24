format: 1
study: dnssec-validation
title: What DNSSEC validation costs a resolver

source:
  title: "DNSSEC validation: Performance killer?"
  authors: Petr Špaček
  published: ISC and APNIC blogs, 2022

about: |
  Does validation make a resolver slower, or dearer to run? The same traffic is replayed to a
  resolver with validation on and off, from an empty cache, at a heavy load, at a light one that
  keeps one client in ${one_in}, and at one that is too much for an empty cache.

  The article used the live Internet and a telco's capture. Here the resolver asks a miniature
  Internet, and the traffic is made up unless you bring a capture. The cost of validation is paid on
  cache misses, so it depends on how often this traffic misses, and on how many zones are signed.

  ${scaling}

setup:
  - {what: Resolver, paper: BIND 9.18.4, here: "Debian's ${resolver} in a container, pinned, with a cache of ${cache_mb} MiB and prefetch on; cores asked for: ${server_cores}"}
  - {what: Authorities, paper: The live Internet, here: "Knot DNS, ${delay} away with ${loss} loss; ${signed} of the zones signed with ${algorithm}; ${zones} zones with TTLs from ${ttl_min} to ${ttl_max}, or those of your capture; new in each round"}
  - {what: Traffic, paper: "A European telco's capture of February 2022, replayed by DNS Shotgun", here: "${clients} made-up clients with Zipf popularity (exponent ${zipf}), or your capture, replayed by the native engine"}
  - {what: Rates, paper: "9,000 and 135,000 QPS", here: "${rate} and one part in ${one_in} of that, or those of your capture, slowed to at most ${share} of what the host answers from a warm cache; ${cold_times} times that capacity for the overload"}
  - {what: Each figure, paper: Ten runs of ten minutes, here: "Interleaved trials (${repeats}) of ${duration}"}
  - {what: First and last period, paper: "A minute each: 540,000 and 8.1 million queries", here: "Up to ${first_until}, and from ${last_from}, where a minus counts back from the end: ${counts}"}
  - {what: Query timeout, paper: 2 s, here: 2 s}

# The values here are the quick profile's.
parameters:
  # Or unbound, or knot-resolver.
  resolver: bind-resolver
  # Your own traffic, from which the Internet is then rebuilt.
  capture: ""
  # To fit more of a small capture into a trial: play it faster, or shorten its silences to this.
  speed: 1
  max_gap: 0s
  repeats: 6
  cold_repeats: 5
  duration: 5s
  first_until: 2s
  # Counted back from the end.
  last_from: -2s
  # The heavy load. The light one keeps one of its clients in this many.
  rate: 6k
  one_in: 15
  counts: "800 and 12,000 queries, one in 675 of the article's, unless the load is slowed"
  # The most that the heavy load asks for, as a share of what the resolver answers from a warm cache.
  # The rest is for cache misses, each of which costs as much as dozens of hits.
  share: 20%
  # The overload, which a warm cache would bear three times over.
  cold_times: 0.33
  clients: 3000
  # A run this short and slow reaches the article's 90% of cache hits only if popularity is steep.
  zipf: 1.5
  zones: 3000
  signed: 10%
  algorithm: p256
  # From a minute to a day, made 40 times shorter.
  ttl_min: 2s
  ttl_max: 36m
  delay: 20ms
  loss: 0.5%
  cache_mb: 1024
  server_cores: 1
  # Each sends from one core, and takes its share of the clients.
  pods: 1
  scaling: >-
    This profile is scaled down: the rates and the length, the made-up TTLs to a fortieth,
    and popularity is steeper so that the cache warms in that time.

profiles:
  smoke: {repeats: 1, cold_repeats: 1, duration: 3s, first_until: 1s, last_from: -1s, zones: 200, share: 10%, cold_times: 0.1, counts: too few to judge by}
  quick: {}
  paper:
    repeats: 10
    cold_repeats: 10
    duration: 10m
    first_until: 1m
    last_from: -1m
    rate: 135k
    counts: "as many, unless the load is slowed"
    clients: 150000
    zipf: 1.1
    zones: 10000
    ttl_min: 1m
    ttl_max: 24h
    server_cores: 8
    pods: 4
    scaling: This profile has the article's length. Its rates are slowed to a share of what the host is seen to answer, which --set share=0% turns off.

scale: {scenario: heavy-off, share: "${share}"}

defaults:
  repeats: ${repeats}
  server_cores: ${server_cores}
  cold_start: true
  pods: ${pods}
  servers:
    # Prefetch is BIND's default, which the article did not change.
    target: {upstream: internet, cache_mb: "${cache_mb}", prefetch: true, count_verifications: true}
    internet:
      each_round: true
      capture: ${capture}
      zones: ${zones}
      signed: ${signed}
      algorithm: ${algorithm}
      # With NSEC, a validating resolver would answer for the whole of a zone this small from a few records.
      denial: nsec3
      ttl_min: ${ttl_min}
      ttl_max: ${ttl_max}
      delay: ${delay}
      loss: ${loss}
  load:
    engine: native
    target: ${resolver}
    queries: ${capture}
    duration: ${duration}
    timeout: 2s
    transport: udp
    replay:
      # A socket for each client would cost the generator several times as much, and no resolver here limits its clients.
      own_addresses: false
      speed: ${speed}
      max_gap: ${max_gap}
      synthetic: {rate: "${rate}", clients: "${clients}", zipf: "${zipf}"}
  phases:
    - {name: first, to: "${first_until}"}
    - {name: last, from: "${last_from}"}
  # A resolver with an empty cache may be overloaded, which is part of what is measured.
  expect: {rcodes: [NOERROR, NXDOMAIN], servfail: 10%, loss: 10%, cached: true}

scenarios:
  - id: light-on
    title: Light, validating
    group: light
    servers: {target: {validate: true}}
    load: {replay: {one_in: "${one_in}"}}
  - id: light-off
    title: Light, not validating
    group: light
    servers: {target: {validate: false}}
    load: {replay: {one_in: "${one_in}"}}
  - {id: heavy-on, title: "Heavy, validating", group: heavy, servers: {target: {validate: true}}}
  - {id: heavy-off, title: "Heavy, not validating", group: heavy, servers: {target: {validate: false}}}

  # Only the first period, at a rate that suits each host.
  - id: cold-on
    title: Overload, validating
    group: cold
    repeats: ${cold_repeats}
    servers: {target: {validate: true}}
    load: {duration: "${first_until}", replay: {synthetic: {rate: 1M}}, fit: {to: warm, times: "${cold_times}"}}
    phases: []
    expect: {servfail: 100%, loss: 100%}
  - id: cold-off
    title: Overload, not validating
    group: cold
    repeats: ${cold_repeats}
    servers: {target: {validate: false}}
    load: {duration: "${first_until}", replay: {synthetic: {rate: 1M}}, fit: {to: warm, times: "${cold_times}"}}
    phases: []
    expect: {servfail: 100%, loss: 100%}
  - id: warm
    title: Capacity from a warm cache
    repeats: 1
    cold_start: false
    servers: {target: {validate: false}}
    load: {queries: "", replay: null, list: cached, connections: 20, warmup: 500ms, duration: 2s}
    phases: []

figures:
  - id: periods
    kind: table
    title: The first and the last period
    scenarios: ["*/first", "*/last"]
    metrics: [queries_sent, cache_hit_percent, within_1ms_percent, mean_ms, loss_percent, server_cpu_cores, server_rss_mb, upstream_qps, upstream_megabits_per_second]
  - id: latency-${load}-${period}
    matrix: {load: [light, heavy], period: [first, last]}
    kind: percentiles
    title: Latency at ${load} load, in the ${period} period
    scenarios: ["${load}-*/${period}"]
  - id: resources-${load}
    matrix: {load: [light, heavy]}
    kind: bands
    title: CPU and memory at ${load} load
    scenarios: ["${load}-*"]
    metrics: [server_cpu_cores, server_rss_mb]
  - id: sockets-${load}
    matrix: {load: [light, heavy]}
    kind: bands
    title: Sockets at ${load} load
    scenarios: ["${load}-*"]
    metrics: [tcp_sockets, time_wait_sockets, udp_sockets]
  - id: traffic-${load}
    matrix: {load: [light, heavy]}
    kind: bands
    title: Packets and bytes at ${load} load
    caption: With clients and with authoritative servers together.
    scenarios: ["${load}-*"]
    metrics: [packets_per_second, megabits_per_second]
  - id: cache-${load}
    matrix: {load: [light, heavy]}
    kind: bands
    title: Cache hits and upstream queries at ${load} load
    scenarios: ["${load}-*"]
    metrics: [cache_hit_percent, upstream_qps]
  - id: knee
    kind: lines
    title: Timeouts from an empty cache, against the load
    x: offered_qps
    metrics: [failed_percent]
    lines:
      - {title: Validating, scenarios: [light-on/first, heavy-on/first, cold-on]}
      - {title: Not validating, scenarios: [light-off/first, heavy-off/first, cold-off]}

# With made-up traffic, every verdict follows from how often that misses the cache.
claims:
  - id: latency-light
    text: At light load latency is the same
    published: 90% within 1 ms in the first minute, both
    synthetic: true
    metric: within_1ms_percent
    relation: same
    # Half of the 10% that took longer in the article.
    margin: 5
    given: [{text: the load is light enough to be answered, metric: loss_percent, max: 1%}]
    all:
      - {text: At first, of: [light-on/first, light-off/first]}
      - {text: Once warm, of: [light-on/last, light-off/last]}
    note: >-
      Only the difference is judged. The level follows from the cache hits, of which a short run has fewer than the article's.
      A miss takes over 1 ms on either side, so it shows whether hits are slowed or lost, and not how long misses take.
  - id: cold-start-heavy
    text: At heavy load both miss the 2 s timeout at first, validation somewhat more
    published: over 2% in the first minute
    synthetic: true
    metric: failed_percent
    of: [cold-on, cold-off]
    given: [{text: "the load is too much for an empty cache with or without validation, as the article's was", metric: failed_percent, min: 1%}]
    all:
      # 15% of the published share.
      - {text: More with validation, relation: higher, margin: 0.3}
      - {text: But at most twice as many, relation: not-higher, margin: 100%}
    note: >-
      That both miss the timeout is a matter of the load chosen, so only the difference is judged, and the bound of twice as many is ours.
      A query that a full socket buffer drops counts as one that misses it. The article blames the empty cache, not validation.
  - id: latency-heavy
    text: Once warm, the difference in latency at heavy load is small
    published: if any, about 1 ms for 1-2% of queries
    synthetic: true
    relation: same
    of: [heavy-on/last, heavy-off/last]
    given:
      - {text: the cache is warm, metric: cache_hit_percent, min: 90%}
      - {text: the resolver keeps up, metric: loss_percent, max: 1%}
    all:
      - {text: Cache hits, metric: hit_p50_ms, margin: 1ms}
      - {text: Cache misses, metric: miss_p50_ms}
    note: The medians are judged, which cannot show the article's 1 ms for 1-2% of queries. A delay to the validated misses alone shows only in the figures of percentiles.
  - id: sockets-same
    text: TCP, TIME_WAIT and UDP sockets barely differ
    published: +14 TIME_WAIT at light load; +5 TCP, +200 TIME_WAIT at heavy
    synthetic: true
    relation: same
    margin: 20
    margin_per_kqps: 5
    given: [{text: the resolver keeps up, metric: loss_percent, max: 1%}]
    all:
      - {text: "TCP, light", metric: tcp_sockets, of: [light-on/last, light-off/last]}
      - {text: "TIME_WAIT, light", metric: time_wait_sockets, of: [light-on/last, light-off/last]}
      - {text: "UDP, light", metric: udp_sockets, of: [light-on/last, light-off/last]}
      - {text: "TCP, heavy", metric: tcp_sockets, of: [heavy-on/last, heavy-off/last]}
      - {text: "TIME_WAIT, heavy", metric: time_wait_sockets, of: [heavy-on/last, heavy-off/last]}
      - {text: "UDP, heavy", metric: udp_sockets, of: [heavy-on/last, heavy-off/last]}
    note: Keys of elliptic curves fit in UDP, so with those validation has no cause to use TCP. At the quick profile's rates every count is below the margin itself.
  - id: traffic-same
    text: Packets and bytes barely differ once warm
    published: +50 packets/s at heavy load
    synthetic: true
    relation: same
    of: [heavy-on/last, heavy-off/last]
    # About what twice the traffic to the authorities would add.
    margin: 5%
    given: [{text: the cache is warm, metric: cache_hit_percent, min: 90%}]
    all:
      - {text: Packets, metric: packets_per_second}
      - {text: Bytes, metric: megabits_per_second}
    note: >-
      All of the resolver's traffic is judged at heavy load, as in the article. Most is the clients', which is the same by construction, so the
      margin is 5%. The link to the authorities alone differs more while keys are still being fetched: the table of periods has it.
  - id: cpu-converges
    text: CPU differs at first, then converges
    published: "left in minute ten: +2% (light), +22% (heavy) of one core"
    synthetic: true
    metric: server_cpu_cores
    given: [{text: "the resolver keeps up, so that its CPU is not clipped", metric: loss_percent, max: 1%}]
    all:
      - {text: "More at first, heavy", relation: higher, of: [heavy-on/first, heavy-off/first]}
      - {text: "Fewer verifications once warm, heavy", relation: lower, metric: verifications_per_answer, of: [heavy-on/last, heavy-on/first]}
      - text: Within the article's 0.02 cores once warm, light
        relation: same
        margin: 0.02
        of: [light-on/last, light-off/last]
        given: [{text: "the cache has had the queries of the article's first minute, by which its CPU had not yet converged", metric: queries_sent, min: 540000, of: [light-on]}]
      - text: Within the article's 0.22 cores once warm, heavy
        relation: same
        margin: 0.22
        of: [heavy-on/last, heavy-off/last]
        given: [{text: "the cache has had the queries of the article's first minute, by which its CPU had not yet converged", metric: queries_sent, min: 8100000, of: [heavy-on]}]
    note: The article's CPU took a minute or two to converge, so a run of fewer queries cannot say whether it does. A load that is smaller than the article's meets its gaps more easily.
  - id: memory-grows
    text: Validation takes more memory
    published: +10% at light load, +9% at heavy
    synthetic: true
    metric: cache_growth_mb
    relation: higher
    given: [{text: both sides cache the same names, metric: loss_percent, max: 1%}]
    all:
      - {text: Light, of: [light-on, light-off]}
      - {text: Heavy, of: [heavy-on, heavy-off]}
    note: >-
      The cache is judged, by the resolver's own account. The article measured the whole process, which here would show the program
      and the cold start's backlog more than so small a cache. So only the direction is judged: this ratio cannot be set against the article's.
