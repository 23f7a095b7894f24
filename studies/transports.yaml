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

  Unless a scenario has a rate, 100 or ${window} queries are outstanding, and they leave in batches on one
  connection after another, so neither the window nor the pipelining depth changes with the
  connections. For one query a connection with ECDSA, and over QUIC, the server is held to a share
  of its core, so that it is the limit. Claims about throughput are therefore judged on answers per
  server CPU-second. QUIC, resumption, RSA, round trips and the reconnection are ours.

setup:
  - {what: Servers, paper: "Knot Resolver and dnsdist, each held to one core of a Dell R640", here: "Debian 13's builds in containers, each pinned to one core"}
  - {what: Clients, paper: "A patched Flamethrower on 20 machines, over 25 Gbit/s", here: "dnslab's native engine in pods, by default on the same machine"}
  - {what: Queries, paper: "2,000 cached names of equal length; DoH by POST", here: "The same"}
  - {what: Pipelining, paper: "Flamethrower's batches, of a size that is not stated", here: "Batches of ${batch}"}
  - {what: CPU, paper: "A whole core", here: "A whole core; for Figure 5's one query a connection, resumption and QUIC, a cap of ${share}. --set share=0 lifts the cap."}
  - {what: Short lifetimes, paper: "1 s, which is 1,000 handshakes a second", here: "${short_life}; under quick that is longer, since one core of the generator must make the handshakes and still fill the server"}
  - {what: Load, paper: "Enough to fill the core", here: "As fast as the server answers, so it follows the machine; a scenario with more connections than the machine can hold is skipped, and says so"}
  - {what: TLS, paper: "Not stated", here: "ECDSA P-256, and no resumption; each result names the version and key exchange"}
  - {what: Memory, paper: "Resident set; the kernel's is the rest of the machine's", here: "Resident set; the kernel's is what it charges to the server's cgroup"}
  - {what: "dnsdist's idle buffers", paper: "Kept", here: "Kept for the claims, and released, as it ships, in Figure 3"}
  - {what: Throughput, paper: "Answers a second with the core full", here: "Answers per server CPU-second, with ${fewest} to ${many} connections, in trials of ${duration}"}
  - {what: Energy, paper: "Measured, above idle", here: "RAPL above idle where the host has it; Table I is modelled at ${watts_per_core} W a busy core"}

# The values here are the quick profile's. Repeats of 0 leave a scenario out.
parameters:
  # Add bind-resolver or unbound to measure them too. The claims are about these two.
  servers: [knot-resolver, dnsdist]
  watts_per_core: 10
  duration: 1s
  warmup: 300ms
  tcp_warmup: 800ms # for the first handshakes of many connections
  long_warmup: 1500ms # and for those of TLS
  cost_duration: 2s
  batch: 10
  share: 30% # of a core, where a handshake or QUIC costs the generator more than the server
  window: 200 # from fewest to most: enough to saturate a server while some batches wait for handshakes
  fewest: 20
  few: 100
  many: 1000
  more: [3000] # further points of Figure 4
  more_warmup: 6s
  most: 3000 # its last point
  widest: many # which of many and most the claim on connections sets against fewest
  short_life: 2s
  short_life_rate: 400 # four fifths of the handshakes a second that this calls for
  room: 5000 # the connections that BIND and Unbound accept
  idle_few: [100]
  idle_few_for: 500ms
  idle_many: [1000]
  idle_many_for: 2s
  search: {from: 10k, to: 320k, step: 500ms, precision: 20%}
  rtt: 20ms
  udp_rates: [5k, 20k]
  stream_rates: [3k, 10k]
  doh_rates: [1k, 3k]
  cost_times: 0 # unless 0, those rates are lowered until the highest is so many times what the server answers in batches
  handshake_rate: 200
  # Repeats go where they decide a claim: most to neighbouring transports, fewest to what has no claim.
  few_repeats: 4
  many_repeats: 4
  secure_repeats: 3 # for DoT and DoH that are kept open, whose warm-up is long
  steady_repeats: 3
  fewest_repeats: 1
  unjudged_repeats: 1
  extra_repeats: 1 # for what smoke leaves out
  more_repeats: 0
  # Real clients. Their times count from when the browsers have started, which takes 5 to 10 s more.
  client_duration: 12s
  client_short: 10s
  client_quiet: 7s # longer than dnscrypt-proxy's idle timer of 5 s
  site_delay: 30s # so that the browsers' fetches pile up, as they do on slow sites
  # The paces under each policy. 50 ms with no limits always runs, since the claims rest on it.
  client_unlimited: []
  client_idle: []
  client_limited: [50ms]
  client_requests: 150 # at 50 ms, the paper's 10,000 take from three to eight minutes

profiles:
  smoke:
    {warmup: 0s, tcp_warmup: 0s, long_warmup: 0s, fewest: 10, few: 20, many: 50, idle_few: [20], idle_many: [100], idle_few_for: 1s, idle_many_for: 1s,
     search: {from: 2k, to: 4k, step: 500ms}, few_repeats: 1, many_repeats: 0, secure_repeats: 0, fewest_repeats: 0, steady_repeats: 1, extra_repeats: 0,
     client_duration: 5s, client_quiet: 1s, client_limited: []}
  quick: {}
  four-servers: {servers: [knot-resolver, dnsdist, bind-resolver, unbound]}
  paper:
    {duration: 60s, cost_duration: 60s, warmup: 5s, tcp_warmup: 5s, long_warmup: 5s, more: [5000, 10000], most: 16000, widest: most,
     short_life: 1s, short_life_rate: 800, more_warmup: 40s, room: 110000,
     idle_few: [1000, 10000, 25000], idle_few_for: 60s, idle_many: [50000, 100000], idle_many_for: 240s,
     search: {from: 10k, to: 1M, step: 3s, precision: 3%}, udp_rates: [5k, 20k, 60k], stream_rates: [3k, 10k, 30k], doh_rates: [1k, 3k, 9k], cost_times: 0.3,
     few_repeats: 6, many_repeats: 6, secure_repeats: 6, fewest_repeats: 6, steady_repeats: 6, unjudged_repeats: 6, extra_repeats: 6, more_repeats: 6,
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
    load: {target: "${server}", connections: 10, timeout: 500ms}
    search: ${search}
  # The same question as a closed loop, so that the two servers can be measured side by side.
  - id: baseline-${server}
    title: ${server}, UDP
    matrix: {server: "${servers}"}
    group: baseline
    repeats: ${steady_repeats}
    load: {target: "${server}", connections: 10, in_flight: 100}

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
  # The paper kept dnsdist from releasing the buffers of idle connections.
  - id: buffers-dnsdist-${transport}-${held}
    title: dnsdist, ${transport}, ${held} idle, buffers kept
    group: idle-dnsdist
    matrix: {transport: [dot, doh], held: "${idle_few}"}
    repeats: ${steady_repeats}
    restart: true
    servers: {dnsdist: {keep_buffers: true}}
    load: {target: dnsdist, transport: "${transport}", connections: "${held}", hold_idle: true, in_flight: 20, warmup: 0s, duration: "${idle_few_for}"}
  - id: buffers-dnsdist-${transport}-${held}
    title: dnsdist, ${transport}, ${held} idle, buffers kept
    group: idle-dnsdist
    matrix: {transport: [dot, doh], held: "${idle_many}"}
    repeats: ${steady_repeats}
    restart: true
    servers: {dnsdist: {keep_buffers: true}}
    load: {target: dnsdist, transport: "${transport}", connections: "${held}", hold_idle: true, in_flight: 20, warmup: 0s, duration: "${idle_many_for}"}

  # 3. Connections that last the whole trial.
  - id: few-${server}-${transport}
    title: ${server}, ${transport}, ${few} connections
    group: few-${server}
    matrix: {server: "${servers}", transport: [udp, tcp, dot, doh]}
    repeats: ${few_repeats}
    load: {target: "${server}", transport: "${transport}", connections: "${few}", in_flight: 100, batch: "${batch}"}
  - id: fewest-${server}-${transport}
    title: ${server}, ${transport}, ${fewest} connections
    group: many-${server}-${transport}
    matrix: {server: "${servers}", transport: [tcp, dot, doh]}
    repeats: ${fewest_repeats}
    load: {target: "${server}", transport: "${transport}", connections: "${fewest}", in_flight: "${window}", batch: "${batch}"}
  # These and the lifetimes below take turns, for which they need one warm-up.
  - id: many-${server}-${transport}
    title: ${server}, ${transport}, kept open
    group: many-${server}-${transport}
    matrix: {server: "${servers}", transport: [tcp]}
    repeats: ${many_repeats}
    load: {target: "${server}", transport: "${transport}", connections: "${many}", in_flight: "${window}", batch: "${batch}", warmup: "${tcp_warmup}"}
  - id: many-${server}-${transport}
    title: ${server}, ${transport}, kept open
    group: many-${server}-${transport}
    matrix: {server: "${servers}", transport: [dot, doh]}
    repeats: ${secure_repeats}
    load: {target: "${server}", transport: "${transport}", connections: "${many}", in_flight: "${window}", batch: "${batch}", warmup: "${long_warmup}"}
  - id: more-${server}-${transport}-${open}
    title: ${server}, ${transport}, ${open} connections
    group: many-${server}-${transport}
    matrix: {server: "${servers}", transport: [tcp, dot, doh], open: "${more}"}
    repeats: ${more_repeats}
    load:
      target: ${server}
      transport: ${transport}
      connections: ${open}
      in_flight: ${window}
      batch: ${batch}
      warmup: ${more_warmup}
  - id: most-${server}-${transport}
    title: ${server}, ${transport}, ${most} connections
    group: many-${server}-${transport}
    matrix: {server: "${servers}", transport: [tcp, dot, doh]}
    repeats: ${more_repeats}
    load: {target: "${server}", transport: "${transport}", connections: "${most}", in_flight: "${window}", batch: "${batch}", warmup: "${more_warmup}"}

  # 4. Churn. Lifetimes are staggered, so the handshake rate is right from the first second.
  - id: churn-30s-${server}-${transport}
    title: ${server}, ${transport}, 30 s
    group: many-${server}-${transport}
    matrix: {server: "${servers}", transport: [tcp]}
    repeats: ${many_repeats}
    load: {target: "${server}", transport: "${transport}", connections: "${many}", in_flight: "${window}", batch: "${batch}", lifetime: 30s, warmup: "${tcp_warmup}"}
  - id: churn-30s-${server}-${transport}
    title: ${server}, ${transport}, 30 s
    group: many-${server}-${transport}
    matrix: {server: "${servers}", transport: [dot, doh]}
    repeats: ${many_repeats}
    load: {target: "${server}", transport: "${transport}", connections: "${many}", in_flight: "${window}", batch: "${batch}", lifetime: 30s, warmup: "${long_warmup}"}
  - id: churn-1s-${server}-${transport}
    title: ${server}, ${transport}, ${short_life}
    group: many-${server}-${transport}
    matrix: {server: "${servers}", transport: [tcp]}
    repeats: ${many_repeats}
    load: {target: "${server}", transport: "${transport}", connections: "${many}", in_flight: "${window}", batch: "${batch}", lifetime: "${short_life}", warmup: "${tcp_warmup}"}
  - id: churn-1s-${server}-${transport}
    title: ${server}, ${transport}, ${short_life}
    group: many-${server}-${transport}
    matrix: {server: "${servers}", transport: [dot, doh]}
    repeats: ${many_repeats}
    load: {target: "${server}", transport: "${transport}", connections: "${many}", in_flight: "${window}", batch: "${batch}", lifetime: "${short_life}", warmup: "${long_warmup}"}
  - id: churn-single-${server}-${transport}
    title: ${server}, ${transport}, one query
    group: many-${server}-${transport}
    matrix: {server: "${servers}", transport: [tcp, dot, doh]}
    repeats: ${steady_repeats}
    servers: {target: {cpu_share: "${share}"}}
    load:
      target: ${server}
      transport: ${transport}
      connections: ${many}
      in_flight: 100
      pipeline: 1
      queries_per_connection: 1

  # 5. Energy. A meter reads the whole machine, so these run alone, and only where there is one.
  - id: energy-${server}-udp
    title: ${server}, udp
    group: energy-${server}
    matrix: {server: "${servers}"}
    repeats: ${steady_repeats}
    metered: true
    load: {target: "${server}", connections: "${few}", in_flight: 100, batch: "${batch}"}
  - id: energy-${server}-${transport}-${life}
    title: ${server}, ${transport}, ${life}
    group: energy-${server}
    matrix: {server: "${servers}", transport: [dot, doh], life: [30s, 1s]}
    repeats: ${steady_repeats}
    metered: true
    load: {target: "${server}", transport: "${transport}", connections: "${many}", in_flight: 100, batch: "${batch}", lifetime: "${life}", warmup: "${long_warmup}"}
  - id: energy-${server}-${transport}-single
    title: ${server}, ${transport}, one query
    group: energy-${server}
    matrix: {server: "${servers}", transport: [dot, doh]}
    repeats: ${steady_repeats}
    metered: true
    load: {target: "${server}", transport: "${transport}", connections: "${many}", in_flight: 100, pipeline: 1, queries_per_connection: 1}

  # 6. Real clients: all three run in each trial, on connections of their own.
  - id: client-unlimited-50ms
    title: No limits, every 50ms
    group: clients
    repeats: ${steady_repeats}
    servers: {dnsdist: {trace: true, idle_timeout: 0s}}
    load: {engine: none, target: dnsdist, transport: doh, duration: "${client_duration}"}
    actors: {client: {every: 50ms, quiet: "${client_quiet}", site_delay: "${site_delay}"}}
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
    servers: {target: {cpu_share: "${share}"}}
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
    servers: {knot: {cpu_share: "${share}"}}
    matrix: {transport: [dot, doq]}
    repeats: ${unjudged_repeats}
    # Its listen queue holds 10, and cannot be raised. More handshakes at once would wait for TCP's retries.
    load: {target: knot, transport: "${transport}", connections: "${few}", in_flight: 10, pipeline: 1}
  - id: quic-knot-${transport}-single
    title: Knot DNS, ${transport}, one query
    group: knot
    servers: {knot: {cpu_share: "${share}"}}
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
    servers: {haproxy: {cpu_share: "${share}"}}
    matrix: {transport: [doh, doh3]}
    repeats: ${unjudged_repeats}
    load: {target: haproxy, transport: "${transport}", connections: "${few}", in_flight: 100, pipeline: 1}
  - id: quic-haproxy-${transport}-single
    title: HAProxy, ${transport}, one query
    group: haproxy
    servers: {haproxy: {cpu_share: "${share}"}}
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
    load: {target: "${server}", transport: "${transport}", connections: "${few}", arrivals: poisson, duration: "${cost_duration}",
           fit: {to: "few-${server}-${transport}", times: "${cost_times}"}}
    sweep: {rates: "${udp_rates}"}
  - id: cost-${server}-${transport}
    title: ${server}, ${transport}
    group: cost-${server}
    matrix: {server: "${servers}", transport: [tcp, dot]}
    repeats: ${extra_repeats}
    load: {target: "${server}", transport: "${transport}", connections: "${few}", arrivals: poisson, duration: "${cost_duration}",
           fit: {to: "few-${server}-${transport}", times: "${cost_times}"}}
    sweep: {rates: "${stream_rates}"}
  - id: cost-${server}-${transport}
    title: ${server}, ${transport}
    group: cost-${server}
    matrix: {server: "${servers}", transport: [doh]}
    repeats: ${extra_repeats}
    load: {target: "${server}", transport: "${transport}", connections: "${few}", arrivals: poisson, duration: "${cost_duration}",
           fit: {to: "few-${server}-${transport}", times: "${cost_times}"}}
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
      duration: ${cost_duration}
      queries_per_connection: 1

analyses:
  - id: memory-${server}-${transport}
    kind: slope
    title: ${server}, ${transport}
    matrix: {server: "${servers}", transport: [tcp, dot, doh]}
    of: ["idle-${server}-${transport}-*"]
  - id: memory-dnsdist-${transport}-buffers
    kind: slope
    title: dnsdist, ${transport}, buffers kept
    matrix: {transport: [dot, doh]}
    of: ["buffers-dnsdist-${transport}-*"]
  - {id: real-clients, kind: connections, title: Real clients' connections, of: [client-*]}

figures:
  - {id: figure-2, kind: analysis, title: "Figure 2: how real clients use their connections", scenarios: [real-clients],
     caption: "Each bar is a TCP connection. At its request limit the server sends GOAWAY and leaves the closing to the client."}
  - {id: baseline, title: The UDP baseline, scenarios: [capacity-*], metrics: [capacity_qps, server_cpu_percent],
     caption: "The highest rate with under 1% loss. Where the server has CPU to spare, it could answer more than this."}
  - id: figure-3-${server}
    kind: stack
    title: "Figure 3: the memory of ${server} against idle connections"
    matrix: {server: "${servers}"}
    scenarios: ["idle-${server}-tcp-*", "idle-${server}-dot-*", "idle-${server}-doh-*"]
    metrics: [rss_before_mb, kernel_growth_mb, rss_growth_mb]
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
      - {title: TCP, scenarios: ["fewest-${server}-tcp", "few-${server}-tcp", "many-${server}-tcp", "more-${server}-tcp-*", "most-${server}-tcp"]}
      - {title: DoT, scenarios: ["fewest-${server}-dot", "few-${server}-dot", "many-${server}-dot", "more-${server}-dot-*", "most-${server}-dot"]}
      - {title: DoH, scenarios: ["fewest-${server}-doh", "few-${server}-doh", "many-${server}-doh", "more-${server}-doh-*", "most-${server}-doh"]}
      - {title: UDP, scenarios: ["few-${server}-udp"]}
  - id: figure-5-${server}
    title: "Figure 5: the throughput of ${server} by how long ${many} connections live"
    caption: The last panel is the handshake rate that was achieved. With one query a connection there are no batches, and the server's CPU cap is ${share} of its core.
    matrix: {server: "${servers}"}
    columns: [Kept open, 30 s, "${short_life}", One query]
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
    caption: By how long a connection lives. UDP has no connections, so its cells are one measurement.
    matrix: {server: "${servers}"}
    metrics: [kwh_per_day]
    columns: [Kept open, 30 s, "${short_life}", One query]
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
  - {id: energy, kind: table, title: "Metered energy for 10,000 QPS over a day", scenarios: [energy-*], metrics: [kwh_per_day]}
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
    of: [baseline-dnsdist, baseline-knot-resolver]
    published_ratio: 1.96
    given: [{text: the server is saturated, limited_by: server-cpu}]
    note: Most of each server's CPU is kernel time, in which both pay alike for the lab's own network. That pulls the ratio towards 1.
  - id: kernel-memory-equal
    text: Kernel memory per connection is the same for TCP, DoT and DoH
    published: Fig. 3
    metric: kernel_kb_per_connection
    relation: same
    all:
      - {text: "Knot Resolver, DoT against TCP", of: [memory-knot-resolver-dot, memory-knot-resolver-tcp]}
      - {text: "Knot Resolver, DoH against TCP", of: [memory-knot-resolver-doh, memory-knot-resolver-tcp]}
      - {text: "dnsdist, DoT against TCP", of: [memory-dnsdist-dot-buffers, memory-dnsdist-tcp]}
      - {text: "dnsdist, DoH against TCP", of: [memory-dnsdist-doh-buffers, memory-dnsdist-tcp]}
    note: Where the host does not charge a socket itself to the server, its 2.5 kB are added to each figure.
  - id: tls-memory
    text: DoT takes more memory per connection than TCP on both servers
    published: Fig. 3
    metric: process_kb_per_connection
    relation: higher
    all:
      - {text: Knot Resolver, of: [memory-knot-resolver-dot, memory-knot-resolver-tcp]}
      - {text: dnsdist, of: [memory-dnsdist-dot-buffers, memory-dnsdist-tcp]}
  - {id: doh-memory-knot, text: On Knot Resolver DoH takes more memory than DoT, published: Fig. 3,
     metric: process_kb_per_connection, relation: higher, of: [memory-knot-resolver-doh, memory-knot-resolver-dot]}
  - {id: doh-memory-dnsdist, text: On dnsdist DoH takes less memory than DoT, published: Fig. 3,
     metric: process_kb_per_connection, relation: lower, of: [memory-dnsdist-doh-buffers, memory-dnsdist-dot-buffers],
     note: "Idle buffers are kept, as in the paper."}
  - id: connected-below-udp
    text: Every connected transport is slower than UDP
    published: the secured ones at most half; DoH up to 70% less
    metric: answers_per_cpu_second
    relation: lower
    given: [{text: the server is saturated, limited_by: server-cpu}]
    note: >-
      Queries leave in batches of ${batch}: one write over a connection, and one buffer over UDP. Single queries would give other sizes,
      and so would a real network, since most of the server's CPU is kernel time.
    all:
      - {text: "Knot Resolver, TCP", of: [few-knot-resolver-tcp, few-knot-resolver-udp]}
      - {text: "Knot Resolver, DoT", of: [few-knot-resolver-dot, few-knot-resolver-udp], published_ratio: 0.5, published_bound: at-least}
      - {text: "Knot Resolver, DoH", of: [few-knot-resolver-doh, few-knot-resolver-udp], published_ratio: 0.5, published_bound: at-least}
      - {text: "dnsdist, TCP", of: [few-dnsdist-tcp, few-dnsdist-udp]}
      - {text: "dnsdist, DoT", of: [few-dnsdist-dot, few-dnsdist-udp], published_ratio: 0.5, published_bound: at-least}
      - {text: "dnsdist, DoH", of: [few-dnsdist-doh, few-dnsdist-udp], published_ratio: 0.5, published_bound: at-least}
  - id: dot-equals-tcp-knot
    text: On Knot Resolver DoT equals TCP
    published: Fig. 4
    metric: answers_per_cpu_second
    relation: same
    of: [few-knot-resolver-dot, few-knot-resolver-tcp]
    given: [{text: the server is saturated, limited_by: server-cpu}]
    note: >-
      In batches of ${batch}, each of which is one TLS record. Single queries would pay more for TLS. Most of the server's CPU is
      kernel time, that of the lab's own network included, which pulls the ratio towards 1.
  - id: dot-below-tcp-dnsdist
    text: On dnsdist DoT is slower than TCP
    published: Fig. 4
    metric: answers_per_cpu_second
    relation: lower
    of: [few-dnsdist-dot, few-dnsdist-tcp]
    given: [{text: the server is saturated, limited_by: server-cpu}]
    note: >-
      In batches of ${batch}, each of which is one TLS record. Single queries would pay more for TLS. Most of the server's CPU is
      kernel time, that of the lab's own network included, which pulls the ratio towards 1.
  - id: doh-halves
    text: DoH is slower than DoT on both servers
    published: by a factor of two
    metric: answers_per_cpu_second
    relation: lower
    given: [{text: the server is saturated, limited_by: server-cpu}]
    all:
      - {text: Knot Resolver, of: [few-knot-resolver-doh, few-knot-resolver-dot], published_ratio: 0.5}
      - {text: dnsdist, of: [few-dnsdist-doh, few-dnsdist-dot], published_ratio: 0.5}
    note: In batches of ${batch}. The paper does not give the size of its own.
  - id: more-connections-cost
    text: Throughput falls as connections grow, except on dnsdist over TCP
    published: by up to 40% (dnsdist, DoH)
    note: >-
      The most connections of the profile are set against ${fewest}, with the same window and the same batches. A young connection
      has more of its packets acknowledged, so in a short trial many connections look dearer than they are.
    metric: answers_per_cpu_second
    relation: lower
    given:
      - {text: "each connection carries enough queries to be past TCP's start, which takes the paper profile", metric: queries_sent, min: 200000, of: ["${widest}-*"]}
      - {text: the server is saturated, limited_by: server-cpu}
    all:
      - {text: "Knot Resolver, TCP", of: ["${widest}-knot-resolver-tcp", fewest-knot-resolver-tcp]}
      - {text: "Knot Resolver, DoT", of: ["${widest}-knot-resolver-dot", fewest-knot-resolver-dot]}
      - {text: "Knot Resolver, DoH", of: ["${widest}-knot-resolver-doh", fewest-knot-resolver-doh]}
      - {text: "dnsdist, DoT", of: ["${widest}-dnsdist-dot", fewest-dnsdist-dot]}
      - {text: "dnsdist, DoH", of: ["${widest}-dnsdist-doh", fewest-dnsdist-doh], published_ratio: 0.6, published_bound: at-most}
      - {text: "dnsdist, TCP: no change", relation: same, of: ["${widest}-dnsdist-tcp", fewest-dnsdist-tcp]}
  - id: churn-30s
    text: Of 1,000 connections, 30 s lifetimes cost TCP and DoT, not DoH
    published: about 20%
    note: >-
      Lifetimes are staggered, which makes 33 handshakes a second. At the cost of one in Figure 5, those are a few percent of a core at most.
      The paper does not say whether its connections closed together.
    metric: answers_per_cpu_second
    relation: lower
    given:
      - {text: the server is saturated, limited_by: server-cpu}
      - {text: the first handshakes are over, metric: connections_per_second, max: 60}
    all:
      - {text: "Knot Resolver, TCP", of: [churn-30s-knot-resolver-tcp, many-knot-resolver-tcp], published_ratio: 0.8}
      - {text: "Knot Resolver, DoT", of: [churn-30s-knot-resolver-dot, many-knot-resolver-dot], published_ratio: 0.8}
      - {text: "dnsdist, TCP", of: [churn-30s-dnsdist-tcp, many-dnsdist-tcp], published_ratio: 0.8}
      - {text: "dnsdist, DoT", of: [churn-30s-dnsdist-dot, many-dnsdist-dot], published_ratio: 0.8}
      - {text: "Knot Resolver, DoH: no change", relation: same, of: [churn-30s-knot-resolver-doh, many-knot-resolver-doh]}
      - {text: "dnsdist, DoH: no change", relation: same, of: [churn-30s-dnsdist-doh, many-dnsdist-doh]}
  - id: churn-1s
    text: Short lifetimes cost DoT and DoH more than 30 s ones, and TCP no more
    published: Fig. 5, at 1 s
    note: The lifetime here is ${short_life}, and the paper's 1 s. The cost grows with the handshakes a second, and falls with the speed of the core.
    metric: answers_per_cpu_second
    relation: lower
    given:
      # Not quite saturated, since a handshake costs the generator about as much as the server.
      - {text: the server is nearly saturated, metric: server_cpu_percent, min: 80%}
      - text: the handshakes keep up with the lifetimes
        metric: connections_per_second
        min: ${short_life_rate}
        of: [churn-1s-knot-resolver-*, churn-1s-dnsdist-*]
    all:
      - {text: "Knot Resolver, DoT", of: [churn-1s-knot-resolver-dot, churn-30s-knot-resolver-dot]}
      - {text: "Knot Resolver, DoH", of: [churn-1s-knot-resolver-doh, churn-30s-knot-resolver-doh]}
      - {text: "dnsdist, DoT", of: [churn-1s-dnsdist-dot, churn-30s-dnsdist-dot]}
      - {text: "dnsdist, DoH", of: [churn-1s-dnsdist-doh, churn-30s-dnsdist-doh]}
      - {text: "Knot Resolver, TCP: no change", relation: same, of: [churn-1s-knot-resolver-tcp, churn-30s-knot-resolver-tcp]}
      - {text: "dnsdist, TCP: no change", relation: same, of: [churn-1s-dnsdist-tcp, churn-30s-dnsdist-tcp]}
  - id: churn-single
    text: One query per connection collapses every transport
    published: Fig. 5
    note: The margin is 50%, since a smaller loss is no collapse. The loss includes that of batches, which one query a connection rules out.
    metric: answers_per_cpu_second
    relation: lower
    margin: 50%
    given: [{text: the server is saturated, limited_by: server-cpu}]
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
    note: Table I of the report has a model, from CPU time.
    metric: kwh_per_day
    relation: higher
    all:
      - {text: "Knot Resolver, DoT at 30 s against UDP", of: [energy-knot-resolver-dot-30s, energy-knot-resolver-udp], published_ratio: 2.33}
      - {text: "Knot Resolver, DoH at 30 s against UDP", of: [energy-knot-resolver-doh-30s, energy-knot-resolver-udp], published_ratio: 3.83}
      - {text: "dnsdist, DoT at 30 s against UDP", of: [energy-dnsdist-dot-30s, energy-dnsdist-udp], published_ratio: 2.4}
      - {text: "dnsdist, DoH at 30 s against UDP", of: [energy-dnsdist-doh-30s, energy-dnsdist-udp], published_ratio: 4}
      - {text: "Knot Resolver, DoT, 1 s against 30 s", of: [energy-knot-resolver-dot-1s, energy-knot-resolver-dot-30s], published_ratio: 1.86}
      - {text: "Knot Resolver, DoH, 1 s against 30 s", of: [energy-knot-resolver-doh-1s, energy-knot-resolver-doh-30s], published_ratio: 1.68}
      - {text: "dnsdist, DoT, 1 s against 30 s", of: [energy-dnsdist-dot-1s, energy-dnsdist-dot-30s], published_ratio: 2.5}
      - {text: "dnsdist, DoH, 1 s against 30 s", of: [energy-dnsdist-doh-1s, energy-dnsdist-doh-30s], published_ratio: 3.7}
      - {text: "Knot Resolver, DoT, one query against 30 s", of: [energy-knot-resolver-dot-single, energy-knot-resolver-dot-30s], published_ratio: 32.1}
      - {text: "Knot Resolver, DoH, one query against 30 s", of: [energy-knot-resolver-doh-single, energy-knot-resolver-doh-30s], published_ratio: 21}
      - {text: "dnsdist, DoT, one query against 30 s", of: [energy-dnsdist-dot-single, energy-dnsdist-dot-30s], published_ratio: 78.8}
      - {text: "dnsdist, DoH, one query against 30 s", of: [energy-dnsdist-doh-single, energy-dnsdist-doh-30s], published_ratio: 49.3}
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
      - text: Chromium
        metric: chromium_churn_per_minute
        given:
          - {text: "the browser is provoked into falling behind, as the paper's were", metric: chromium_arrived_percent, max: 90%}
          - {text: "it is asked for two minutes, several times as long as a site takes", metric: chromium_lookups_asked, min: 2400}
      - text: Firefox
        metric: firefox_churn_per_minute
        given:
          - {text: "the browser is provoked into falling behind, as the paper's were", metric: firefox_arrived_percent, max: 90%}
          - {text: "it is asked for two minutes, several times as long as a site takes", metric: firefox_lookups_asked, min: 2400}
    note: >-
      The paper gives no rate, so we ask for one in 10 s. Its browsers (versions 91 and 101) fetched real sites for 30 minutes.
      Here every site takes ${site_delay}, in trials of ${client_duration}.
