format: 1
study: bind-coredns
title: BIND over UDP, TCP and DoT, directly and through CoreDNS

source:
  title: >-
    Performance and load testing in Identity Management (IdM) systems using encrypted DNS (eDNS)
    and CoreDNS in OpenShift clusters
  authors: Josep Andreu Font and Ramon Gordillo Gutierrez
  published: Red Hat Developer, 2026

about: |
  How much can one BIND answer to pods, what do TCP and TLS take from that, and what changes when
  the cluster's CoreDNS stands in between? The study first tunes BIND over TCP one setting at a
  time, then compares the transports on the tuned server, then sends the load through CoreDNS.

  Two sets of scenarios are ours. The article compares latency with dnsperf's window full, where
  latency is mostly time spent queueing, so we add the three transports at one modest rate. And
  OpenShift always caches a forwarded zone, so we run CoreDNS without the cache as well, and count
  what reaches BIND.

setup:
  - {what: Server, paper: "IdM's BIND on a VM of its own with 4 vCPUs", here: "Debian's BIND 9.20 in a container, pinned; cores asked for: ${server_cores}"}
  - {what: CPU, paper: "All that the server has", here: "The same, but on the ladder and for the transports cpu_limit is ${share}, where 0 is none, so that dnsperf can saturate BIND"}
  - {what: Clients, paper: "dnsperf -T 4 in a pod on OpenShift 4.20", here: "dnsperf -T ${threads} in a pod, by default on Kind and on the same machine"}
  - {what: Zone, paper: "1,000 A records in IdM's directory", here: "1,000 A records in a zone file"}
  - {what: Each figure, paper: "One run of 120 s", here: "Repeated trials of ${duration}, each after ${warmup} of warm-up"}
  - {what: Query timeout, paper: "5 s", here: "5 s; ${stalled_timeout} on the 200-client rung, and 1 s under Flamethrower"}
  - {what: Other tuning, paper: "A tuned profile and renice, which gained nothing", here: "Left out"}

# The values here are the quick profile's.
parameters:
  duration: 3s
  warmup: 1s
  # On the 200-client rung, dnsperf's window fills with queries on connections that BIND has not
  # accepted, and opens again only as they time out. A trial must be longer than that to see any answer.
  stalled_timeout: 1s
  repeats: auto
  # For the scenarios whose effects are near the margin.
  close_repeats: auto
  threads: 1
  server_cores: 1
  # With 200 clients, a query costs dnsperf about as much as it costs BIND. This is BIND's cpu_limit, in cores.
  # With more server_cores, set it to 0.
  share: 0.5
  # Far below what one core answers over DoT.
  equal_rate: 4k

profiles:
  smoke: {duration: 1s, repeats: 1, close_repeats: 1, stalled_timeout: 500ms}
  quick: {}
  paper: {duration: 120s, warmup: 5s, stalled_timeout: 5s, threads: 4, server_cores: 4, share: 0}

# The tuned server and the article's dnsperf options. Each scenario gives only what differs.
defaults:
  repeats: ${repeats}
  server_cores: ${server_cores}
  servers:
    bind: {query_log: "null", tcp_clients: 1000, tcp_listen_queue: 4096}
  load:
    engine: dnsperf
    target: bind
    transport: tcp
    connections: 200
    in_flight: 1000
    threads: ${threads}
    warmup: ${warmup}
    duration: ${duration}
    timeout: 5s
  expect: {rcodes: [NOERROR], loss: 1%}

scenarios:
  # The tuning ladder, over TCP. Each rung keeps the changes of those before it.
  - id: ladder-4-clients
    title: 4 clients
    group: clients
    servers:
      bind: {query_log: file, tcp_clients: 150, tcp_listen_queue: 10, cpu_limit: "${share}"}
    load: {connections: 4, in_flight: 100}
  - id: ladder-200-clients
    title: 200 clients
    group: clients
    servers:
      bind: {query_log: file, tcp_clients: 150, tcp_listen_queue: 10, cpu_limit: "${share}"}
    load: {in_flight: 100, timeout: "${stalled_timeout}"}
    # Some clients are never served.
    expect: {loss: 100%}
  - id: ladder-tcp-clients
    title: tcp-clients 1000
    group: ladder
    repeats: ${close_repeats}
    servers:
      bind: {query_log: file, cpu_limit: "${share}"}
    load: {in_flight: 100}
  - id: ladder-window
    title: 1,000 in flight
    group: ladder
    repeats: ${close_repeats}
    servers:
      bind: {query_log: file, cpu_limit: "${share}"}
  - id: ladder-log-null
    title: Log to null
    group: ladder
    repeats: ${close_repeats}
    servers:
      bind: {cpu_limit: "${share}"}
  - id: ladder-log-notice
    title: Log at notice
    group: ladder
    repeats: ${close_repeats}
    servers:
      bind: {query_log: notice, cpu_limit: "${share}"}
  - id: ladder-busy-poll
    title: Busy polling
    group: ladder
    repeats: ${close_repeats}
    servers:
      bind: {cpu_limit: "${share}"}
    host: {net.core.busy_read: 50, net.core.busy_poll: 50}

  - id: direct-udp
    title: Direct over UDP
    group: direct
    servers:
      bind: {cpu_limit: "${share}"}
    load: {transport: udp}
  - id: direct-tcp
    title: Direct over TCP
    group: direct
    servers:
      bind: {cpu_limit: "${share}"}
    load: {transport: tcp}
  - id: direct-dot
    title: Direct over DoT
    group: direct
    servers:
      bind: {cpu_limit: "${share}"}
    load: {transport: dot}

  # No window: under a rate it would hold queries back, and hide the wait.
  - id: equal-rate-udp
    title: UDP at the equal rate
    group: equal-rate
    load: {transport: udp, rate: "${equal_rate}", in_flight: 0}
  - id: equal-rate-tcp
    title: TCP at the equal rate
    group: equal-rate
    load: {transport: tcp, rate: "${equal_rate}", in_flight: 0}
  - id: equal-rate-dot
    title: DoT at the equal rate
    group: equal-rate
    load: {transport: dot, rate: "${equal_rate}", in_flight: 0}

  # The pod always speaks UDP to CoreDNS. The ids name the leg from CoreDNS to BIND.
  - id: coredns-udp
    title: CoreDNS, UDP upstream
    group: cached
    repeats: ${close_repeats}
    servers:
      coredns: {upstream: udp, cache: openshift}
    load: {target: coredns, transport: udp}
  - id: coredns-dot
    title: CoreDNS, DoT upstream
    group: cached
    repeats: ${close_repeats}
    servers:
      coredns: {upstream: dot, cache: openshift}
    load: {target: coredns, transport: udp}
  # CoreDNS opens a connection for each outstanding query. With the window full, some time out, and
  # it answers SERVFAIL. A broken upstream would fail them all.
  - id: coredns-udp-nocache
    title: CoreDNS, UDP upstream, no cache
    group: uncached
    servers:
      coredns: {upstream: udp, cache: "off"}
    load: {target: coredns, transport: udp}
    expect: {servfail: 5%}
  - id: coredns-dot-nocache
    title: CoreDNS, DoT upstream, no cache
    group: uncached
    servers:
      coredns: {upstream: dot, cache: "off"}
    load: {target: coredns, transport: udp}
    expect: {servfail: 5%}

  # The same server under Flamethrower, where the lab has it. It keeps no percentiles, has no closed
  # loop over UDP and opens a connection for each batch, so these are not comparable with direct-*.
  # With no lasting connection, there is nothing to warm up.
  - id: flame-udp
    title: Flamethrower over UDP
    group: flame
    load: {engine: flame, transport: udp, rate: "${equal_rate}", connections: 10, in_flight: 0, threads: 1, timeout: 1s, warmup: 0s}
  - id: flame-tcp
    title: Flamethrower over TCP
    group: flame
    load: {engine: flame, transport: tcp, connections: 10, queries_per_connection: 100, in_flight: 0, threads: 1, timeout: 1s, warmup: 0s}
  - id: flame-dot
    title: Flamethrower over DoT
    group: flame
    load: {engine: flame, transport: dot, connections: 10, queries_per_connection: 100, in_flight: 0, threads: 1, timeout: 1s, warmup: 0s}

figures:
  - id: ladder
    kind: bars
    title: The tuning ladder over TCP
    caption: BIND's cpu_limit is ${share}, where 0 is none.
    scenarios: [ladder-*]
    metrics: [qps, server_cpu_percent]
  - id: direct
    kind: bars
    title: What TCP and TLS cost BIND
    caption: BIND's cpu_limit is ${share}, where 0 is none.
    scenarios: [direct-*]
    metrics: [qps, answers_per_cpu_second]
  - id: direct-over-time
    kind: timeline
    title: Straight to BIND, over time
    caption: BIND's cpu_limit is ${share}, where 0 is none.
    scenarios: [direct-*]
  - id: direct-latency
    kind: percentiles
    title: Latency with 1,000 queries in flight
    caption: With the window full, latency is mostly the time spent queueing. BIND's cpu_limit is ${share}, where 0 is none.
    scenarios: [direct-*]
  - id: equal-rate-latency
    kind: percentiles
    title: Latency at one rate below saturation
    scenarios: [equal-rate-*]
  - id: coredns
    kind: bars
    title: Through CoreDNS, and how much of it reaches BIND
    scenarios: [coredns-*]
    metrics: [qps, upstream_percent]
  - id: coredns-over-time
    kind: timeline
    title: Through CoreDNS, over time
    scenarios: [coredns-*]
  - id: flame
    kind: bars
    title: Under Flamethrower
    caption: UDP is at a fixed rate. TCP and DoT open a connection for every 100 queries, and have a throughput only if that kept BIND busy.
    scenarios: [flame-*]
    metrics: [qps, answers_per_cpu_second]

# Margins are 15% unless given. published_ratio is the article's first scenario over its second.
claims:
  - id: more-clients-no-gain
    text: Over TCP, 200 clients answer no more than 4 while tcp-clients is 150
    published: 114k against 118k QPS
    metric: qps
    relation: not-higher
    of: [ladder-200-clients, ladder-4-clients]
    note: Queries on connections that BIND has not accepted hold their place in dnsperf's window until they time out.
  - id: tcp-clients-gain
    text: tcp-clients 1000 and tcp-listen-queue 4096 raise throughput
    published: 150-160k against 114k QPS
    metric: qps
    relation: higher
    of: [ladder-tcp-clients, ladder-200-clients]
    published_ratio: 1.36
    note: Before this change dnsperf's window stalls on connections that BIND has not accepted, so the size says more about dnsperf than about BIND.
  - id: window-no-gain
    text: 1,000 queries in flight in place of 100 add little throughput
    published: 161k against 150-160k QPS; mean latency 6.2 ms
    metric: qps
    relation: not-higher
    of: [ladder-window, ladder-tcp-clients]
  - id: logging-gain
    text: Silencing the query log raises throughput
    published: 242k against 161k QPS
    metric: qps
    relation: higher
    of: [ladder-log-null, ladder-window]
    published_ratio: 1.50
  - id: severity-equals-null
    text: Severity notice does as well as null channels
    published: similar, in words
    metric: qps
    relation: same
    of: [ladder-log-notice, ladder-log-null]
  - id: busy-poll-gain
    text: busy_read and busy_poll at 50 add a little
    published: 5-10k more QPS at most, on about 250k
    metric: qps
    relation: higher
    of: [ladder-busy-poll, ladder-log-null]
    published_ratio: 1.03
  - id: udp-over-tcp
    text: TCP is slower than UDP
    published: "253k against 304k QPS: 17% (the text also says 25-27%)"
    metric: qps
    relation: lower
    of: [direct-tcp, direct-udp]
    published_ratio: 0.83
  - id: tcp-over-dot
    text: DoT is slower than TCP
    published: 188k against 253k QPS
    metric: qps
    relation: lower
    of: [direct-dot, direct-tcp]
    published_ratio: 0.74
  - id: udp-over-dot
    text: DoT costs about 37% of UDP's capacity
    published: 188k against 304k QPS
    metric: qps
    relation: lower
    of: [direct-dot, direct-udp]
    published_ratio: 0.62
  - id: dot-provisioning
    text: DoT needs about 40% more capacity than UDP
    published: 40% more, though its own figures give 62%
    # Capacity to provision is server CPU for the same answers.
    metric: answers_per_cpu_second
    relation: higher
    of: [direct-udp, direct-dot]
    published_ratio: 1.40
    note: The size is judged against the 40% in the article's text. Its 304k and 188k QPS give 62%.
  - id: latency-order
    text: Latency rises from UDP to TCP to DoT
    published: p50 0.97, 3.0 and 3.7 ms; p99 2.8-7.2, 12.5-14.2 and 18-20 ms
    metric: p50_ms
    relation: rising
    of: [direct-udp, direct-tcp, direct-dot]
    margin: 0.5ms
    note: These are queueing times. Over UDP a full socket buffer drops queries, which shortens the queue.
  - id: coredns-tax
    text: Through CoreDNS is slower than direct
    published: 118k against 304k QPS
    metric: answers_per_cpu_second
    relation: lower
    of: [coredns-udp, direct-udp]
    published_ratio: 0.39
    note: Judged on answers per CPU-second, since BIND may be held to a share of its core. Through CoreDNS, only CoreDNS's CPU counts.
  - id: upstream-tls-free
    text: DoT from CoreDNS to BIND costs no throughput
    published: 117-119k QPS both; p50 2.37 against 2.2 ms; p99 13.1 against 9.3 ms
    metric: qps
    relation: same
    of: [coredns-dot, coredns-udp]
    note: CoreDNS's cache is on, as on OpenShift. See how many queries reached BIND.
  - id: upstream-tls-free-uncached
    ours: true
    text: DoT from CoreDNS to BIND costs no throughput with the cache off
    published: not tested there
    metric: qps
    relation: same
    of: [coredns-dot-nocache, coredns-udp-nocache]
  - id: latency-order-equal-rate
    ours: true
    text: Latency rises from UDP to TCP to DoT at one rate below saturation
    published: not tested there
    metric: p50_ms
    relation: rising
    of: [equal-rate-udp, equal-rate-tcp, equal-rate-dot]
