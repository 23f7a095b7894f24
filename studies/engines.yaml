format: 1
study: engines
title: The load engines side by side

about: |
  Does the choice of generator change the result? Each engine sends the same steady rate to the same
  BIND, one query at a time as far as it can. Then dnsperf and the native engine each keep 100
  queries in flight, which shows what an answer costs the generator.

  Flamethrower runs where the lab has it. It cannot keep a connection open, so it takes part over
  UDP only.

  Last, the same steady rate goes to a server that only echoes. What an answer costs it is the
  floor: the part of BIND's cost that is the lab's own network.

parameters:
  duration: 3s
  repeats: 6
  rate: 10k

profiles:
  smoke: {duration: 1s, repeats: 1, rate: 2k}
  quick: {}
  paper: {duration: 30s}

defaults:
  repeats: ${repeats}
  load: {connections: 4, warmup: 1s, duration: "${duration}"}

scenarios:
  - id: steady-${transport}-${engine}
    group: steady-${transport}
    matrix:
      transport: [udp, tcp, dot]
      engine: [dnsperf, native]
    load: {engine: "${engine}", transport: "${transport}", rate: "${rate}"}
  - id: steady-udp-flame
    group: steady-udp
    load: {engine: flame, transport: udp, rate: "${rate}"}

  - id: closed-${transport}-${engine}
    group: closed-${transport}
    matrix:
      transport: [udp, tcp, dot]
      engine: [dnsperf, native]
    load: {engine: "${engine}", transport: "${transport}", in_flight: 100}
  # dnsperf delays a POST.
  - id: closed-doh-${engine}
    group: closed-doh
    matrix:
      engine: [dnsperf, native]
    load: {engine: "${engine}", transport: doh, method: GET, in_flight: 100}

  # No claim compares these, so each has its core to itself, and the core's softirqs are its own.
  - id: floor-${transport}-${server}
    group: floor-${transport}
    matrix:
      transport: [udp, tcp]
      server: [echo, bind]
    load: {engine: native, target: "${server}", transport: "${transport}", rate: "${rate}"}

figures:
  - id: steady
    kind: bars
    title: At one steady rate
    scenarios: [steady-*]
    metrics: [qps, generator_cpu_percent, server_cpu_percent]
  - id: steady-latency
    kind: percentiles
    title: Latency at that rate over UDP
    caption: The native engine counts a query that was held up from when it was due, and dnsperf from when it was sent.
    scenarios: [steady-udp-dnsperf, steady-udp-native]
  - id: closed
    kind: bars
    title: With 100 queries in flight
    caption: The native engine sends in batches here, which are cheaper for BIND too.
    scenarios: [closed-*]
    metrics: [qps, answers_per_generator_cpu_second]
  - id: floor
    kind: bars
    title: The floor under an answer's cost
    caption: The echo only sends each query back. The kernel's ticks divide each cost into its parts.
    scenarios: [floor-*]
    metrics: [cpu_us_per_answer, user_us_per_answer, kernel_us_per_answer, softirq_us_per_answer]

claims:
  - id: agree-udp
    ours: true
    text: At a steady rate over UDP, the native engine and dnsperf get the same throughput
    metric: qps
    relation: same
    of: [steady-udp-native, steady-udp-dnsperf]
  - id: agree-tcp
    ours: true
    text: At a steady rate over TCP, the native engine and dnsperf get the same throughput
    metric: qps
    relation: same
    of: [steady-tcp-native, steady-tcp-dnsperf]
  - id: agree-dot
    ours: true
    text: At a steady rate over DoT, the native engine and dnsperf get the same throughput
    metric: qps
    relation: same
    of: [steady-dot-native, steady-dot-dnsperf]
