# Is a change to a server's configuration safe, and what does it cost? "dnslab ab" fills in the
# parameters of this study, runs it, and leaves it in the run's folder.
study: change
title: A change to a server's configuration

parameters:
  a: {config: change/old/named.conf}
  b: {config: change/new/named.conf}
  queries: change/queries.txt

defaults:
  load:
    target: custom
    queries: ${queries}
    # Each query comes from the address that the log has, and so reaches its client's view.
    from_clients: true
    timeout: 500ms
    warmup: 300ms
    duration: 1s

scenarios:
  # As fast as answers come back, for capacity and cost.
  - {id: a, servers: {custom: "${a}"}}
  - {id: b, servers: {custom: "${b}"}}
  # A light load, for latency.
  - {id: a-light, servers: {custom: "${a}"}, load: {rate: 2k, duration: 700ms}}
  - {id: b-light, servers: {custom: "${b}"}, load: {rate: 2k, duration: 700ms}}

change:
  of: [a, b]
  latency_of: [a-light, b-light]
