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

  Several scenarios are ours, and use the native engine. The article compares latency with
  dnsperf's window full, where latency is mostly time spent queueing, so we add the three transports
  at one modest rate. Its CoreDNS and its BIND had different machines, so we set them on one core.
  And OpenShift always caches a forwarded zone, so we run CoreDNS without the cache as well.

setup:
  - {what: Server, paper: "IdM's BIND on a VM of its own with 4 vCPUs", here: "Debian's BIND 9.20 in a container, pinned; cores asked for: ${server_cores}"}
  - {what: CPU, paper: "All that the server has", here: "On the ladder and for the transports, a cap of ${share} of its cores, so that dnsperf can saturate it. --set share=0 lifts the cap."}
  - {what: Clients, paper: "dnsperf -T 4 in a pod on OpenShift 4.20", here: "dnsperf -T ${threads} in a pod, by default on Kind and on the same machine"}
  - {what: Load, paper: "As fast as BIND answers", here: "The same, so it follows the machine; where a scenario of ours has a rate, that is at most ${equal_rate} a second"}
  - {what: Zone, paper: "1,000 A records in IdM's directory", here: "1,000 A records in a zone file"}
  - {what: Each figure, paper: "One run of 120 s", here: "Repeated trials of ${duration}, each after ${warmup} of warm-up"}
  - {what: Query timeout, paper: "5 s", here: "${timeout}; ${stalled_timeout} on the 200-client rung, and 1 s under Flamethrower"}
  - {what: Other tuning, paper: "A tuned profile and renice, which gained nothing", here: "Left out"}

# The values here are the quick profile's.
parameters:
  duration: 1s
  warmup: 1s
  # Longer than a trial, so that the queries which a full buffer drops at the start are not sent again.
  timeout: 2500ms
  # On the 200-client rung, a thread's window fills with queries on connections that BIND has not
  # accepted, and opens again only as they time out. A trial must be longer than that to see it.
  stalled_timeout: 300ms
  repeats: 4
  # For the first two rungs, which run alone; for latency at one rate, where the differences are small; and for the window, whose turns are long.
  client_repeats: 6
  equal_repeats: 6
  window_repeats: 10
  # For the scenarios that need only show a count.
  count_repeats: 1
  threads: 4
  server_cores: 1
  # With 200 clients, a query costs dnsperf about as much as it costs BIND. So BIND gets this share of its cores,
  # with which one core of dnsperf can also saturate three BINDs at once.
  share: 30%
  # Far below what one core answers over DoT. Unless equal_times is 0, it is no more than so many times that of direct-dot.
  equal_rate: 4k
  equal_times: 0
  # And far below what CoreDNS forwards over DoT, while it opens its connections.
  forward_rate: 1k

profiles:
  smoke: {repeats: 1, client_repeats: 1, equal_repeats: 1, window_repeats: 1}
  quick: {}
  paper:
    {repeats: 6, client_repeats: 6, count_repeats: 6, window_repeats: 6, duration: 120s, warmup: 5s, timeout: 5s, stalled_timeout: 5s, server_cores: 4,
     share: 50%, equal_rate: 20k, equal_times: 0.4}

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
    timeout: ${timeout}
  expect: {rcodes: [NOERROR], loss: 1%}

scenarios:
  # The tuning ladder, over TCP. Each rung keeps the changes of those before it.
  - id: ladder-4-clients
    title: 4 clients
    group: clients
    repeats: ${client_repeats}
    servers:
      bind: {query_log: file, tcp_clients: 150, tcp_listen_queue: 10, cpu_share: "${share}"}
    load: {connections: 4, in_flight: 100}
  - id: ladder-200-clients
    title: 200 clients
    group: clients
    repeats: ${client_repeats}
    servers:
      bind: {query_log: file, tcp_clients: 150, tcp_listen_queue: 10, cpu_share: "${share}"}
    load: {in_flight: 100, timeout: "${stalled_timeout}"}
    # Some clients are never served.
    expect: {loss: 100%}
  - id: ladder-tcp-clients
    title: tcp-clients 1000
    group: ladder
    servers:
      bind: {query_log: file, cpu_share: "${share}"}
    load: {in_flight: 100}
  - id: ladder-window
    title: 1,000 in flight
    group: ladder
    servers:
      bind: {query_log: file, cpu_share: "${share}"}
  - id: ladder-log-null
    title: Log to null
    group: ladder
    servers:
      bind: {cpu_share: "${share}"}
  - id: ladder-log-notice
    title: Log at notice
    group: ladder
    servers:
      bind: {query_log: notice, cpu_share: "${share}"}
  - id: ladder-busy-poll
    title: Busy polling
    group: ladder
    servers:
      bind: {cpu_share: "${share}"}
    host: {net.core.busy_read: 50, net.core.busy_poll: 50}

  - id: direct-udp
    title: Direct over UDP
    group: direct
    servers:
      bind: {cpu_share: "${share}"}
    load: {transport: udp}
  - id: direct-tcp
    title: Direct over TCP
    group: direct
    servers:
      bind: {cpu_share: "${share}"}
    load: {transport: tcp}
  - id: direct-dot
    title: Direct over DoT
    group: direct
    servers:
      bind: {cpu_share: "${share}"}
    load: {transport: dot}

  # No window: under a rate it would hold queries back, and hide the wait.
  - id: equal-rate-${transport}
    title: ${transport} at the equal rate
    group: equal-rate
    matrix: {transport: [udp, tcp, dot]}
    repeats: ${equal_repeats}
    load:
      engine: native
      threads: 1
      transport: ${transport}
      rate: ${equal_rate}
      fit: {to: direct-dot, times: "${equal_times}"}
      in_flight: 0
      warmup: 500ms

  # The pod always speaks UDP to CoreDNS. The ids name the leg from CoreDNS to BIND.
  - id: coredns-udp
    title: CoreDNS, UDP upstream
    group: cached
    repeats: ${count_repeats}
    servers:
      coredns: {upstream: udp, cache: openshift}
    load: {target: coredns, transport: udp}
  - id: coredns-dot
    title: CoreDNS, DoT upstream
    group: cached
    repeats: ${count_repeats}
    servers:
      coredns: {upstream: dot, cache: openshift}
    load: {target: coredns, transport: udp}
  # At a fixed rate, since on a small host BIND shares the generator's core and would be the limit.
  - id: coredns-udp-nocache
    title: CoreDNS, UDP upstream, no cache
    group: uncached
    servers:
      coredns: {upstream: udp, cache: "off"}
    load: {engine: native, threads: 1, target: coredns, transport: udp, rate: "${forward_rate}", in_flight: 0, warmup: 500ms}
  - id: coredns-dot-nocache
    title: CoreDNS, DoT upstream, no cache
    group: uncached
    servers:
      coredns: {upstream: dot, cache: "off"}
    load: {engine: native, threads: 1, target: coredns, transport: udp, rate: "${forward_rate}", in_flight: 0, warmup: 500ms}

  # Each server saturated on one core, which dnsperf cannot do from one core of its own. With a tenth of the
  # article's clients and window, no buffer drops a query.
  - id: core-${server}
    title: ${server}, udp, one core
    group: core
    matrix: {server: [bind, coredns]}
    server_cores: 1
    load: {engine: native, threads: 1, target: "${server}", transport: udp, connections: 20, in_flight: 100, warmup: 300ms}
    expect: {cached: true}
  - id: core-bind-${transport}
    title: bind, ${transport}, one core
    group: core
    matrix: {transport: [tcp, dot]}
    server_cores: 1
    load: {engine: native, threads: 1, transport: "${transport}", connections: 20, in_flight: 100, warmup: 300ms}

  # The ladder's step from 100 in flight to 1,000 once more, with an engine that can take turns.
  - id: window-${in_flight}
    title: ${in_flight} in flight, one core
    group: window
    matrix: {in_flight: [100, 1000]}
    repeats: ${window_repeats}
    server_cores: 1
    servers:
      bind: {query_log: file}
    load: {engine: native, threads: 1, connections: 20, in_flight: "${in_flight}", warmup: 300ms}

  # The same server under Flamethrower, where the lab has it. It keeps no percentiles, has no closed
  # loop over UDP and opens a connection for each batch, so these are not comparable with direct-*.
  # With no lasting connection, there is nothing to warm up.
  - id: flame-udp
    title: Flamethrower over UDP
    group: flame
    load: {engine: flame, transport: udp, rate: "${equal_rate}", fit: {to: direct-dot, times: "${equal_times}"}, connections: 10, in_flight: 0, threads: 1, timeout: 1s, warmup: 0s}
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
    caption: BIND's CPU cap is ${share} of its cores.
    scenarios: [ladder-*]
    metrics: [qps, server_cpu_percent]
  - id: direct
    kind: bars
    title: What TCP and TLS cost BIND
    caption: BIND's CPU cap is ${share} of its cores.
    scenarios: [direct-*]
    metrics: [qps, answers_per_cpu_second]
  - id: direct-over-time
    kind: timeline
    title: Straight to BIND, over time (Figures 2 to 4)
    caption: BIND's CPU cap is ${share} of its cores.
    scenarios: [direct-*]
  - id: direct-latency
    kind: percentiles
    title: Latency with 1,000 queries in flight
    caption: With the window full, latency is mostly the time spent queueing. BIND's CPU cap is ${share} of its cores.
    scenarios: [direct-*]
  - id: equal-rate-latency
    kind: percentiles
    title: Latency at one rate below saturation
    scenarios: [equal-rate-*]
  - id: coredns
    kind: bars
    title: How much reaches BIND through CoreDNS
    caption: With the cache the load is as fast as answers come, and without it ${forward_rate} a second.
    scenarios: [coredns-*]
    metrics: [upstream_percent]
  - id: coredns-over-time
    kind: timeline
    title: Through CoreDNS's cache, over time (Figures 5 and 6)
    scenarios: [coredns-udp, coredns-dot]
  - {id: cached, title: "Through CoreDNS's cache", scenarios: [coredns-udp, coredns-dot], metrics: [qps]}
  - {id: forwarding, title: "What forwarding ${forward_rate} queries a second costs CoreDNS and BIND", scenarios: [coredns-*-nocache], metrics: [server_cpu_percent, upstream_cpu_percent]}
  - {id: core, title: "BIND, and CoreDNS from its cache, each on one core", scenarios: [core-*], metrics: [qps, p50_ms]}
  - {id: window, title: "What a larger window gives", scenarios: [window-*], metrics: [qps, mean_ms]}
  - id: flame
    kind: bars
    title: Under Flamethrower
    caption: UDP is at a fixed rate. TCP and DoT open a connection for every 100 queries, and have a throughput only if that kept BIND busy.
    scenarios: [flame-*]
    metrics: [qps, answers_per_cpu_second]

# Margins are 15% unless given. published_ratio is the article's first scenario over its second.
claims:
  - id: more-clients-no-gain
    text: Over TCP, 200 clients answer about as much as 4 while tcp-clients is 150
    published: 114k against 118k QPS
    metric: qps
    relation: same
    of: [ladder-200-clients, ladder-4-clients]
    given:
      - {text: "some of dnsperf's threads go on sending, as in the article", metric: loss_percent, max: 20%}
    note: >-
      A thread of dnsperf stalls if it sends on a connection that BIND has not accepted. The article's 600 lost queries fit one stalled thread of four.
      Its BIND was 26% to 58% busy on these rungs, so where ours is at its cap, equal throughput has another cause.
  - id: tcp-clients-gain
    text: tcp-clients 1000 and tcp-listen-queue 4096 raise throughput
    published: 150-160k against 114k QPS
    metric: qps
    relation: higher
    of: [ladder-tcp-clients, ladder-200-clients]
    published_ratio: 1.36
    given:
      - {text: "some of dnsperf's threads go on sending, as in the article", metric: loss_percent, max: 20%}
      - {text: "BIND has CPU to spare before the change, which takes more cores", limited_by: connection-limit, of: [ladder-200-clients]}
    note: The article's gain is about that of freeing one stalled thread of dnsperf's four.
  - id: window-no-gain
    text: 1,000 queries in flight in place of 100 add little throughput, and much latency
    published: 161k against 150-160k QPS; mean latency 6.2 ms
    of: [window-1000, window-100]
    given: [{text: BIND is saturated, limited_by: server-cpu}]
    all:
      - {text: Throughput, metric: qps, relation: same}
      - {text: Mean latency, metric: mean_ms, relation: higher}
    note: The load is the native engine's, over 20 connections, with which it saturates BIND. Where 100 queries already saturate BIND, a larger window can gain only by making each answer cheaper.
  - id: logging-gain
    text: Silencing the query log raises throughput
    published: 242k against 161k QPS
    metric: qps
    relation: higher
    of: [ladder-log-null, ladder-window]
    published_ratio: 1.50
    given: [{text: BIND is saturated, limited_by: server-cpu}]
    note: The article's four workers may have contended for the log. On fewer cores the gain is that of the writing alone.
  - id: severity-equals-null
    text: Severity notice does as well as null channels
    published: similar, in words
    metric: qps
    relation: same
    of: [ladder-log-notice, ladder-log-null]
    given: [{text: BIND is saturated, limited_by: server-cpu}]
  - id: busy-poll-gain
    text: busy_read and busy_poll at 50 add a little
    published: 5-10k more QPS at most, on about 250k
    metric: qps
    relation: higher
    of: [ladder-busy-poll, ladder-log-null]
    published_ratio: 1.04
    published_bound: at-most
    note: Within one machine there is no network card to poll, so a fair test needs a second.
  - id: udp-over-tcp
    text: TCP is slower than UDP
    published: "253k against 304k QPS: 17% (the text also says 25-27%)"
    metric: qps
    relation: lower
    given: [{text: BIND is saturated, limited_by: server-cpu}]
    all:
      - {text: "dnsperf, 200 clients", of: [direct-tcp, direct-udp], published_ratio: 0.83}
      - {text: "Native engine, 20 clients", of: [core-bind-tcp, core-bind], published_ratio: 0.83}
    note: >-
      The size depends on the set-up. dnsperf has the article's clients and window, but BIND a CPU cap of ${share}, and over UDP it drops
      some queries. The native engine has a tenth of them, and BIND a whole core. The text's 25-27% would allow 0.86× to 0.55×.
  - id: tcp-over-dot
    text: DoT is slower than TCP
    published: 188k against 253k QPS
    metric: qps
    relation: lower
    given: [{text: BIND is saturated, limited_by: server-cpu}]
    all:
      - {text: "dnsperf, 200 clients", of: [direct-dot, direct-tcp], published_ratio: 0.74}
      - {text: "Native engine, 20 clients", of: [core-bind-dot, core-bind-tcp], published_ratio: 0.74}
    note: >-
      The two set-ups are those of the claim above. Both keep several queries in flight on each connection, and the native engine sends several in one write,
      which spreads the cost of TLS. So a ratio near 1 does not show that TLS is free: equal-rate-tcp and equal-rate-dot have BIND's CPU for each answer below saturation.
  - id: udp-over-dot
    text: DoT costs about 37% of UDP's capacity
    published: 188k against 304k QPS
    metric: qps
    relation: lower
    of: [direct-dot, direct-udp]
    published_ratio: 0.62
    given: [{text: BIND is saturated, limited_by: server-cpu}]
    note: Under dnsperf, with a CPU cap of ${share} on BIND. The two claims above show how much that set-up matters.
  - id: dot-provisioning
    text: DoT needs about 40% more capacity than UDP
    published: 40% more, though its own figures give 62%
    # Capacity to provision is server CPU for the same answers.
    metric: cpu_us_per_answer
    relation: higher
    of: [direct-dot, direct-udp]
    given: [{text: BIND is saturated, limited_by: server-cpu}]
    all:
      - {text: Against the 40% of its text, published_ratio: 1.40}
      - {text: Against the 62% of its figures, published_ratio: 1.62}
    note: >-
      These are the trials of the claim above, the other way round: losing 37% of capacity calls for about 60% more. The rule accepts
      1.18× to 1.96× for 40%, so "reproduced" does not confirm that figure. Provision by the interval, which may exclude both, and which is
      dnsperf's, with a CPU cap of ${share} on BIND.
  - id: latency-order
    text: Latency rises from UDP to TCP to DoT
    published: p50 0.97, 3.0 and 3.7 ms; p99 2.8-7.2, 12.5-14.2 and 18-20 ms
    metric: p50_ms
    relation: higher
    given:
      - {text: BIND is saturated, limited_by: server-cpu}
      - {text: no lost query shortens the queue, metric: loss_percent, max: 0.1%}
    all:
      - {text: TCP against UDP, of: [core-bind-tcp, core-bind]}
      - {text: DoT against TCP, of: [core-bind-dot, core-bind-tcp], published_ratio: 1.23}
    note: >-
      With the window full, latency is the queries in flight over the throughput. Here 20 clients of the native engine keep 100 in flight. With the
      article's 1,000, UDP's socket buffer drops most of the first window, which shortens its queue: its 14,163 lost queries, at 5 s each, would have held about 590 places.
      So its 3.1× for TCP is not judged: without loss its throughputs give 1.2×.
  - id: coredns-tax
    text: Through CoreDNS is slower than direct
    published: 118k against 304k QPS
    metric: answers_per_cpu_second
    relation: lower
    of: [core-coredns, core-bind]
    given:
      - {text: each server is saturated, limited_by: server-cpu}
      - {text: "CoreDNS answers from its cache, so that its CPU is all there is", metric: upstream_percent, max: 1%, of: [core-coredns]}
    note: >-
      CoreDNS answers from its cache, as OpenShift's would, so this is not the cost of forwarding.
      The article's figures are of two different machines, so no size is judged. Here each server has the same core.
  - id: upstream-tls-free
    text: DoT from CoreDNS to BIND costs no throughput
    headline: true
    published: 117-119k QPS both; p50 2.37 against 2.2 ms; p99 13.1 against 9.3 ms
    metric: qps
    relation: same
    of: [coredns-dot, coredns-udp]
    given: [{text: the queries take the leg from CoreDNS to BIND, metric: upstream_percent, min: 90%}]
    note: CoreDNS has the cache that OpenShift always gives it, so the article's own experiment may not have used that leg either.
  - id: upstream-tls-free-uncached
    ours: true
    text: With the cache off, DoT from CoreDNS to BIND changes each server's CPU by under 15%
    published: not tested there
    relation: same
    of: [coredns-dot-nocache, coredns-udp-nocache]
    given:
      - {text: the queries take the leg from CoreDNS to BIND, metric: upstream_percent, min: 90%}
      - {text: the rate is held, limited_by: none}
    all:
      - {text: CoreDNS, metric: cpu_us_per_answer}
      - {text: BIND, metric: upstream_cpu_percent}
    note: At ${forward_rate} queries a second, over connections that stay open.
  - id: latency-order-equal-rate
    ours: true
    text: Latency rises from UDP to TCP to DoT at one rate below saturation
    published: not tested there
    metric: p50_ms
    relation: rising
    of: [equal-rate-udp, equal-rate-tcp, equal-rate-dot]
    given: [{text: the rate is held, limited_by: none}]
