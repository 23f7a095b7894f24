# A machine like a user's, and the emulator that boots it. See guest_test.go.

# What the guest may install: Docker, and all that the lab's images are built from.
FROM dnslab/base:13 AS packages
ARG PACKAGES
RUN apt-get update \
 && mkdir -p /debs/partial \
 && apt-get install -y --no-install-recommends --download-only -o Dir::Cache::archives=/debs $PACKAGES \
 && mv /debs /packages \
 && apt-get install -y --no-install-recommends apt-utils \
 && cd /packages && rm -r partial lock && apt-ftparchive packages . | sed 's|^Filename: ./|Filename: |' >Packages

# The stand-in for Debian's image. Its builds find those packages at the engine's own address.
FROM dnslab/base:13 AS base
RUN rm -f /etc/apt/sources.list.d/* \
 && echo 'deb [trusted=yes] http://172.17.0.1:5000/packages ./' >/etc/apt/sources.list

FROM dnslab/base:13 AS system
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
      linux-image-cloud-amd64 systemd-sysv udev dbus apparmor sudo make procps \
 && rm -rf /var/lib/apt/lists/* /etc/apt/sources.list.d/* /usr/sbin/policy-rc.d \
 && echo 'deb [trusted=yes] file:/srv/packages ./' >/etc/apt/sources.list \
 && useradd --create-home --uid 1000 user \
 && echo 'user ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/user
COPY --from=packages /packages /srv/packages
COPY guest.service /etc/systemd/system/
RUN systemctl enable guest.service

FROM dnslab/base:13
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends qemu-system-x86 e2fsprogs
COPY --from=system / /system
COPY boot.sh /
ENTRYPOINT ["sh", "/boot.sh"]
