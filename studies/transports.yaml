format: 1
study: transports
title: What TCP, DoT and DoH cost a resolver

source:
  title: Effects of secured DNS transport on resolver performance
  authors: Etienne Le Louët, Antoine Blin, Julien Sopena, Ahmed Amamou and Kamel Haddadou

about: |
  A resolver that leaves UDP pays three times: memory for each connection, CPU for each query, and
  CPU for each handshake. The study measures them one at a time, on one core with a warm cache,
  turns them into energy, and watches how real clients use their connections.

  Unless a scenario has a rate, 100 queries are outstanding, and they leave in batches on one
  connection after another, so neither the window nor the pipelining depth changes with the
  connections. For one query a connection with ECDSA, and over QUIC, the server is held to a share
  of its core, so that it is the limit. Claims about throughput are therefore judged on answers per
  server CPU-second. QUIC, resumption, RSA, round trips and the reconnection are ours.

setup:
  - {what: Servers, paper: "Knot Resolver and dnsdist, each held to one core of a Dell R640", here: "Debian 13's builds in containers, each pinned to one core"}
  - {what: Clients, paper: "A patched Flamethrower on 20 machines, over 25 Gbit/s", here: "dnslab's native engine in pods, by default on the same machine"}
  - {what: Queries, paper: "2,000 cached names of equal length; DoH by POST", here: "The same"}
  - {what: Pipelining, paper: "Flamethrower's batches, of a size that is not stated", here: "Batches of ${batch}"}
  - {what: CPU, paper: "A whole core", here: "A whole core; for Figure 5's one query a connection, resumption and QUIC, cpu_limit is ${share}, where 0 is none"}
  - {what: TLS, paper: "Not stated", here: "ECDSA P-256, and no resumption; each result names the version and key exchange"}
  - {what: Memory, paper: "Resident set; the kernel's is the rest of the machine's", here: "Resident set; the kernel's is what it charges to the server's cgroup"}
  - {what: Throughput, paper: "Answers a second with the core full", here: "Answers per server CPU-second, with ${few} and ${many} connections, in trials of ${duration}"}
  - {what: Energy, paper: "Measured, above idle", here: "RAPL above idle where the host has it, or else modelled at ${watts_per_core} W a busy core"}

# The values here are the quick profile's. Repeats of 0 leave a scenario out.
parameters:
  # Add bind-resolver or unbound to measure them too. The claims are about these two.
  servers: [knot-resolver, dnsdist]
  watts_per_core: 10
  duration: 3s
  warmup: 500ms
  long_warmup: 2s # for the first TLS handshakes of many connections
  batch: 10
  share: 0.3 # of a core, where a handshake or QUIC costs the generator more than the server
  few: 100
  many: 1000
  more: [3000] # further points of Figure 4
  more_warmup: 6s
  room: 5000 # the connections that BIND and Unbound accept
  idle_few: [400]
  idle_few_for: 1s
  idle_many: [1500]
  idle_many_for: 3s
  search: {from: 10k, to: 320k, step: 500ms, precision: 10%}
  rtt: 20ms
  udp_rates: [5k, 20k]
  stream_rates: [3k, 10k]
  doh_rates: [1k, 3k]
  handshake_rate: 200
  # Repeats go where they decide a claim: most to neighbouring transports, fewest to what has no claim.
  few_repeats: 6
  many_repeats: 4
  steady_repeats: 3
  unjudged_repeats: 1
  extra_repeats: 1 # for what smoke leaves out
  more_repeats: 0
  # Real clients. Their times count from when the browsers have started, which takes 5 to 10 s more.
  client_duration: 24s
  client_short: 10s
  client_quiet: 8s # longer than dnscrypt-proxy's idle timer of 5 s
  # The paces under each policy. 50 ms with no limits always runs, since the claims rest on it.
  client_unlimited: []
  client_idle: [60s]
  client_limited: [50ms]
  client_requests: 150 # at 50 ms, the paper's 10,000 take from three to eight minutes

profiles:
  smoke:
    {duration: 1s, warmup: 0s, long_warmup: 0s, few: 20, many: 50, idle_few: [20], idle_many: [100], idle_few_for: 1s, idle_many_for: 1s,
     search: {from: 2k, to: 4k, step: 500ms}, few_repeats: 1, many_repeats: 0, steady_repeats: 1, extra_repeats: 0,
     client_duration: 5s, client_quiet: 1s, client_idle: [], client_limited: []}
  # Every scenario of quick, shortened, for the provisional report of a run of all studies.
  first-pass:
    {duration: 500ms, warmup: 0s, long_warmup: 0s, few: 50, many: 200, idle_few: [100], idle_many: [300], idle_few_for: 500ms, idle_many_for: 1s,
     search: {from: 10k, to: 160k, step: 250ms, precision: 40%},
     client_duration: 5s, client_short: 4s, client_quiet: 1s, client_requests: 30}
  quick: {}
  four-servers: {servers: [knot-resolver, dnsdist, bind-resolver, unbound]}
  paper:
    {share: 0, duration: 60s, warmup: 5s, long_warmup: 5s, more: [5000, 10000, 20000], more_warmup: 40s, room: 110000,
     idle_few: [1000, 10000, 25000], idle_few_for: 60s, idle_many: [50000, 100000], idle_many_for: 240s,
     search: {from: 10k, to: 1M, step: 3s, precision: 3%}, udp_rates: [5k, 20k, 60k], stream_rates: [3k, 10k, 30k], doh_rates: [1k, 3k, 9k],
     many_repeats: 6, unjudged_repeats: 6, extra_repeats: 6, more_repeats: 6,
     client_duration: 30m, client_short: 30m, client_unlimited: [1s, 60s], client_idle: [50ms, 1s, 60s], client_limited: [50ms, 1s, 60s], client_requests: 10000}

watts_per_core: ${watts_per_core}

defaults:
  servers:
    bind: {names: 2000}
    knot: {names: 2000}
    bind-resolver: {tcp_clients: "${room}"}
    unbound: {tcp_clients: "${room}"}
  expect: {cached: true}
  load: {engine: native, warmup: "${warmup}", duration: "${duration}", timeout: 2s}

scenarios:
  # 1. The UDP baseline.
  - id: capacity-${server}
    title: ${server}, UDP
    matrix: {server: "${servers}"}
    group: few-${server}
    repeats: ${unjudged_repeats}
    load: {target: "${server}", connections: 10}
    search: ${search}

  # 2. Memory. A process seldom gives memory back, so each trial has a new one. The small window
  # keeps the buffers of unfinished handshakes out of the figure.
  - id: idle-${server}-${transport}-${held}
    title: ${server}, ${transport}, ${held} idle
    group: idle-${server}
    matrix: {server: "${servers}", transport: [tcp, dot, doh], held: "${idle_few}"}
    repeats: ${steady_repeats}
    restart: true
    load:
      target: ${server}
      transport: ${transport}
      connections: ${held}
      hold_idle: true
      in_flight: 20
      warmup: 0s
      duration: ${idle_few_for}
  - id: idle-${server}-${transport}-${held}
    title: ${server}, ${transport}, ${held} idle
    group: idle-${server}
    matrix: {server: "${servers}", transport: [tcp, dot, doh], held: "${idle_many}"}
    repeats: ${steady_repeats}
    restart: true
    load:
      target: ${server}
      transport: ${transport}
      connections: ${held}
      hold_idle: true
      in_flight: 20
      warmup: 0s
      duration: ${idle_many_for}

  # 3. Connections that last the whole trial.
  - id: few-${server}-${transport}
    title: ${server}, ${transport}, ${few} connections
    group: few-${server}
    matrix: {server: "${servers}", transport: [udp, tcp, dot, doh]}
    repeats: ${few_repeats}
    load: {target: "${server}", transport: "${transport}", connections: "${few}", in_flight: 100, batch: "${batch}"}
  - id: many-${server}-${transport}
    title: ${server}, ${transport}, kept open
    group: many-${server}-${transport}
    matrix: {server: "${servers}", transport: [tcp]}
    repeats: ${many_repeats}
    load: {target: "${server}", transport: "${transport}", connections: "${many}", in_flight: 100, batch: "${batch}"}
  - id: many-${server}-${transport}
    title: ${server}, ${transport}, kept open
    group: many-${server}-${transport}
    matrix: {server: "${servers}", transport: [dot, doh]}
    repeats: ${many_repeats}
    load:
      target: ${server}
      transport: ${transport}
      connections: ${many}
      in_flight: 100
      batch: ${batch}
      warmup: ${long_warmup}
  - id: more-${server}-${transport}-${open}
    title: ${server}, ${transport}, ${open} connections
    group: many-${server}-${transport}
    matrix: {server: "${servers}", transport: [tcp, dot, doh], open: "${more}"}
    repeats: ${more_repeats}
    load:
      target: ${server}
      transport: ${transport}
      connections: ${open}
      in_flight: 100
      batch: ${batch}
      warmup: ${more_warmup}

  # 4. Churn. Lifetimes are staggered, so the handshake rate is right from the first second.
  - id: churn-30s-${server}-${transport}
    title: ${server}, ${transport}, 30 s
    group: many-${server}-${transport}
    matrix: {server: "${servers}", transport: [tcp]}
    repeats: ${many_repeats}
    load:
      target: ${server}
      transport: ${transport}
      connections: ${many}
      in_flight: 100
      batch: ${batch}
      lifetime: 30s
  - id: churn-30s-${server}-${transport}
    title: ${server}, ${transport}, 30 s
    group: many-${server}-${transport}
    matrix: {server: "${servers}", transport: [dot, doh]}
    repeats: ${many_repeats}
    load:
      target: ${server}
      transport: ${transport}
      connections: ${many}
      in_flight: 100
      batch: ${batch}
      lifetime: 30s
      warmup: ${long_warmup}
  - id: churn-1s-${server}-${transport}
    title: ${server}, ${transport}, 1 s
    group: many-${server}-${transport}
    matrix: {server: "${servers}", transport: [tcp, dot, doh]}
    repeats: ${many_repeats}
    # After one lifetime, the handshakes are as they will stay.
    load:
      target: ${server}
      transport: ${transport}
      connections: ${many}
      in_flight: 100
      batch: ${batch}
      lifetime: 1s
      warmup: 1s
  - id: churn-single-${server}-${transport}
    title: ${server}, ${transport}, one query
    group: many-${server}-${transport}
    matrix: {server: "${servers}", transport: [tcp, dot, doh]}
    repeats: ${steady_repeats}
    servers: {target: {cpu_limit: "${share}"}}
    load:
      target: ${server}
      transport: ${transport}
      connections: ${many}
      in_flight: 100
      pipeline: 1
      queries_per_connection: 1

  # 5. Energy comes from the trials above. 6. Real clients: all three run in each trial, on connections of their own.
  - id: client-unlimited-50ms
    title: No limits, every 50ms
    group: clients
    repeats: ${steady_repeats}
    servers: {dnsdist: {trace: true, idle_timeout: 0s}}
    load: {engine: none, target: dnsdist, transport: doh, duration: "${client_duration}"}
    actors: {client: {every: 50ms, quiet: "${client_quiet}"}}
  - id: client-unlimited-${every}
    title: No limits, every ${every}
    group: clients
    matrix: {every: "${client_unlimited}"}
    repeats: 1
    servers: {dnsdist: {trace: true, idle_timeout: 0s}}
    load: {engine: none, target: dnsdist, transport: doh, duration: "${client_short}"}
    actors: {client: {every: "${every}"}}
  - id: client-idle-${every}
    title: 20 s idle, every ${every}
    group: clients
    matrix: {every: "${client_idle}"}
    repeats: 1
    servers: {dnsdist: {trace: true, idle_timeout: 20s}}
    load: {engine: none, target: dnsdist, transport: doh, duration: "${client_duration}"}
    actors: {client: {every: "${every}"}}
  - id: client-requests-${every}
    title: ${client_requests} requests, every ${every}
    group: clients
    matrix: {every: "${client_limited}"}
    repeats: 1
    servers:
      dnsdist: {trace: true, idle_timeout: 0s}
      haproxy: {requests_per_connection: "${client_requests}", idle_timeout: 0s}
    load: {engine: none, target: haproxy, transport: doh, duration: "${client_short}"}
    actors: {client: {every: "${every}"}}

  # 7. What makes a handshake cheaper or dearer.
  - id: handshake-${server}-resumed
    title: ${server}, dot, one query, resumed
    group: many-${server}-dot
    matrix: {server: "${servers}"}
    repeats: ${extra_repeats}
    servers: {target: {cpu_limit: "${share}"}}
    # Few clients, so that each has a session to resume before the warm-up ends.
    load:
      target: ${server}
      transport: dot
      connections: ${few}
      in_flight: 100
      pipeline: 1
      queries_per_connection: 1
      resume: true
  - id: handshake-${server}-rsa
    title: ${server}, dot, one query, RSA
    group: many-${server}-dot
    matrix: {server: [knot-resolver, dnsdist]}
    repeats: ${extra_repeats}
    servers: {knot-resolver: {key: rsa}, dnsdist: {key: rsa}}
    load:
      target: ${server}
      transport: dot
      connections: ${few}
      in_flight: 100
      pipeline: 1
      queries_per_connection: 1

  # QUIC. Debian's resolvers lack it, so DoQ is Knot DNS's, an authoritative server, and DoH3 is
  # HAProxy's, in front of dnsdist. Each is compared with its own server's TLS over TCP.
  - id: quic-knot-${transport}-kept
    title: Knot DNS, ${transport}, kept open
    group: knot
    servers: {knot: {cpu_limit: "${share}"}}
    matrix: {transport: [dot, doq]}
    repeats: ${unjudged_repeats}
    # Its listen queue holds 10, and cannot be raised. More handshakes at once would wait for TCP's retries.
    load: {target: knot, transport: "${transport}", connections: "${few}", in_flight: 10, pipeline: 1}
  - id: quic-knot-${transport}-single
    title: Knot DNS, ${transport}, one query
    group: knot
    servers: {knot: {cpu_limit: "${share}"}}
    matrix: {transport: [dot, doq]}
    repeats: ${extra_repeats}
    load:
      target: knot
      transport: ${transport}
      connections: ${few}
      in_flight: 10
      pipeline: 1
      queries_per_connection: 1
  - id: quic-haproxy-${transport}-kept
    title: HAProxy, ${transport}, kept open
    group: haproxy
    servers: {haproxy: {cpu_limit: "${share}"}}
    matrix: {transport: [doh, doh3]}
    repeats: ${unjudged_repeats}
    load: {target: haproxy, transport: "${transport}", connections: "${few}", in_flight: 100, pipeline: 1}
  - id: quic-haproxy-${transport}-single
    title: HAProxy, ${transport}, one query
    group: haproxy
    servers: {haproxy: {cpu_limit: "${share}"}}
    matrix: {transport: [doh, doh3]}
    repeats: ${extra_repeats}
    load:
      target: haproxy
      transport: ${transport}
      connections: ${few}
      in_flight: 100
      pipeline: 1
      queries_per_connection: 1

  # Distant clients pay for a handshake in round trips.
  - id: rtt-${transport}
    title: ${transport}, a new connection for each query
    matrix: {transport: [tcp, dot]}
    group: rtt
    repeats: ${extra_repeats}
    rtt: ${rtt}
    load: {target: dnsdist, transport: "${transport}", rate: 100, connections: 20, queries_per_connection: 1}
  - id: rtt-dot-kept
    title: dot, kept open
    group: rtt
    repeats: ${unjudged_repeats}
    rtt: ${rtt}
    load: {target: dnsdist, transport: dot, rate: 100, connections: 20}

  # Every client comes back at once, as after a failover.
  - id: reconnect
    title: dnsdist, dot
    repeats: ${extra_repeats}
    load: {target: dnsdist, transport: dot, rate: 1k, connections: "${many}", warmup: 3s, duration: 7s, reconnect_at: 5s, timeout: 5s}
    phases: [{name: before, from: 3s, to: 5s}, {name: after, from: 5s, to: 10s}]

  # For "dnslab size". A half-idle server wakes for nearly every query, so it pays more for each
  # than a saturated one: these are the costs at such rates.
  - id: cost-${server}-${transport}
    title: ${server}, ${transport}
    group: cost-${server}
    matrix: {server: "${servers}", transport: [udp]}
    repeats: ${extra_repeats}
    load: {target: "${server}", transport: "${transport}", connections: "${few}", arrivals: poisson}
    sweep: {rates: "${udp_rates}"}
  - id: cost-${server}-${transport}
    title: ${server}, ${transport}
    group: cost-${server}
    matrix: {server: "${servers}", transport: [tcp, dot]}
    repeats: ${extra_repeats}
    load: {target: "${server}", transport: "${transport}", connections: "${few}", arrivals: poisson}
    sweep: {rates: "${stream_rates}"}
  - id: cost-${server}-${transport}
    title: ${server}, ${transport}
    group: cost-${server}
    matrix: {server: "${servers}", transport: [doh]}
    repeats: ${extra_repeats}
    load: {target: "${server}", transport: "${transport}", connections: "${few}", arrivals: poisson}
    sweep: {rates: "${doh_rates}"}
  - id: cost-${server}-${transport}-handshake
    title: ${server}, ${transport}, handshakes
    group: cost-${server}
    matrix: {server: "${servers}", transport: [tcp, dot, doh]}
    repeats: ${extra_repeats}
    load:
      target: ${server}
      transport: ${transport}
      connections: ${few}
      arrivals: poisson
      rate: ${handshake_rate}
      queries_per_connection: 1

analyses:
  - id: memory-${server}-${transport}
    kind: slope
    title: ${server}, ${transport}
    matrix: {server: "${servers}", transport: [tcp, dot, doh]}
    of: ["idle-${server}-${transport}-*"]
  - {id: real-clients, kind: connections, title: Real clients' connections, of: [client-*]}

figures:
  - {id: figure-2, kind: analysis, title: "Figure 2: how real clients use their connections", scenarios: [real-clients],
     caption: "Each bar is a TCP connection. At its request limit the server sends GOAWAY and leaves the closing to the client."}
  - {id: baseline, title: The UDP baseline, scenarios: [capacity-*], metrics: [capacity_qps, server_cpu_percent],
     caption: "The highest rate with under 1% loss. Where the server has CPU to spare, it could answer more than this."}
  - id: figure-3-${server}
    kind: lines
    title: "Figure 3: the memory of ${server} against idle connections"
    caption: Growth since before the load, against the connections that the server still held at the end.
    matrix: {server: "${servers}"}
    x: server_connections
    metrics: [rss_growth_mb, kernel_growth_mb]
    lines:
      - {title: TCP, scenarios: ["idle-${server}-tcp-*"]}
      - {title: DoT, scenarios: ["idle-${server}-dot-*"]}
      - {title: DoH, scenarios: ["idle-${server}-doh-*"]}
  - {id: memory, kind: table, title: Memory for each idle connection, caption: The slopes of Figure 3., scenarios: [memory-*],
     metrics: [process_kb_per_connection, kernel_kb_per_connection, kb_per_connection]}
  - id: figure-4-${server}
    kind: lines
    title: "Figure 4: the throughput of ${server} against long-lived connections"
    caption: The two panels agree where the server's core was full. UDP is the baseline, and its connections are sockets.
    matrix: {server: "${servers}"}
    x: connections
    metrics: [qps, answers_per_cpu_second]
    lines:
      - {title: TCP, scenarios: ["few-${server}-tcp", "many-${server}-tcp", "more-${server}-tcp-*"]}
      - {title: DoT, scenarios: ["few-${server}-dot", "many-${server}-dot", "more-${server}-dot-*"]}
      - {title: DoH, scenarios: ["few-${server}-doh", "many-${server}-doh", "more-${server}-doh-*"]}
      - {title: UDP, scenarios: ["few-${server}-udp"]}
  - id: figure-5-${server}
    title: "Figure 5: the throughput of ${server} by how long ${many} connections live"
    caption: The last panel is the handshake rate that was achieved. With one query a connection there are no batches, and cpu_limit is ${share}, where 0 is none.
    matrix: {server: "${servers}"}
    columns: [Kept open, 30 s, 1 s, One query]
    lines:
      - title: TCP
        scenarios:
          - many-${server}-tcp
          - churn-30s-${server}-tcp
          - churn-1s-${server}-tcp
          - churn-single-${server}-tcp
      - title: DoT
        scenarios:
          - many-${server}-dot
          - churn-30s-${server}-dot
          - churn-1s-${server}-dot
          - churn-single-${server}-dot
      - title: DoH
        scenarios:
          - many-${server}-doh
          - churn-30s-${server}-doh
          - churn-1s-${server}-doh
          - churn-single-${server}-doh
    metrics: [answers_per_cpu_second, connections_per_second]
  - id: table-1-${server}
    kind: table
    title: "Table I: the energy of ${server} for 10,000 QPS over a day"
    caption: By how long a connection lives. UDP has no connections, so its cells are one measurement. With one query a connection, cpu_limit is ${share}, where 0 is none; a cap raises metered energy for each answer.
    matrix: {server: "${servers}"}
    metrics: [kwh_per_day]
    columns: [Kept open, 30 s, 1 s, One query]
    lines:
      - title: UDP
        scenarios: ["few-${server}-udp", "few-${server}-udp", "few-${server}-udp", "few-${server}-udp"]
      - title: TCP
        scenarios:
          - many-${server}-tcp
          - churn-30s-${server}-tcp
          - churn-1s-${server}-tcp
          - churn-single-${server}-tcp
      - title: DoT
        scenarios:
          - many-${server}-dot
          - churn-30s-${server}-dot
          - churn-1s-${server}-dot
          - churn-single-${server}-dot
      - title: DoH
        scenarios:
          - many-${server}-doh
          - churn-30s-${server}-doh
          - churn-1s-${server}-doh
          - churn-single-${server}-doh
  - {id: handshakes, title: "Resumption and RSA, at one query a connection", caption: "The plain bars are full handshakes with ECDSA P-256.",
     scenarios: [churn-single-*-dot, handshake-*], metrics: [cpu_us_per_answer, resumed_percent]}
  - {id: doq, title: DoQ against DoT on Knot DNS, scenarios: [quic-knot-*], metrics: [cpu_us_per_answer],
     caption: "Knot DNS is authoritative, and has 10 queries outstanding: compare these only with each other."}
  - {id: doh3, title: DoH3 against DoH on HAProxy, scenarios: [quic-haproxy-*], metrics: [cpu_us_per_answer],
     caption: "The CPU is HAProxy's alone, without that of dnsdist behind it: compare these only with each other."}
  - {id: rtt, title: "Latency of dnsdist from ${rtt} away", scenarios: [rtt-*], metrics: [p50_ms, p99_ms]}
  - {id: reconnect, kind: timeline, title: "${many} DoT clients reconnect, 2 s after the warm-up", scenarios: [reconnect]}
  - {id: reconnect-phases, kind: table, title: Before and after the reconnection, scenarios: [reconnect/before, reconnect/after],
     metrics: [p50_ms, p99_ms, failed_percent, server_cpu_percent, recovery_seconds]}
  - id: cost-${server}
    kind: lines
    title: What a query costs ${server} below saturation
    caption: The costs that "dnslab size" works from.
    matrix: {server: "${servers}"}
    x: qps
    metrics: [cpu_us_per_answer, server_cpu_percent]
    lines:
      - {title: TCP, scenarios: ["cost-${server}-tcp"]}
      - {title: DoT, scenarios: ["cost-${server}-dot"]}
      - {title: DoH, scenarios: ["cost-${server}-doh"]}
      - {title: UDP, scenarios: ["cost-${server}-udp"]}

# Margins are 15% unless given. published_ratio is the paper's first scenario over its second.
claims:
  - id: dnsdist-over-knot
    text: Over UDP dnsdist answers more than Knot Resolver
    published: 225k against 115k QPS
    metric: answers_per_cpu_second
    relation: higher
    of: [few-dnsdist-udp, few-knot-resolver-udp]
    published_ratio: 1.96
    note: The capacity search is in the baseline's figure. On few cores it can find the generator's limit, so the claim rests on CPU time.
  - id: kernel-memory-equal
    text: Kernel memory per connection is the same for TCP, DoT and DoH
    published: Fig. 3
    metric: kernel_kb_per_connection
    relation: same
    all:
      - {text: "Knot Resolver, DoT against TCP", of: [memory-knot-resolver-dot, memory-knot-resolver-tcp]}
      - {text: "Knot Resolver, DoH against TCP", of: [memory-knot-resolver-doh, memory-knot-resolver-tcp]}
      - {text: "dnsdist, DoT against TCP", of: [memory-dnsdist-dot, memory-dnsdist-tcp]}
      - {text: "dnsdist, DoH against TCP", of: [memory-dnsdist-doh, memory-dnsdist-tcp]}
  - id: tls-memory
    text: DoT takes more memory per connection than TCP on both servers
    published: Fig. 3
    metric: process_kb_per_connection
    relation: higher
    all:
      - {text: Knot Resolver, of: [memory-knot-resolver-dot, memory-knot-resolver-tcp]}
      - {text: dnsdist, of: [memory-dnsdist-dot, memory-dnsdist-tcp]}
  - {id: doh-memory-knot, text: On Knot Resolver DoH takes more memory than DoT, published: Fig. 3,
     metric: process_kb_per_connection, relation: higher, of: [memory-knot-resolver-doh, memory-knot-resolver-dot]}
  - {id: doh-memory-dnsdist, text: On dnsdist DoH takes less memory than DoT, published: Fig. 3,
     metric: process_kb_per_connection, relation: lower, of: [memory-dnsdist-doh, memory-dnsdist-dot]}
  - id: connected-below-udp
    text: Every connected transport is slower than UDP
    published: the secured ones at most half; DoH up to 70% less
    metric: answers_per_cpu_second
    relation: lower
    all:
      - {text: "Knot Resolver, TCP", of: [few-knot-resolver-tcp, few-knot-resolver-udp]}
      - {text: "Knot Resolver, DoT", of: [few-knot-resolver-dot, few-knot-resolver-udp], published_ratio: 0.5, published_bound: at-least}
      - {text: "Knot Resolver, DoH", of: [few-knot-resolver-doh, few-knot-resolver-udp], published_ratio: 0.5, published_bound: at-least}
      - {text: "dnsdist, TCP", of: [few-dnsdist-tcp, few-dnsdist-udp]}
      - {text: "dnsdist, DoT", of: [few-dnsdist-dot, few-dnsdist-udp], published_ratio: 0.5, published_bound: at-least}
      - {text: "dnsdist, DoH", of: [few-dnsdist-doh, few-dnsdist-udp], published_ratio: 0.5, published_bound: at-least}
  - {id: dot-equals-tcp-knot, text: On Knot Resolver DoT equals TCP, published: Fig. 4,
     metric: answers_per_cpu_second, relation: same, of: [few-knot-resolver-dot, few-knot-resolver-tcp]}
  - {id: dot-below-tcp-dnsdist, text: On dnsdist DoT is slower than TCP, published: Fig. 4,
     metric: answers_per_cpu_second, relation: lower, of: [few-dnsdist-dot, few-dnsdist-tcp]}
  - id: doh-halves
    text: DoH is slower than DoT on both servers
    published: by a factor of two
    metric: answers_per_cpu_second
    relation: lower
    all:
      - {text: Knot Resolver, of: [few-knot-resolver-doh, few-knot-resolver-dot], published_ratio: 0.5}
      - {text: dnsdist, of: [few-dnsdist-doh, few-dnsdist-dot], published_ratio: 0.5}
  - id: more-connections-cost
    text: Throughput falls as connections grow, except on dnsdist over TCP
    published: by up to 40% (dnsdist, DoH)
    note: Judged between ${few} and ${many} connections, with the same window and pipelining depth.
    metric: answers_per_cpu_second
    relation: lower
    all:
      - {text: "Knot Resolver, TCP", of: [many-knot-resolver-tcp, few-knot-resolver-tcp]}
      - {text: "Knot Resolver, DoT", of: [many-knot-resolver-dot, few-knot-resolver-dot]}
      - {text: "Knot Resolver, DoH", of: [many-knot-resolver-doh, few-knot-resolver-doh]}
      - {text: "dnsdist, DoT", of: [many-dnsdist-dot, few-dnsdist-dot]}
      - {text: "dnsdist, DoH", of: [many-dnsdist-doh, few-dnsdist-doh], published_ratio: 0.6, published_bound: at-most}
      - {text: "dnsdist, TCP: few do no better", relation: not-higher, of: [few-dnsdist-tcp, many-dnsdist-tcp]}
  - id: churn-30s
    text: Of 1,000 connections, 30 s lifetimes cost TCP and DoT, not DoH
    published: about 20%
    metric: answers_per_cpu_second
    relation: lower
    all:
      - {text: "Knot Resolver, TCP", of: [churn-30s-knot-resolver-tcp, many-knot-resolver-tcp], published_ratio: 0.8}
      - {text: "Knot Resolver, DoT", of: [churn-30s-knot-resolver-dot, many-knot-resolver-dot], published_ratio: 0.8}
      - {text: "dnsdist, TCP", of: [churn-30s-dnsdist-tcp, many-dnsdist-tcp], published_ratio: 0.8}
      - {text: "dnsdist, DoT", of: [churn-30s-dnsdist-dot, many-dnsdist-dot], published_ratio: 0.8}
      - {text: "Knot Resolver, DoH: kept open does no better", relation: not-higher, of: [many-knot-resolver-doh, churn-30s-knot-resolver-doh]}
      - {text: "dnsdist, DoH: kept open does no better", relation: not-higher, of: [many-dnsdist-doh, churn-30s-dnsdist-doh]}
  - id: churn-1s
    text: 1 s lifetimes cost DoT and DoH more than 30 s ones, and TCP no more
    published: Fig. 5
    metric: answers_per_cpu_second
    relation: lower
    all:
      - {text: "Knot Resolver, DoT", of: [churn-1s-knot-resolver-dot, churn-30s-knot-resolver-dot]}
      - {text: "Knot Resolver, DoH", of: [churn-1s-knot-resolver-doh, churn-30s-knot-resolver-doh]}
      - {text: "dnsdist, DoT", of: [churn-1s-dnsdist-dot, churn-30s-dnsdist-dot]}
      - {text: "dnsdist, DoH", of: [churn-1s-dnsdist-doh, churn-30s-dnsdist-doh]}
      - {text: "Knot Resolver, TCP: 30 s does no better", relation: not-higher, of: [churn-30s-knot-resolver-tcp, churn-1s-knot-resolver-tcp]}
      - {text: "dnsdist, TCP: 30 s does no better", relation: not-higher, of: [churn-30s-dnsdist-tcp, churn-1s-dnsdist-tcp]}
  - id: churn-single
    text: One query per connection collapses every transport
    published: Fig. 5
    note: The margin is 50%, since a smaller loss is no collapse. The loss includes that of batches, which one query a connection rules out.
    metric: answers_per_cpu_second
    relation: lower
    margin: 50%
    all:
      - {text: "Knot Resolver, TCP", of: [churn-single-knot-resolver-tcp, many-knot-resolver-tcp]}
      - {text: "Knot Resolver, DoT", of: [churn-single-knot-resolver-dot, many-knot-resolver-dot]}
      - {text: "Knot Resolver, DoH", of: [churn-single-knot-resolver-doh, many-knot-resolver-doh]}
      - {text: "dnsdist, TCP", of: [churn-single-dnsdist-tcp, many-dnsdist-tcp]}
      - {text: "dnsdist, DoT", of: [churn-single-dnsdist-dot, many-dnsdist-dot]}
      - {text: "dnsdist, DoH", of: [churn-single-dnsdist-doh, many-dnsdist-doh]}
  - id: energy
    text: For 10,000 QPS over a day, DoT and DoH use more energy than UDP, and more again with churn
    published: "Table I: 0.05 to 9.85 kWh"
    note: With one query a connection, cpu_limit is ${share}, where 0 is none. A cap raises metered energy for each answer.
    metric: kwh_per_day
    relation: higher
    all:
      - {text: "Knot Resolver, DoT at 30 s against UDP", of: [churn-30s-knot-resolver-dot, few-knot-resolver-udp], published_ratio: 2.33}
      - {text: "Knot Resolver, DoH at 30 s against UDP", of: [churn-30s-knot-resolver-doh, few-knot-resolver-udp], published_ratio: 3.83}
      - {text: "dnsdist, DoT at 30 s against UDP", of: [churn-30s-dnsdist-dot, few-dnsdist-udp], published_ratio: 2.4}
      - {text: "dnsdist, DoH at 30 s against UDP", of: [churn-30s-dnsdist-doh, few-dnsdist-udp], published_ratio: 4}
      - {text: "Knot Resolver, DoT, 1 s against 30 s", of: [churn-1s-knot-resolver-dot, churn-30s-knot-resolver-dot], published_ratio: 1.86}
      - {text: "Knot Resolver, DoH, 1 s against 30 s", of: [churn-1s-knot-resolver-doh, churn-30s-knot-resolver-doh], published_ratio: 1.68}
      - {text: "dnsdist, DoT, 1 s against 30 s", of: [churn-1s-dnsdist-dot, churn-30s-dnsdist-dot], published_ratio: 2.5}
      - {text: "dnsdist, DoH, 1 s against 30 s", of: [churn-1s-dnsdist-doh, churn-30s-dnsdist-doh], published_ratio: 3.7}
      - {text: "Knot Resolver, DoT, one query against 30 s", of: [churn-single-knot-resolver-dot, churn-30s-knot-resolver-dot], published_ratio: 32.1}
      - {text: "Knot Resolver, DoH, one query against 30 s", of: [churn-single-knot-resolver-doh, churn-30s-knot-resolver-doh], published_ratio: 21}
      - {text: "dnsdist, DoT, one query against 30 s", of: [churn-single-dnsdist-dot, churn-30s-dnsdist-dot], published_ratio: 78.8}
      - {text: "dnsdist, DoH, one query against 30 s", of: [churn-single-dnsdist-doh, churn-30s-dnsdist-doh], published_ratio: 49.3}
  - id: proxy-one-connection
    text: dnscrypt-proxy keeps one connection, and closes it when idle
    published: Fig. 2b
    of: [client-unlimited-50ms]
    all:
      - {text: It opens only one, metric: dnscrypt_proxy_opened, relation: below, limit: 1.5}
      - {text: It closes that when idle, metric: dnscrypt_proxy_closed_when_idle, relation: above, limit: 0.5}
  - id: browser-startup-burst
    text: Browsers open several connections at the start
    published: Fig. 2a
    of: [client-unlimited-50ms]
    relation: above
    limit: 1.5
    all:
      - {text: Chromium, metric: chromium_opened_at_start}
      - {text: Firefox, metric: firefox_opened_at_start}
    note: The start lasts until 3 s after the first look-up.
  - id: browser-churn
    text: At one look-up per 50 ms browsers open and close connections in sequence
    published: Fig. 2a
    of: [client-unlimited-50ms]
    relation: above
    limit: 6
    all:
      - {text: Chromium, metric: chromium_churn_per_minute}
      - {text: Firefox, metric: firefox_churn_per_minute}
    note: The paper gives no rate, so we ask for one in 10 s. Its browsers (versions 91 and 101) fetched real sites for 30 minutes.
