# BIND and the monitoring. "dnslab up" makes the two networks, sets the variables, creates
# the containers, copies their files in through the engine's API and starts them. FILES is a hash of
# a container's files: when they change, Compose makes a new container.
name: dnslab

x-confined: &confined
  pull_policy: never
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  # "dnslab down" removes what has this label.
  labels: {dnslab.lab: "true"}

x-sealed: &sealed
  # Docker's embedded resolver passes outside names on to this address, where nothing listens.
  dns: [127.0.0.99]
  sysctls:
    net.ipv6.conf.all.disable_ipv6: 1
    # A container on both networks must not route between them.
    net.ipv4.ip_forward: 0
    # Ports 53, 443 and 853 without root.
    net.ipv4.ip_unprivileged_port_start: 0

services:
  # dnslab makes every other server's container like this one, with its own image and address, when a
  # study first needs it. So is a second BIND.
  bind:
    <<: [*confined, *sealed]
    image: ${BIND_IMAGE}
    user: "65534:65534"
    # The agent holds the container, so the server can restart with each scenario's settings while its
    # address stays. Its configuration is in the folder of its name, and its log is /run/dnslab/server.log.
    entrypoint: [/dnslab/dnslab-agent, keep]
    environment: {FILES: "${SERVER_FILES}"}
    networks: {lab: {ipv4_address: "${BIND_ADDRESS}"}}

  # Both exporters share BIND's network namespace, as they would share its machine: the network and
  # socket figures are BIND's. They need no mount from the host.
  bind-exporter:
    <<: *confined
    image: ${MONITORING_IMAGE}
    user: "65534:65534"
    network_mode: service:bind
    command:
      - prometheus-bind-exporter
      - --bind.stats-url=http://127.0.0.1:8053/
      # JSON leaves out counters that are zero, so series would appear late.
      - --bind.stats-version=xml
      # BIND 9.20 has no tasks group, and asking for it fails the whole scrape.
      - --bind.stats-groups=server,view

  node-exporter:
    <<: *confined
    image: ${MONITORING_IMAGE}
    user: "65534:65534"
    network_mode: service:bind
    command:
      - prometheus-node-exporter
      # What our dashboard and the community's show. Every scrape takes CPU time from a measurement, so
      # the collectors that ask the hardware, which are slow, stay off.
      - --collector.disable-defaults
      - --collector.arp
      - --collector.conntrack
      - --collector.cpu
      - --collector.diskstats
      - --collector.entropy
      - --collector.filefd
      - --collector.filesystem
      - --collector.loadavg
      - --collector.meminfo
      - --collector.netclass
      - --collector.netdev
      - --collector.netstat
      - --collector.pressure
      - --collector.schedstat
      - --collector.sockstat
      - --collector.softnet
      - --collector.stat
      - --collector.time
      - --collector.timex
      - --collector.udp_queues
      - --collector.uname
      - --collector.vmstat
      # The container's own root, which is on the engine's disk.
      - --collector.filesystem.mount-points-exclude=^/.
      - --collector.filesystem.fs-types-exclude=^$$
      - --path.udev.data=/
      - --web.disable-exporter-metrics

  prometheus:
    <<: [*confined, *sealed]
    image: ${MONITORING_IMAGE}
    user: "65534:65534"
    command:
      - prometheus
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      # dnslab pushes the live load figures.
      - --web.enable-remote-write-receiver
    environment: {FILES: "${PROMETHEUS_FILES}"}
    volumes: ["prometheus:/prometheus"]
    ports: ["127.0.0.1:${PROMETHEUS_PORT}:9090"]
    networks: [lab, access]

  grafana:
    <<: [*confined, *sealed]
    # Started only where its makers' image could be pulled.
    profiles: [grafana]
    image: ${GRAFANA_IMAGE:-none}
    environment:
      FILES: ${GRAFANA_FILES}
      # Anyone on this machine may look. Editing needs the password that "dnslab status" locates.
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/load.json
      GF_DASHBOARDS_MIN_REFRESH_INTERVAL: 1s
      # It can resolve no outside name, so it should not try.
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
      GF_PLUGINS_PUBLIC_KEY_RETRIEVAL_DISABLED: "true"
      # Compose hands on any proxy in ~/.docker/config.json, which Grafana would ask for Prometheus.
      NO_PROXY: "*"
      no_proxy: "*"
    ports: ["127.0.0.1:${GRAFANA_PORT}:3000"]
    networks: [lab, access]

volumes:
  # The data outlasts a container that is made anew, as for another port.
  prometheus: {labels: {dnslab.lab: "true"}}

networks:
  # Internal, and the host has no address on it: there is no way out.
  lab: {name: dnslab-lab, external: true}
  # An ordinary network, since Docker publishes no port from an internal one.
  access: {name: dnslab-access, external: true}
