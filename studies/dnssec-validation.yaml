format: 1
study: dnssec-validation
title: What DNSSEC validation costs a resolver

source:
  title: "DNSSEC validation: Performance killer?"
  authors: Petr Špaček
  published: ISC and APNIC blogs, 2022

about: |
  Does validation make a resolver slower, or dearer to run? The same traffic is replayed to a
  resolver with validation on and off, from an empty cache, at a heavy load and at a light one that
  keeps one client in ${one_in}.

  The article used the live Internet and a telco's capture. Here the resolver asks a miniature
  Internet, and the traffic is made up unless you bring a capture. The cost of validation is paid on
  cache misses, so it depends on how often this traffic misses, and on how many zones are signed.

  ${scaling}

setup:
  - {what: Resolver, paper: BIND 9.18.4, here: "Debian's ${resolver} in a container, pinned, with a cache of ${cache_mb} MiB and prefetch on; cores asked for: ${server_cores}"}
  - {what: Authorities, paper: The live Internet, here: "Knot DNS, ${delay} away with ${loss} loss; ${signed} of the zones signed with ${algorithm}; ${zones} zones with TTLs from ${ttl_min} to ${ttl_max}, or those of your capture"}
  - {what: Traffic, paper: "A European telco's capture of February 2022, replayed by DNS Shotgun", here: "${clients} made-up clients with Zipf popularity (exponent ${zipf}), or your capture, replayed by the native engine"}
  - {what: Rates, paper: "9,000 and 135,000 QPS", here: "${rates}"}
  - {what: Each figure, paper: Ten runs of ten minutes, here: "Interleaved trials (${repeats}) of ${duration}"}
  - {what: First and last period, paper: A minute each, here: "Up to ${first_until}, and from ${last_from}, where a minus counts back from the end"}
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
  duration: 15s
  first_until: 3s
  # Counted back from the end.
  last_from: -3s
  # The heavy load. The light one keeps one of its clients in this many.
  rate: 135k
  one_in: 15
  # The most that the heavy load asks for, as a share of what the resolver answers from a warm cache.
  # The rest is for cache misses, each of which costs as much as dozens of hits.
  share: 25%
  clients: 3000
  # A run this short and slow reaches the article's 90% of cache hits only if popularity is steep.
  zipf: 1.5
  zones: 3000
  signed: 10%
  algorithm: p256
  # From a minute to a day, shortened as the run is: 40 times.
  ttl_min: 2s
  ttl_max: 36m
  delay: 20ms
  loss: 0.5%
  cache_mb: 1024
  server_cores: 1
  # Each sends from one core, and takes its share of the clients.
  pods: 1
  rates: "Scaled down alike, until the heavy load is at most a quarter of what this host answers from a warm cache"
  scaling: >-
    This profile is scaled down: rates to what the host sustains, the made-up TTLs by as much as the
    runs are shorter, and popularity is steeper so that the cache warms in that time.

profiles:
  smoke: {repeats: 1, duration: 3s, first_until: 1s, last_from: -1s, zones: 200, share: 10%, rates: Scaled down to a tenth of what this host answers from a warm cache}
  # Every scenario of quick, shortened, for the provisional report of a run of all studies.
  first-pass: {duration: 3s, first_until: 1s, last_from: -1s}
  quick: {}
  paper:
    repeats: 10
    duration: 10m
    first_until: 1m
    last_from: -1m
    share: 0%
    clients: 150000
    zipf: 1.1
    zones: 10000
    ttl_min: 1m
    ttl_max: 24h
    server_cores: 8
    pods: 4
    rates: "The same, or those of your capture"
    scaling: This profile scales nothing down. The results say so if the host cannot offer or answer its rates.

scale: {scenario: heavy-off, share: "${share}"}

defaults:
  repeats: ${repeats}
  server_cores: ${server_cores}
  cold_start: true
  pods: ${pods}
  servers:
    # Prefetch is BIND's default, which the article did not change.
    target: {upstream: internet, cache_mb: "${cache_mb}", prefetch: true}
    internet:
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
    replay:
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

figures:
  - id: periods
    kind: table
    title: The first and the last period
    scenarios: ["*/first", "*/last"]
    metrics: [offered_qps, cache_hit_percent, within_1ms_percent, mean_ms, loss_percent, server_cpu_cores, server_rss_mb]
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

# The margins for latency are what the article calls no meaningful difference: 1 ms, and 2% of queries.
claims:
  - id: latency-light
    text: At light load latency is the same
    published: 90% within 1 ms in the first minute, both
    relation: same
    all:
      - {text: "Within 1 ms, at first", metric: within_1ms_percent, margin: 2, of: [light-on/first, light-off/first]}
      - {text: "Mean, at first", metric: mean_ms, margin: 1ms, of: [light-on/first, light-off/first]}
      - {text: "Within 1 ms, once warm", metric: within_1ms_percent, margin: 2, of: [light-on/last, light-off/last]}
      - {text: "Mean, once warm", metric: mean_ms, margin: 1ms, of: [light-on/last, light-off/last]}
  - id: cold-start-heavy
    text: At heavy load both miss the 2 s timeout at first, validation somewhat more
    published: over 2% in the first minute
    synthetic: true
    metric: loss_percent
    all:
      # Half the published share, as for any claim with a size.
      - {text: Validating misses it, relation: above, limit: 1%, of: [heavy-on/first]}
      - {text: Not validating misses it, relation: above, limit: 1%, of: [heavy-off/first]}
      # 15% of the published share.
      - {text: Validating misses it more, relation: higher, margin: 0.3, of: [heavy-on/first, heavy-off/first]}
    note: Whether an empty cache overloads a resolver depends on how heavy the load is for the host, and on how many names are new.
  - id: latency-heavy
    text: Once warm, the difference in latency at heavy load is small
    published: if any, about 1 ms for 1-2% of queries
    relation: same
    of: [heavy-on/last, heavy-off/last]
    all:
      - {text: Within 1 ms, metric: within_1ms_percent, margin: 2}
      - {text: Mean, metric: mean_ms, margin: 1ms}
      - {text: 95th percentile, metric: p95_ms, margin: 1ms}
  - id: sockets-same
    text: TCP, TIME_WAIT and UDP sockets barely differ
    published: +14 TIME_WAIT at light load; +5 TCP, +200 TIME_WAIT at heavy
    synthetic: true
    relation: same
    margin: 20
    margin_per_kqps: 5
    all:
      - {text: "TCP, light", metric: tcp_sockets, of: [light-on/last, light-off/last]}
      - {text: "TIME_WAIT, light", metric: time_wait_sockets, of: [light-on/last, light-off/last]}
      - {text: "UDP, light", metric: udp_sockets, of: [light-on/last, light-off/last]}
      - {text: "TCP, heavy", metric: tcp_sockets, of: [heavy-on/last, heavy-off/last]}
      - {text: "TIME_WAIT, heavy", metric: time_wait_sockets, of: [heavy-on/last, heavy-off/last]}
      - {text: "UDP, heavy", metric: udp_sockets, of: [heavy-on/last, heavy-off/last]}
    note: Keys of elliptic curves fit in UDP, so with those validation has no cause to use TCP.
  - id: traffic-same
    text: Packets and bytes barely differ once warm
    published: +50 packets/s at heavy load
    synthetic: true
    relation: same
    all:
      - {text: "Packets, light", metric: packets_per_second, of: [light-on/last, light-off/last]}
      - {text: "Bytes, light", metric: megabits_per_second, of: [light-on/last, light-off/last]}
      - {text: "Packets, heavy", metric: packets_per_second, of: [heavy-on/last, heavy-off/last]}
      - {text: "Bytes, heavy", metric: megabits_per_second, of: [heavy-on/last, heavy-off/last]}
    note: Most traffic is answered from the cache, and is the same on both sides. The upstream queries show the rest.
  - id: cpu-converges
    text: CPU differs at first, then converges
    published: "left in minute ten: +2% (light), +22% (heavy) of one core"
    synthetic: true
    metric: server_cpu_cores
    all:
      - {text: "More at first, light", relation: higher, of: [light-on/first, light-off/first]}
      - {text: "More at first, heavy", relation: higher, of: [heavy-on/first, heavy-off/first]}
      - {text: "The same once warm, light", relation: same, of: [light-on/last, light-off/last]}
      - {text: "The same once warm, heavy", relation: same, of: [heavy-on/last, heavy-off/last]}
    note: How soon it converges depends on how fast the traffic runs out of new names.
  - id: memory-grows
    text: Validation takes more memory
    published: +10% at light load, +9% at heavy
    metric: server_rss_mb
    relation: higher
    all:
      - {text: Light, of: [light-on/last, light-off/last], published_ratio: 1.10}
      - {text: Heavy, of: [heavy-on/last, heavy-off/last], published_ratio: 1.09}
    note: The program's own memory is a larger part of a small cache's total, which makes this ratio smaller.
