format: 1
study: stall
title: How a benchmark lies
about: |
  Servers stall: a zone reloads, a disk fills, a virtual machine is moved. Everyone who asks in
  that time has to wait, and a benchmark's 99th percentile is meant to show it.

  We freeze BIND for two seconds out of fifteen, twice. The server and the stall are the same. Only the
  way of sending differs.

parameters: {duration: 15s, at: 7s, stall: 2s, in_flight: 10, rate: 1k}
profiles:
  smoke: {duration: 3s, at: 2s, stall: 500ms}

defaults:
  group: loops
  actors:
    pause: {at: "${at}", for: "${stall}"}
  # Over TCP the queries wait out the stall. Over UDP most would overflow the socket's buffer.
  load: {engine: native, transport: tcp, connections: 10, timeout: 5s, duration: "${duration}"}

scenarios:
  - {id: closed, title: Closed loop, load: {in_flight: "${in_flight}"}}
  - {id: open, title: Open loop, load: {rate: "${rate}"}}

claims:
  - id: closed-hides
    text: The open loop reports a higher 99th percentile.
    metric: p99_ms
    relation: higher
    of: [open, closed]
    margin: 100ms

lesson:
  goal: Choose between an open and a closed loop when you measure latency.
  exercises: docs/lessons/6-stall.md
  steps:
    - title: The same stall, twice
      say: |
        A closed loop sends a query when an answer comes back, as most benchmarks do. An open loop sends
        by the clock, as a crowd of users does. Here it is also by far the lighter load.
      ask: Which reports the worse 99th percentile of latency?
      claim: closed-hides
      chart: [qps, p99_ms]
      metrics: [p50_ms]
      outcomes:
        - when: lower
          guess: The closed loop, which works the server far harder
          explain: |
            The open loop should have had over a tenth of its queries in the stall of {paused_seconds of open}. The closed
            loop, at {qps of closed}, had only ten. So something else delayed the closed loop for much of its trial:
            look for other work on this machine.
        - when: same
          guess: Neither, since the stall is the same
          explain: |
            Then either both saw the stall or neither did. BIND stood still for {paused_seconds of closed} and
            {paused_seconds of open}. A closed loop shows a stall in its 99th percentile only if it is so slow that ten queries are
            1% of all that it sends, and this one ran at {qps of closed}.
        - when: higher
          guess: The open loop
          explain: |
            While BIND stood still, the closed loop did too. It averaged {qps of closed}, and only its ten queries
            in flight met the stall: far fewer than the 1% that the 99th percentile looks at. The queries that users
            would have sent meanwhile were never sent, so they were never slow.

            The open loop kept sending through all {paused_seconds of open}, and counted each wait.

            The closed loop's error is called coordinated omission. Use a closed loop to find a server's
            capacity, and an open one to measure its latency.
