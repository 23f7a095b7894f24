# The usual lab, with a way out to one server of yours. See docs/elsewhere.md.
#   dnslab up --env own-server.yaml
#   dnslab bench own-server --set queries=names.txt
own:
  address: 192.0.2.53
  # Nothing is sent until you repeat the address here, to say that the server is yours to load.
  # confirm: ADDRESS

  # The most queries a second that it gets, from all loads and pods together.
  max_rate: 500

  # The rest is optional. A zone whose SOA it answers:
  zone: corp.example

  # For DoT. On an IdM client, the authority is in /etc/ipa/ca.crt.
  # ca_file: ca.crt
  # tls_name: dns.corp.example

  # ports: {udp: 53, tcp: 53, dot: 853, doh: 443}

  # Its bind_exporter, for the server's own counts.
  # exporter: http://192.0.2.53:9119/metrics
