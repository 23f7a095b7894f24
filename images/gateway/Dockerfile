# Holds a network namespace and its firewall, so that no server or generator needs the privilege.
FROM dnslab/base:13
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends iptables iproute2 conntrack \
 && rm -rf /var/lib/apt/lists/*
