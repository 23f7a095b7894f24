format: 1
study: reuse
title: Why connection reuse matters
about: |
  A DoT client can keep its connection for the next query, or hang up after each answer. Many simple
  clients hang up.

  Both ways give the same answers, so a test of whether it works cannot tell them apart. We send the
  same modest rate both ways, and look at the server's bill and then at the user's wait.

parameters: {duration: 8s, rate: 200, rtt: 20ms, queries_per_connection: 1, resume: false}
profiles:
  smoke: {duration: 1s}

defaults:
  group: reuse
  load: {engine: native, transport: dot, rate: "${rate}", connections: 10, duration: "${duration}"}

scenarios:
  - {id: kept, title: Kept open}
  - id: fresh
    title: Hanging up
    load: {queries_per_connection: "${queries_per_connection}", resume: "${resume}"}
  - {id: kept-far, title: "Kept open, far", rtt: "${rtt}"}
  - id: fresh-far
    title: Hanging up, far
    rtt: ${rtt}
    load: {queries_per_connection: "${queries_per_connection}", resume: "${resume}"}

claims:
  - id: handshakes-cost
    text: A connection for each query costs more CPU.
    metric: cpu_us_per_answer
    relation: higher
    of: [fresh, kept]
  - id: handshakes-wait
    text: A connection for each query takes longer.
    metric: p50_ms
    relation: higher
    of: [fresh-far, kept-far]
    margin: 5ms

lesson:
  goal: Predict what a new TLS connection costs in CPU time and in waiting.
  exercises: docs/lessons/4-reuse.md
  steps:
    - title: The server's bill
      say: The rate is fixed at 200 queries a second, so throughput cannot show a difference. CPU time can.
      ask: With a new connection for each query, what does an answer cost BIND?
      claim: handshakes-cost
      chart: [qps, p50_ms]
      metrics: [connections_per_second]
      outcomes:
        - when: higher
          guess: More CPU time
          explain: |
            Each new session needs a key exchange and a signature: public-key arithmetic, which is far dearer
            than looking a name up. BIND did that for {connections_per_second of fresh}. For the same answers
            it used {server_cpu_percent of fresh} of its core, in place of {server_cpu_percent of kept}.

            At so low a rate, both figures include much that an idle server does anyway. The difference is the
            handshake's. So size a DoT server by its handshakes as well as by its queries.
        - when: same
          guess: About the same
          explain: |
            Each new session needs a key exchange and a signature, so this needs checking. The load opened
            {connections_per_second of fresh}, against {connections_per_second of kept} before. At so low a rate, what
            an idle server does anyway is a large part of the bill, and can hide the rest.
        - when: lower
          guess: Less CPU time
          explain: |
            Handshakes are extra work, so suspect the first trial: BIND's container used {server_cpu_percent of kept}
            of its core then, and {server_cpu_percent of fresh} now. At so low a rate, anything else that it did counts heavily.

    - title: The user's wait
      say: In the lab a round trip takes almost no time. We now add 20 ms to it, as between a home and its resolver.
      ask: With a new connection for each query, how long does an answer take?
      claim: handshakes-wait
      chart: [p50_ms]
      metrics: [connections_per_second]
      outcomes:
        - when: higher
          guess: Longer
          explain: |
            On an open connection a query takes one round trip. A new one first takes one for TCP's handshake
            and one for that of TLS 1.3, and the two came to {handshake_p50_ms of fresh-far} here.

            No faster server wins that back: it is distance. Only a connection that stays open, or a protocol
            with fewer round trips, does.
        - when: same
          guess: About as long
          explain: |
            Two handshakes should add two round trips, so check that they happened. The load opened
            {connections_per_second of fresh-far}, and a handshake took {handshake_p50_ms of fresh-far}.
        - when: lower
          guess: Less time
          explain: |
            A handshake cannot save time, so something held up the open connections. A query on one should take a
            single round trip, and took {p50_ms of kept-far}. Look for other work on this machine.
