name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    env:
      # A registry answers here, so the Grafana test fails where it would be skipped.
      DNSLAB_REQUIRE_GRAFANA: "1"
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - run: command -v shellcheck || sudo apt-get install -y shellcheck
      - run: make lint
      - run: make test
