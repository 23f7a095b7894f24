#!/usr/bin/env bash
# Runs "go ARGS..." in the current folder: with the machine's Go if that can build the module there,
# and otherwise in a container.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
export CGO_ENABLED=0

if go list -m >/dev/null 2>&1; then
	exec go "$@"
fi

# Only "make up" is a reason to install an engine.
[ -n "${DNSLAB_BUILDING_FOR_UP:-}" ] || export DNSLAB_INSTALL=no
if ! bash "$here/engine.sh" start; then
	echo "Building dnslab takes the Go that go.mod names, or else a Docker engine. There is neither." >&2
	exit 1
fi
if ! docker image inspect dnslab/toolchain:13 >/dev/null 2>&1; then
	echo "No Go that is new enough is installed, so dnslab is built in a container." >&2
	# shellcheck source=images/pins.env
	. "$here/../images/pins.env"
	if ! docker image inspect dnslab/base:13 >/dev/null 2>&1; then
		if docker pull "$BASE" >&2; then
			docker tag "$BASE" dnslab/base:13
		else
			bash "$here/bootstrap-base.sh" dnslab/base:13 >&2
		fi
	fi
	docker build --tag dnslab/toolchain:13 "$here/../images/toolchain" >&2
fi

cache=${XDG_CACHE_HOME:-$HOME/.cache}/dnslab/go
mkdir -p "$cache"
# Under SELinux a container may not read a home folder, and ":z" would relabel the user's files.
options=(--security-opt label=disable --volume "$PWD:/src" --volume "$cache:/go")
# Files must belong to the user. Under a rootless engine, the container's root already is the user.
docker info --format '{{.SecurityOptions}}' | grep -q rootless || options+=(--user "$(id -u):$(id -g)")
# Behind a company's proxy, only the host's authorities make HTTPS work.
bundle=${SSL_CERT_FILE:-/etc/ssl/certs/ca-certificates.crt}
[ ! -f "$bundle" ] || options+=(--volume "$bundle:/etc/ssl/certs/ca-certificates.crt:ro")
exec docker run --rm "${options[@]}" --env CGO_ENABLED --env GOPROXY --env HTTPS_PROXY --env NO_PROXY \
	--env GOOS="${GOOS:-$(uname -s | tr '[:upper:]' '[:lower:]')}" --env GOARCH dnslab/toolchain:13 go "$@"
