# A server that dnslab does not know, by its image, command, files and port: PowerDNS beside the lab's BIND.
#
#   dnslab bench examples/other-server.yaml
study: other-server
title: PowerDNS and BIND on one zone

parameters:
  # Any image with pdns_server on its PATH.
  image: powerdns/pdns-auth-49

defaults:
  load: {queries: change/queries.txt}

scenarios:
  - id: bind
    servers:
      bind: {zone_file: change/old/shop.example.zone, zone: shop.example}
  - id: powerdns
    load: {target: custom}
    servers:
      custom:
        image: ${image}
        command: [pdns_server, --config-dir=.]
        files: [powerdns/pdns.conf, powerdns/zones.conf, change/old/shop.example.zone]
        port: 5300

claims:
  - {id: cheaper, text: An answer costs PowerDNS less CPU time than BIND, metric: cpu_us_per_answer, relation: lower, of: [powerdns, bind]}
