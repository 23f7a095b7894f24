#!/usr/bin/env bash
# Makes the Debian 13 base image from packages, for a machine that reaches no registry.
#
#   bootstrap-base.sh IMAGE
set -euo pipefail

as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi; }

if ! command -v mmdebstrap >/dev/null; then
	if ! command -v apt-get >/dev/null; then
		echo "No registry answers, and the base image can be bootstrapped only on Debian or Ubuntu." >&2
		echo "Give Docker a way to a registry (a proxy or a mirror), then run this again." >&2
		exit 1
	fi
	echo "Installing mmdebstrap, as root, to bootstrap the base image." >&2
	as_root apt-get update -qq || true
	as_root env DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=300 install -y --no-install-recommends mmdebstrap debian-archive-keyring
fi

# Through a file: from a pipe, a failed bootstrap would still be imported.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
# Like Debian's slim image, it has no documentation, starts no services and keeps nothing of this host.
# shellcheck disable=SC2016
as_root mmdebstrap --variant=minbase --format=tar \
	--dpkgopt='path-exclude=/usr/share/man/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
	--dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-include=/usr/share/doc/*/copyright' \
	--customize-hook='rm -f "$1/etc/resolv.conf" "$1/etc/hostname"' \
	trixie - >"$work/base.tar"
# shellcheck disable=SC2002 # A snap's docker may read a pipe, and no file in /tmp.
cat "$work/base.tar" | docker import --change 'CMD ["bash"]' - "$1"
