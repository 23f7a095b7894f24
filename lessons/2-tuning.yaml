format: 1
study: tuning
title: Tuning BIND, rung by rung
about: |
  200 clients each hold a TCP connection to BIND. It has the limits that it ships with, and logs
  every query to a file.

  We change one line at a time, keep the change, and measure again. Not every rung helps, and only a
  measurement tells which.

parameters: {duration: 7s, clients: 200, tcp_clients: 300}
profiles:
  smoke: {duration: 3s}

defaults:
  group: ladder
  servers:
    bind: {query_log: file, tcp_clients: "${tcp_clients}"}
  load: {engine: dnsperf, transport: tcp, connections: 10, duration: "${duration}"}

scenarios:
  # These two send by the clock. In a closed loop, clients that are shut out would hold the others up, and
  # the figure would be the generator's.
  - id: shipped
    title: As shipped
    servers:
      bind: {tcp_clients: 150}
    load: {engine: native, connections: "${clients}", rate: 2k, timeout: 1s}
    # Some clients are never served.
    expect: {loss: 100%}
  - {id: limit, title: Room for all, load: {engine: native, connections: "${clients}", rate: 2k, timeout: 1s}}
  - {id: busy, title: 100 in flight, load: {in_flight: 100}}
  - {id: window, title: "1,000 in flight", load: {in_flight: 1000}}
  - id: quiet
    title: No query log
    servers:
      bind: {query_log: notice}
    load: {in_flight: 1000}

claims:
  - {id: limit-helps, text: Room for every client raises throughput., metric: qps, relation: higher, of: [limit, shipped]}
  - {id: window-no-gain, text: More queries in flight add no throughput., metric: qps, relation: same, of: [window, busy]}
  - {id: quiet-helps, text: Silencing the query log raises throughput., metric: qps, relation: higher, of: [quiet, window]}

lesson:
  goal: Change one setting at a time, and tell a limit from a lack of CPU time.
  exercises: docs/lessons/2-tuning.md
  steps:
    - title: "Rung 1: room for every client"
      say: |
        Together the clients want 2,000 answers a second. BIND serves only so many TCP clients at once, and the
        others wait without an error.
      ask: We raise that limit above our 200 clients. What happens to throughput?
      claim: limit-helps
      metrics: [server_cpu_percent]
      outcomes:
        - when: higher
          guess: It rises
          explain: |
            With the shipped limit, BIND had room for three clients in four, and used only {server_cpu_percent of shipped}
            of its core. Most of the others could not even connect. Their queries were never sent, so the share
            that counts as lost understates the harm.

            BIND is no faster now. It answers everyone. When a server falls short while it is mostly idle,
            look for a limit.
        - when: same
          guess: It stays about the same
          explain: |
            Then the limit was not what held throughput back. BIND used {server_cpu_percent of limit} of its core
            with room for all. Look for other work on this machine.
        - when: lower
          guess: It falls
          explain: |
            The clients wanted as much as before, so something else held them back. Look for other work on this machine.

    - title: "Rung 2: more queries in flight"
      say: |
        Now dnsperf asks as fast as BIND answers, on ten connections. It stops while its window of unanswered
        queries is full. We make that window ten times as large.
      ask: What happens to throughput?
      claim: window-no-gain
      chart: [qps, p50_ms]
      metrics: [p50_ms]
      outcomes:
        - when: higher
          guess: It rises
          explain: |
            With more queries waiting, each read can bring several, and neither side runs out of work. It has a
            price: median latency went from {p50_ms of busy} to {p50_ms of window}.

            Latency is the queries in flight divided by the throughput (Little's law). Under a full window it
            mostly measures the window.
        - when: same
          guess: It stays about the same
          explain: |
            A core that is already busy cannot work faster because its queue is longer. The queries only wait:
            median latency went from {p50_ms of busy} to {p50_ms of window}.

            Latency is the queries in flight divided by the throughput (Little's law). Under a full window it
            mostly measures the window.
        - when: lower
          guess: It falls
          explain: |
            A longer queue takes more memory to go through, and adds no capacity. The machine may also have been
            busier this time. Median latency went from {p50_ms of busy} to {p50_ms of window}.

    - title: "Rung 3: no query log"
      say: BIND logs queries at the severity info, so a channel at notice drops them all.
      ask: What happens to throughput?
      claim: quiet-helps
      metrics: [cpu_us_per_answer]
      outcomes:
        - when: higher
          guess: It rises
          explain: |
            A log line for each query means formatting it, taking a lock and writing to a file. An answer took
            {cpu_us_per_answer of window} of CPU time with the log, and {cpu_us_per_answer of quiet} without.
        - when: same
          guess: It stays about the same
          explain: |
            The log is work for each query, but this trial cannot show it above the noise. An answer took
            {cpu_us_per_answer of window} of CPU time with the log, and {cpu_us_per_answer of quiet} without. Tuning
            advice comes from someone else's machine: with more cores, the log's lock can matter more.
        - when: lower
          guess: It falls
          explain: |
            Less work should not slow a server, so suspect the measurement: the machine was probably busier
            during this trial. An answer took {cpu_us_per_answer of window} of CPU time with the log, and
            {cpu_us_per_answer of quiet} without. This is why a study repeats its trials, and interleaves them.
