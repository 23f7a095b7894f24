#cloud-config
# Prepares a stock Debian 13 or Ubuntu 22.04+ VM to hold dnslab's servers or its load. Give it to the
# cloud as the VM's user data. It opens no port, and dnslab itself is not installed here.

package_update: true

write_files:
  - path: /etc/docker/daemon.json
    # A server holds up to 100,000 connections.
    content: |
      {"default-ulimits": {"nofile": {"Name": "nofile", "Soft": 1048576, "Hard": 1048576}}}

  - path: /etc/modules-load.d/dnslab.conf
    content: |
      # Its settings exist only once it is loaded.
      nf_conntrack

  - path: /etc/sysctl.d/90-dnslab.conf
    content: |
      # Each connection is tracked in every network namespace that it crosses, and for two minutes
      # after it ends. A full table drops packets.
      net.netfilter.nf_conntrack_max = 1048576
      net.netfilter.nf_conntrack_buckets = 1048576
      # With the usual limits, a Kind node fails with "too many open files".
      fs.inotify.max_user_instances = 1024
      fs.inotify.max_user_watches = 524288

  - path: /etc/systemd/resolved.conf.d/dnslab.conf
    content: |
      # Each of these listens on every address.
      [Resolve]
      LLMNR=no
      MulticastDNS=no

  - path: /usr/local/sbin/dnslab-prepare
    permissions: "0755"
    content: |
      #!/bin/sh
      set -eu
      # An upgrade would take CPU time from a run, or restart Docker under it. They resume at the next boot.
      systemctl stop apt-daily.timer apt-daily-upgrade.timer

      # Compose runs where dnslab does, so only the engine and its client are needed here.
      packages=docker.io
      if grep -qx ID=debian /etc/os-release; then packages="docker.io docker-cli"; fi
      # shellcheck disable=SC2086
      DEBIAN_FRONTEND=noninteractive apt-get install -y -o DPkg::Lock::Timeout=600 $packages
      systemctl enable --now docker
      version=$(docker version --format '{{.Server.Version}}')
      if [ "${version%%.*}" -lt 26 ]; then
        echo "dnslab needs Docker Engine 26 or later, and this system has $version: use a newer one." >&2
        exit 1
      fi

      modprobe nf_conntrack
      sysctl -p /etc/sysctl.d/90-dnslab.conf
      if systemctl is-active --quiet systemd-resolved; then systemctl restart systemd-resolved; fi

      # The group docker is as much as root. Each cloud has its own name for the user who logs in, and
      # cloud-init has already given that one sudo.
      user=$(awk '/^[^#]/ { print $1; exit }' /etc/sudoers.d/90-cloud-init-users 2>/dev/null) || true
      if [ -n "$user" ]; then usermod -aG docker "$user"; fi

runcmd:
  - [/usr/local/sbin/dnslab-prepare]
