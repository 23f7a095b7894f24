# A small run that stores as many kinds of field as it can. Its figures mean nothing.
study: fixture
title: One of each kind of trial

parameters:
  duration: 1s

defaults:
  repeats: 1
  load: {rate: 200, warmup: 0s, duration: "${duration}"}

scenarios:
  - id: plain-${transport}
    group: plain
    repeats: 6
    matrix: {transport: [udp, dot]}
    load: {transport: "${transport}", connections: 2}
  - id: forwarded
    servers: {coredns: {cache: "off", upstream: dot}}
    load: {target: coredns}
  - id: far
    pods: 2
    rtt: 10ms
    load: {engine: native, transport: doh, connections: 2}
  - id: storm
    load: {duration: 2s}
    phases:
      - {name: before, to: 1s}
      - {name: during, from: 1s}
    loads:
      burst: {start: 1s, duration: 1s, rate: 400}
  - id: curve
    sweep: {rates: [100, 200, 400]}
    load: {rate: null}
  - id: knee
    search: {from: 100, to: 200, precision: 50%}
    load: {rate: null}
  - id: validating
    cold_start: true
    load: {target: bind-resolver, replay: {synthetic: {rate: 50, clients: 5}}, rate: null}
    expect: {rcodes: []}
  - id: application
    load: {engine: none, target: coredns, rate: null}
    actors: {lookup: {rate: 20}}
  - id: polling
    host: {net.core.busy_poll: 50}

analyses:
  - {id: cost, kind: slope, of: [curve], with: {x: qps, y: [server_cpu_cores]}}

figures:
  - {id: cpu, title: CPU by transport, scenarios: [plain-*], metrics: [server_cpu_percent]}

claims:
  - {id: same-rate, text: Both answer as much, metric: qps, relation: same, of: [plain-dot, plain-udp]}
  - {id: faster, text: DoT answers more, metric: qps, relation: higher, of: [plain-dot, plain-udp]}

thresholds:
  - {scenario: plain-*, metric: qps, min: 100}
