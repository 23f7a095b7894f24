format: 1
study: sizing
title: What a query, a handshake and a connection cost ${server}

about: |
  These are the costs that "dnslab size" works from, for one server on one core.

  A half-idle server wakes for nearly every query, and a busy one shares each wake-up among many. So
  queries are measured at several rates below saturation, with the random arrivals of many clients.

parameters:
  server: dnsdist
  # The certificate's key, rsa or ecdsa. It decides what a handshake costs, and RSA is the dearer.
  key: rsa
  resume: false
  # What the server speaks: all of it, what has connections, and what is cheap enough for high rates.
  transports: [udp, tcp, dot, doh]
  connected: [tcp, dot, doh]
  fast: [udp, tcp, dot]
  rates: [1k, 4k]
  fast_rates: [10k, 20k]
  handshake_rate: 200
  miss_rate: 1k
  connections: 200
  idle: [400, 1500]
  # Long enough for all the handshakes, and below the 10 s after which CoreDNS closes an idle connection.
  idle_for: 8s
  # The connections that BIND and Unbound accept.
  room: 5000
  warmup: 1s
  duration: 3s
  repeats: 3
  idle_repeats: 1

profiles:
  smoke: {rates: [1k], fast_rates: [4k], connections: 20, idle: [200], idle_for: 2s, warmup: 500ms, duration: 1s, repeats: 1}
  paper: {rates: [1k, 2k, 4k, 7k], fast_rates: [10k, 20k, 40k], connections: 2000, idle: [2000, 6000], idle_for: 25s, room: 7000, warmup: 5s, duration: 20s, repeats: 6, idle_repeats: 3}

defaults:
  repeats: ${repeats}
  servers:
    # BIND's own limits would turn the connections away.
    bind: {names: 2000, tcp_clients: "${room}", tcp_listen_queue: 4096, key: "${key}"}
    knot: {names: 2000, key: "${key}"}
    bind-resolver: {key: "${key}", tcp_clients: "${room}"}
    unbound: {key: "${key}", tcp_clients: "${room}"}
    knot-resolver: {key: "${key}"}
    dnsdist: {key: "${key}"}
    haproxy: {key: "${key}"}
  expect: {cached: true}
  load: {engine: native, target: "${server}", connections: "${connections}", warmup: "${warmup}", duration: "${duration}", timeout: 2s}

scenarios:
  - id: query-${transport}
    title: ${transport}
    matrix: {transport: "${transports}"}
    load: {transport: "${transport}", arrivals: poisson}
    sweep: {rates: "${rates}"}
  - id: query-${transport}-fast
    title: ${transport}
    matrix: {transport: "${fast}"}
    load: {transport: "${transport}", arrivals: poisson}
    sweep: {rates: "${fast_rates}"}
  - id: handshake-${transport}
    title: ${transport}
    matrix: {transport: "${connected}"}
    # Few clients, so that each has a session to resume before the warm-up ends.
    load: {transport: "${transport}", rate: "${handshake_rate}", arrivals: poisson, connections: 20, queries_per_connection: 1, resume: "${resume}"}
  # The server behind denies each new name, which is the least work that a miss can be.
  - id: miss-${transport}
    title: ${transport}
    matrix: {transport: "${transports}"}
    restart: true
    load: {transport: "${transport}", rate: "${miss_rate}", arrivals: poisson, connections: 20, random_label: true}
    expect: {rcodes: [NXDOMAIN]}
  # A process seldom gives memory back, so each trial has a new one.
  - id: idle-${transport}-${held}
    title: ${transport}, ${held} idle
    matrix: {transport: "${connected}", held: "${idle}"}
    repeats: ${idle_repeats}
    restart: true
    load: {transport: "${transport}", connections: "${held}", hold_idle: true, in_flight: 20, warmup: 0s, duration: "${idle_for}"}

figures:
  - {id: queries, title: What a query costs, scenarios: [query-*], metrics: [cpu_us_per_answer, server_cpu_percent, p99_ms]}
  - {id: handshakes, title: What a connection with one query costs, scenarios: [handshake-*], metrics: [cpu_us_per_answer, handshake_p50_ms]}
  - {id: misses, title: What a name that no cache has costs, scenarios: [miss-*], metrics: [cpu_us_per_answer]}
  - {id: memory, kind: table, title: What idle connections take, scenarios: [idle-*], metrics: [server_connections, rss_growth_mb, kernel_growth_mb]}
