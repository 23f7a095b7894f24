# A small run with a change, faults, blocks and conditions. Its figures mean nothing.
study: fixture
title: A change, faults and blocks

defaults:
  repeats: 1
  load: {rate: 200, warmup: 0s, duration: 1s, timeout: 500ms}

scenarios:
  - id: ${side}
    matrix: {side: [old, new]}
    repeats: 3
    servers: {custom: {config: "change/${side}/named.conf"}}
    load: {target: custom, queries: change/queries.txt, from_clients: true}
  - id: capped-${transport}
    matrix: {transport: [udp, tcp]}
    repeats: 3
    servers: {nsd: {cpu_share: 20%}}
    load: {target: nsd, transport: "${transport}", rate: null, in_flight: 20, batch: 2}
  - id: fitted
    load: {target: nsd, rate: 100, fit: {to: capped-udp, times: 0.5}, cookies: true, cd: true}
  - id: outage
    servers: {coredns: {cache: "off"}}
    load: {target: coredns, stub: true, duration: 4s}
    faults:
      - {do: drop, server: bind, at: 1s, for: 500ms, share: 50%}
      - {do: slow, server: bind, at: 2s, for: 500ms, delay: 10ms}
  - id: killed
    load: {duration: 3s}
    faults: [{do: kill, at: 1s, for: 200ms}]

change:
  of: [old, new]

figures:
  - {id: memory, kind: stack, scenarios: [capped-*], metrics: [rss_before_mb, rss_growth_mb]}

claims:
  - id: tcp-costs
    text: TCP answers less
    headline: true
    metric: qps
    relation: lower
    of: [capped-tcp, capped-udp]
    published_ratio: 0.9
    published_bound: at-least
    given: [{text: little is lost, metric: loss_percent, max: 5%}]
