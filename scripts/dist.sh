#!/usr/bin/env bash
# Packs dnslab into dist/, with checksums. "make dist" runs it once the agents are built.
#
#   dist.sh VERSION OS/ARCH...
set -euo pipefail
cd "$(dirname "$0")/.."
version=$1
shift

# macOS's tar has other names for these options.
owner=(--owner=0 --group=0)
if [[ $(tar --version) == bsdtar* ]]; then owner=(--uid 0 --gid 0); fi

rm -rf dist
for platform in "$@"; do
	name=dnslab-$version-${platform/\//-}
	echo "Building $name.tar.gz" >&2
	mkdir -p "dist/$name"
	GOOS=${platform%/*} GOARCH=${platform#*/} scripts/go.sh build -trimpath -ldflags "-s -w -X main.version=$version" \
		-o "dist/$name/dnslab" ./cmd/dnslab
	cp -R LICENSE README.md CHANGELOG.md docs examples "dist/$name/"
	# The manual has the user hand these to a cloud, and to a cluster's administrator.
	mkdir "dist/$name/scripts" "dist/$name/cluster"
	cp scripts/cloud-init.yaml "dist/$name/scripts/"
	cp cluster/*.yaml "dist/$name/cluster/"
	chmod -R u=rwX,go=rX "dist/$name"
	# Root's tar would give the files to whoever has the builder's number, and macOS's would add its own.
	COPYFILE_DISABLE=1 tar "${owner[@]}" --numeric-owner -C dist -czf "dist/$name.tar.gz" "$name"
	rm -r "dist/$name"
done

cd dist
if command -v sha256sum >/dev/null; then sha256sum -- *.tar.gz; else shasum -a 256 -- *.tar.gz; fi | tee SHA256SUMS
