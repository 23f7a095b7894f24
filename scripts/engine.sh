#!/usr/bin/env bash
# Makes sure that a Docker engine answers. On Debian or Ubuntu with none, it installs one and starts
# it, after asking if there is a terminal. DNSLAB_INSTALL=yes or no gives the answer beforehand.
# An engine that was there before is never replaced, reconfigured, started or stopped.
#
#   engine.sh start    returns once an engine answers, or says what to do
#   engine.sh stop     stops the engine, if this script started it without systemd
set -euo pipefail

home=/var/lib/dnslab-engine # holds the file "installed" where this script installed the engine
pidfile=/run/dnslab-engine.pid
socket=/var/run/docker.sock
PATH=$PATH:/usr/sbin:/sbin

say() { printf '%s\n' "$@" >&2; }
fail() { say "$@"; exit 1; }
has() { command -v "$1" >/dev/null; }
answers() { docker info >/dev/null 2>&1; }
as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi; }
running() { [ -s $pidfile ] && grep -qs dockerd "/proc/$(cat $pidfile)/comm"; }

# Runs a long command as root, and shows its output only if it fails.
quietly() {
	local output
	output=$(as_root env DEBIAN_FRONTEND=noninteractive "$@" 2>&1) || fail "$output" "Failed: $*"
}

# Names the sign of an engine that the user set up, if there is one.
users_engine() {
	if [ -n "${DOCKER_HOST:-}" ]; then
		echo "DOCKER_HOST is $DOCKER_HOST"
	elif has docker && [ "$(docker context show 2>/dev/null || echo default)" != default ]; then
		echo "the Docker context is not the default one"
	elif [ -e $home/installed ]; then
		return 1
	elif has dockerd; then
		echo "$(command -v dockerd) is installed"
	elif [ -e $socket ]; then
		echo "$socket exists"
	elif [ -d /snap/docker ] || [ -d /opt/docker-desktop ] || [ -d /mnt/wsl/docker-desktop ]; then
		echo "Docker is installed as a snap or as Docker Desktop"
	else
		return 1
	fi
}

# Debian 12's Docker 20.10 has no Compose plugin, and cannot start a Kind node where the machine
# withholds a capability. Debian 13's programs run on it, all but runc.
unpack_debian_13() {
	quietly apt-get -o DPkg::Lock::Timeout=300 install -y --no-remove --no-install-recommends mmdebstrap debian-archive-keyring runc iptables ca-certificates
	as_root rm -rf $home/root
	quietly mmdebstrap --variant=extract --include=docker.io,docker-cli,containerd,docker-compose,docker-buildx trixie $home/root
	as_root mkdir -p $home/bin /usr/local/lib/docker/cli-plugins
	local program
	for program in sbin/dockerd sbin/docker-proxy bin/docker-proxy bin/containerd bin/containerd-shim-runc-v2; do
		[ ! -e "$home/root/usr/$program" ] || as_root ln -sf "$home/root/usr/$program" $home/bin/
	done
	has docker || as_root ln -sf $home/root/usr/bin/docker /usr/local/bin/docker
	for program in compose buildx; do
		docker $program version >/dev/null 2>&1 ||
			as_root ln -sf "$home/root/usr/libexec/docker/cli-plugins/docker-$program" /usr/local/lib/docker/cli-plugins/
	done
}

# Says what installing will do and how to undo it, given the packages, or none on Debian 12.
explain() {
	say "No Docker engine is installed. To run the lab, dnslab will, as root:"
	local undo
	if [ -n "$1" ]; then
		say "  - install the packages $1"
		undo="sudo apt-get purge --autoremove ${1% acl}"
	else
		say "  - install the packages mmdebstrap, runc and iptables" \
			"  - unpack Debian 13's Docker into $home, and link any missing client or plugin under /usr/local"
		undo="sudo find /usr/local -lname '$home/*' -delete"
	fi
	say "  - start the engine, and let $(id -un) use it, which is as much as root may do" \
		'To remove it later with all its images, run "down", and then:' \
		"  $undo" "  sudo rm -rf $home /var/lib/docker"
}

# With no terminal there is nobody to ask, and "up" is what was asked for.
ask() {
	if [ ! -t 0 ] || [ "${DNSLAB_INSTALL:-}" = yes ]; then
		explain "$1"
		return
	fi
	# On the terminal itself, since the output may go to a file.
	local answer
	explain "$1" 2>&0
	read -r -p "Install it? [Y/n] " answer 2>&0 || answer=no
	case $answer in
	'' | [Yy] | [Yy][Ee][Ss]) ;;
	*) fail "Nothing was installed. Install Docker Engine 26 or later with Compose and Buildx, then run this again." ;;
	esac
}

install() {
	local system packages=
	# shellcheck source=/dev/null
	system=$(. /etc/os-release 2>/dev/null && echo "$ID-${VERSION_ID:-sid}") || system=$(uname -s)
	case $system in
	debian-12) ;;
	debian-1[3-9] | debian-sid) packages="docker.io docker-cli docker-compose docker-buildx acl" ;;
	ubuntu-2[2-9].* | ubuntu-3*) packages="docker.io docker-compose-v2 docker-buildx acl" ;;
	Darwin) fail "No Docker engine answers. Install Docker Desktop, or start it, then run this again." ;;
	*) fail "No Docker engine answers, and dnslab installs one only on Debian 12+ and Ubuntu 22.04+ (this is $system)." \
		"Install Docker Engine 26 or later with its Compose and Buildx plugins, start it, then run this again." ;;
	esac
	ask "$packages"
	[ "$(id -u)" = 0 ] || has sudo || fail "That needs root, and sudo is not installed. Run this as root."
	[ "$(id -u)" = 0 ] || sudo true
	# One unreachable third-party source fails the update; the install says so if it matters.
	as_root apt-get update -qq >/dev/null 2>&1 || true
	as_root mkdir -p $home
	if [ -n "$packages" ]; then
		# shellcheck disable=SC2086
		quietly apt-get -o DPkg::Lock::Timeout=300 install -y --no-remove $packages
	else
		unpack_debian_13
	fi
	as_root touch $home/installed
}

launch() {
	say "Starting the Docker engine that dnslab installed."
	if [ ! -d $home/bin ] && [ -d /run/systemd/system ]; then
		as_root systemctl start docker
		# Joining the docker group takes effect only at the next login.
		[ "$(id -u)" = 0 ] || sudo setfacl -m "u:$(id -u):rw" $socket
	elif ! running; then
		# Builds would stall on large packets behind a link with a small MTU, such as a VPN.
		local link mtu
		link=$(awk '$2 == "00000000" { print $1; exit }' /proc/net/route)
		mtu=$(cat "/sys/class/net/$link/mtu" 2>/dev/null || echo 1500)
		as_root rm -f $pidfile
		# shellcheck disable=SC2016
		as_root env PATH="$home/bin:$PATH" sh -c 'cd /; setsid dockerd "$@" </dev/null >"$0" 2>&1 &' $home/dockerd.log \
			--pidfile $pidfile --group "$(id -g)" --mtu "$mtu"
	fi
	for _ in $(seq 300); do
		answers && return
		sleep 0.2
	done
	fail "$(as_root tail -n 15 $home/dockerd.log 2>/dev/null)" "The engine did not start within a minute."
}

case ${1:-} in
start)
	answers && exit
	if sign=$(users_engine); then
		fail "$(docker info 2>&1 >/dev/null | tail -n 2)" \
			"Docker does not answer, but $sign, so dnslab leaves it alone." \
			"Start it (\"sudo systemctl start docker\", or open Docker Desktop). If permission is denied," \
			"run \"sudo usermod -aG docker $(id -un)\" and log in again."
	fi
	if [ ! -e $home/installed ]; then
		[ "${DNSLAB_INSTALL:-}" != no ] || fail 'There is no Docker engine, and so no lab. "make up" sets one up on Debian and Ubuntu.'
		install
	fi
	launch
	;;
stop)
	running || exit 0
	# It removes the file before it has ended.
	pid=$(cat $pidfile)
	as_root kill "$pid"
	for _ in $(seq 300); do
		grep -qs '^State:.[^Z]' "/proc/$pid/status" || { say "Stopped the Docker engine that dnslab had started."; exit; }
		sleep 0.1
	done
	fail "The engine did not stop within 30 s. Its log is $home/dockerd.log."
	;;
*) fail "usage: engine.sh start|stop" ;;
esac
