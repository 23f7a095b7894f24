format: 1
study: resilience
title: What cluster DNS does in an outage

about: |
  CoreDNS is rolled out, killed and reloaded under load, and its upstream goes silent, lossy and slow. Where
  a setting is meant to help, the fault is tried with and without it.

  Unless a scenario says otherwise, the load asks as glibc does: from a new port each time, and once more after
  5 s or an error. A query has stalled if it failed, or took a second or more.

  A claim that is not marked as ours is a promise in CoreDNS's own manual.

# The values here are the quick profile's.
parameters:
  repeats: 6
  rate: 500
  # Faults begin at 1.5s, and these are the lengths of the loads after their warm-up of 500ms. A new pod
  # that misses its first readiness probe waits 10 s for the next.
  rollout_for: 19s
  kill_for: 14s
  outage: 7s
  outage_for: 9s
  brief: 3s
  brief_end: 4500ms
  brief_for: 5s
  lameduck: 5s
  loss: 5%

profiles:
  smoke: {repeats: 1, rate: 100, lameduck: 1s, outage: 3s, outage_for: 5s}
  paper: {repeats: 20, rate: 2k, rollout_for: 40s, kill_for: 40s, outage: 30s, outage_for: 40s, brief: 20s, brief_end: 21500ms, brief_for: 25s}

defaults:
  repeats: ${repeats}
  load: {target: coredns, stub: true, rate: "${rate}", warmup: 500ms}
  servers:
    coredns: {cache: "off"}
    # So few names that each is asked several times a second.
    bind: {names: 50, tcp_clients: 2000, tcp_listen_queue: 1024}

scenarios:
  - id: rollout
    title: Rollout, lameduck ${duck}
    matrix: {duck: [0s, "${lameduck}"]}
    servers:
      coredns: {stock: true, replicas: 2, layout: kubeadm, cache: kubeadm, lameduck: "${duck}"}
    load: {duration: "${rollout_for}"}
    loads:
      # As a proxy or a runtime with its own resolver asks.
      fixed-ports: {rate: "${rate}", connections: 20, timeout: 1s}
    faults: [{do: rollout, at: 1500ms}]

  - id: kill
    title: One of two replicas killed
    servers:
      coredns: {stock: true, replicas: 2, layout: kubeadm, cache: kubeadm}
    load: {duration: "${kill_for}"}
    faults: [{do: kill, replica: 1, at: 1500ms}]

  # The cache keeps answers for 2 s in place of 30, so that they expire within a short outage.
  - id: silent
    title: Silent upstream
    group: silent
    servers: {coredns: {plugins: cache 2}}
    load: {duration: "${outage_for}"}
    faults: [{do: drop, server: bind, at: 1500ms, for: "${outage}"}]
  - id: silent-stale
    title: Silent upstream, serve_stale
    group: silent
    servers:
      coredns:
        plugins: |
          cache 2 {
              serve_stale
          }
    load: {duration: "${outage_for}"}
    faults: [{do: drop, server: bind, at: 1500ms, for: "${outage}"}]

  - id: failover
    title: Failover
    group: failover
    servers: {coredns: {fallback: true}}
    load: {duration: "${outage_for}"}
    faults: [{do: drop, server: bind, at: 1500ms, for: "${outage}"}]
  - id: failover-brisk
    title: Failover, read_timeout 500ms
    group: failover
    servers: {coredns: {fallback: true, forward: read_timeout 500ms}}
    load: {duration: "${outage_for}"}
    faults: [{do: drop, server: bind, at: 1500ms, for: "${outage}"}]

  - id: loss
    title: ${loss} loss upstream, over ${upstream}
    matrix: {upstream: [udp, dot]}
    servers: {coredns: {upstream: "${upstream}"}}
    load: {duration: "${brief_for}"}
    phases: [{name: during, from: 1500ms, to: "${brief_end}"}]
    faults: [{do: drop, server: bind, share: "${loss}", at: 1500ms, for: "${brief}"}]

  # 2,000 queries a second that each take a second are 2,000 under way. The load does not ask again.
  - id: concurrent
    title: Slow upstream, max_concurrent ${most}
    matrix: {most: [1000, 4000]}
    servers: {coredns: {forward: "max_concurrent ${most}"}}
    load: {stub: false, rate: 2k, connections: 8, timeout: 5s, duration: "${brief_for}"}
    phases: [{name: during, from: 1500ms, to: "${brief_end}"}]
    faults: [{do: slow, server: bind, delay: 1s, at: 1500ms, for: "${brief}"}]

  - id: reload-coredns
    title: CoreDNS reloaded
    servers: {coredns: {cache: kubeadm}}
    load: {duration: 2500ms}
    faults: [{do: reload, at: 1500ms}]
  - id: reload-bind
    title: BIND reloaded
    load: {duration: 2500ms}
    faults: [{do: reload, server: bind, at: 1500ms}]

figures:
  - id: outages
    kind: table
    title: What each fault cost
    scenarios: [rollout-*, rollout-*/fixed-ports, kill, silent*, failover*, loss-*, concurrent-*, reload-*]
    metrics: [failed_queries, stalled_queries, outage_seconds, recovery_seconds, fault_seconds]
  - {id: rollout, kind: timeline, title: A rollout of two replicas, scenarios: [rollout-*]}
  - {id: kill, kind: timeline, title: A replica is killed, scenarios: [kill]}
  - {id: silent, kind: timeline, title: The upstream goes silent, scenarios: [silent*]}
  - {id: failover, kind: timeline, title: The first of two upstreams goes silent, scenarios: [failover*]}
  - {id: loss, kind: timeline, title: The upstream leg loses packets, scenarios: [loss-*]}
  - {id: concurrent, kind: timeline, title: The upstream takes a second, scenarios: [concurrent-*]}
  - id: costs
    kind: table
    title: What the settings cost CoreDNS
    scenarios: [silent*, failover*, loss-*, concurrent-*]
    metrics: [server_rss_mb, server_cpu_cores, upstream_qps]

claims:
  - id: lameduck
    ours: true
    text: With lameduck, a rollout stalls fewer queries.
    metric: stalled_queries
    relation: lower
    of: ["rollout-${lameduck}", rollout-0s]
    margin: 5
  - id: lameduck-clean
    ours: true
    text: With lameduck, a rollout stalls no query that comes from a new port.
    metric: stalled_queries
    relation: below
    of: ["rollout-${lameduck}"]
    limit: 1
  - id: fixed-ports
    ours: true
    text: Clients that keep their ports lose queries in a rollout, in spite of lameduck.
    metric: failed_queries
    relation: above
    of: ["rollout-${lameduck}/fixed-ports"]
    limit: 1
  - id: kill
    ours: true
    text: When one of two replicas is killed, queries stall until Kubernetes takes it out of the Service.
    metric: stalled_queries
    relation: above
    of: [kill]
    limit: 1
  - id: stale
    text: With serve_stale, cached names are answered at once while the upstream is silent.
    published: "plugin/cache: an expired entry is served, and refreshed afterwards"
    metric: stalled_queries
    relation: below
    of: [silent-stale]
    limit: 1
    given:
      - {text: without it the outage is felt, of: [silent], metric: stalled_queries, min: 100}
  - id: failover-answers
    text: When the first upstream is silent, the second answers every query.
    published: "plugin/forward: after an error, the next upstream is tried"
    metric: failed_queries
    relation: below
    of: [failover]
    limit: 1
  - id: failover-quick
    text: A silent upstream is passed over within 3.5 s, which covers a time-out and two failed health checks.
    published: "plugin/forward: reads time out after 2 s, checks run every 0.5 s, and max_fails is 2"
    metric: recovery_seconds
    relation: below
    of: [failover]
    limit: 3.5s
    given:
      - {text: the outage lasts longer than that, metric: fault_seconds, min: 5s}
    note: The limit is our sum of the manual's figures, with half a second to spare.
  - id: read-timeout
    ours: true
    text: With a read_timeout of 500ms, fewer queries stall in a failover.
    metric: stalled_queries
    relation: lower
    of: [failover-brisk, failover]
    margin: 5
  - id: loss
    ours: true
    text: When packets to the upstream are lost, DoT has a lower 99th percentile than UDP.
    metric: p99_ms
    relation: lower
    of: [loss-dot/during, loss-udp/during]
  - id: concurrent
    text: Queries beyond max_concurrent are turned away, so a higher limit fails fewer.
    published: "plugin/forward: a query beyond the limit gets REFUSED"
    metric: failed_queries
    relation: lower
    of: [concurrent-4000, concurrent-1000]
    margin: 5
  - id: reload-coredns
    text: A reload of CoreDNS stalls no query.
    published: "plugin/reload: reloads are graceful, with no loss of service"
    metric: stalled_queries
    relation: below
    of: [reload-coredns]
    limit: 1
  - id: reload-bind
    ours: true
    text: A reload of BIND stalls no query.
    metric: stalled_queries
    relation: below
    of: [reload-bind]
    limit: 1
