# Knot DNS, NSD and PowerDNS, with the tools that check a signed zone. No key belongs in an image.
FROM dnslab/base:13
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
      knot knot-dnssecutils nsd pdns-server pdns-backend-bind bind9-utils iproute2 \
 && rm -rf /var/lib/apt/lists/* /var/lib/knot/* /etc/bind/rndc.key /etc/nsd/*.key /etc/nsd/*.pem
