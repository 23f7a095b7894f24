# Samples a server's stacks from beside it, so that no server needs the privilege.
FROM dnslab/base:13
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends linux-perf procps \
 && rm -rf /var/lib/apt/lists/*
