# A Kind node from packages, for a machine that cannot pull the official one. It has no systemd,
# which also keeps a privileged init away from the host's devices and mounts.
FROM dnslab/base:13
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
      containerd runc containernetworking-plugins iptables conntrack iproute2 ethtool mount procps \
 && rm -rf /var/lib/apt/lists/*
LABEL dnslab.node=built
COPY kubeadm kubelet kubectl /usr/bin/
COPY images.tar version /kind/
COPY containerd.toml /etc/containerd/config.toml
COPY boot.sh /usr/local/bin/boot
# kubeadm would try to start the kubelet with systemctl, if a package had left one.
RUN chmod 755 /usr/local/bin/boot && rm -f /usr/bin/systemctl && mkdir -p /etc/cni/net.d
ENTRYPOINT ["/usr/local/bin/boot"]
