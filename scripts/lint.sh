#!/usr/bin/env bash
# Runs every linter over all code. Those that are missing are fetched into .tools/.
set -euo pipefail
cd "$(dirname "$0")/.."
golangci=2.12.2
PATH=$PWD/.tools/bin:$PATH
# The cache keeps findings under their full paths, so one that is shared reports another checkout's files.
export GOLANGCI_LINT_CACHE=$PWD/.tools/cache

if ! golangci-lint version 2>/dev/null | grep -qF " $golangci "; then
	# A package takes seconds, and compiling takes minutes.
	rm -rf .tools
	{ command -v micromamba >/dev/null && micromamba create --yes --quiet --prefix "$PWD/.tools" --channel conda-forge "golangci-lint=$golangci"; } ||
		GOBIN=$PWD/.tools/bin go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$golangci"
fi
if ! command -v shellcheck >/dev/null; then
	echo "shellcheck is missing: install it with your package manager." >&2
	exit 1
fi

go vet -tags e2e,slow,benchmark,guest ./...
golangci-lint run
# CoreDNS's main is outside the module, so it is only checked for its format.
gofmt -d images | diff /dev/null -
shellcheck --external-sources .ci/run scripts/*.sh images/*/*.sh kind/*.sh tests/*/*.sh
