format: 1
study: own-server
title: Your own server

about: |
  The server under "own:" in the environment file gets one steady rate over each transport, and then
  rising rates up to its max_rate. A transport that it does not offer is skipped.

  The list of queries is sent in a loop, so a resolver answers nearly all of them from its cache. A
  rate that was held shows that the server can do at least that, and nothing of how much more.

parameters:
  # Your query list or capture: --set queries=names.txt. Without one, each query asks for the SOA of own.zone.
  queries: ""
  rate: 100
  # "dnslab bench" puts the environment's own.max_rate here.
  own_max_rate: 1000
  points: 4
  transports: [udp, tcp, dot]
  connections: 4
  # Any other response code makes a trial invalid: REFUSED is quick, and would flatter the server.
  rcodes: [NOERROR, NXDOMAIN]
  duration: 3s
  repeats: 6
  sweep_repeats: 2

profiles:
  smoke: {duration: 1s, points: 2, repeats: 1, sweep_repeats: 1}
  quick: {}
  paper: {duration: 20s, points: 8, sweep_repeats: 6}

defaults:
  matrix:
    transport: ${transports}
  load:
    target: own
    transport: ${transport}
    queries: ${queries}
    connections: ${connections}
    duration: ${duration}
    # A resolver may have to ask others.
    timeout: 2s
  expect: {rcodes: "${rcodes}", servfail: 1%}

scenarios:
  - id: steady
    group: steady
    repeats: ${repeats}
    load: {rate: "${rate}"}

  - id: sweep
    repeats: ${sweep_repeats}
    sweep: {to: "${own_max_rate}", points: "${points}"}

figures:
  - id: steady
    kind: percentiles
    title: Latency at ${rate} queries/s
    scenarios: [steady-*]
  - id: sweep
    kind: sweep
    title: Latency against offered load, up to the cap
    scenarios: [sweep-*]
