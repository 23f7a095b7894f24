# Each target is a thin call of dnslab, Go or a linter. "make help" lists them.
.DEFAULT_GOAL := help
.PHONY: help up bench demo report status down doctor agents build install uninstall dist test test-unit test-race test-full test-guest lint bench-lab bench-engines bench-sizing bench-input fuzz soak

# Builds with the machine's Go, or in a container where there is none.
GO := scripts/go.sh
VERSION := $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
# The architectures that an engine may have. Another host's need not be this machine's.
AGENTS ?= $(if $(ENV),amd64 arm64,$(if $(filter arm64 aarch64,$(shell uname -m)),arm64,amd64))
install dist: AGENTS = amd64 arm64
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
export CGO_ENABLED := 0
export GOFLAGS := $(shell go env GOFLAGS 2>/dev/null) -trimpath

# Passes a make variable as a flag, if it was given. The shell expands it, so any text is safe.
flag = $(if $($(2)),--$(1) "$$$(2)")
# Likewise, as the study's parameter of that name.
parameter = $(if $($(2)),--set "$(1)=$$$(2)")
# Plain "bind" and "knot" are the authoritative servers.
override RESOLVER := $(patsubst knot,knot-resolver,$(patsubst bind,bind-resolver,$(RESOLVER)))
# Shells have a variable ENV of their own, so only make's command line counts.
where = $(if $(filter command,$(origin ENV)),$(call flag,env,ENV)) $(call flag,runner,RUNNER)
export LESSON ENV RUNNER CAPTURE RESOLVER STUDY PROFILE ONLY OUT WITHIN ENGINE FLAME_IMAGE FLAME_BINARY

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-14s %s\n", $$1, $$2 }' Makefile

up: export DNSLAB_BUILDING_FOR_UP := 1
up: build ## Bring the lab up, or repair it [ENV= RUNNER= FLAME_IMAGE= FLAME_BINARY=]
	@bin/dnslab up $(where) $(call flag,flame-image,FLAME_IMAGE) $(call flag,flame-binary,FLAME_BINARY)

bench: build ## Run studies [STUDY= PROFILE= ONLY= OUT= WITHIN= ENGINE= RESOLVER= CAPTURE= QUERIES= HOST_SETTINGS=1]
	@set -f; if [ -e "$$STUDY" ]; then set -- "$$STUDY"; else set -- $$STUDY; fi; \
	bin/dnslab bench "$$@" $(call flag,profile,PROFILE) $(call flag,only,ONLY) $(call flag,out,OUT) \
		$(call flag,within,WITHIN) $(call flag,engine,ENGINE) $(call parameter,resolver,RESOLVER) $(call parameter,capture,CAPTURE) $(call parameter,queries,QUERIES) \
		$(if $(filter 1 yes true,$(HOST_SETTINGS)),--host-settings)

demo: build ## Step through a lesson [LESSON= AUTO=1]
	@bin/dnslab demo $(if $(filter 1 yes true,$(AUTO)),--auto) -- $${LESSON:+"$$LESSON"}

report: build ## Rebuild the latest report [OUT=]
	@bin/dnslab report "$${OUT:-results/latest}"

status: bin/dnslab ## Show the lab's parts and addresses
	@bin/dnslab status

down: bin/dnslab ## Remove the lab, keeping images and results
	@bin/dnslab down

doctor: bin/dnslab ## Check that this machine can run the lab [ENV= RUNNER=]
	@bin/dnslab doctor $(where)

# Any build serves to look at the lab or remove it.
bin/dnslab:
	@$(MAKE) --no-print-directory build

# dnslab embeds every agent in that folder, so one from an earlier build is kept up to date too.
agent := cmd/dnslab/agents/dnslab-agent-
agents:
	@[ -e bin/dnslab ] || echo "Building dnslab. The first time takes a few minutes." >&2
	@for arch in $(sort $(AGENTS) $(patsubst $(agent)%,%,$(wildcard $(agent)*64))); do \
		GOOS=linux GOARCH=$$arch $(GO) build -trimpath -buildvcs=false -ldflags '-s -w' -o $(agent)$$arch ./cmd/dnslab-agent || exit; \
	done

build: agents ## Build bin/dnslab
	@$(GO) build -trimpath -ldflags '-s -w -X main.version=$(VERSION)' -o bin/dnslab ./cmd/dnslab

install: build ## Install dnslab and its completions in ~/.local, or as root in /usr/local [PREFIX= DESTDIR=]
	@scripts/install.sh install

uninstall: ## Remove what "make install" installed [PREFIX= DESTDIR=]
	@scripts/install.sh uninstall

dist: agents ## Pack archives for Linux and macOS into dist/ [PLATFORMS=]
	@scripts/dist.sh $(VERSION) $(PLATFORMS)

# The tests' own "up" has no terminal on which to ask before it installs an engine.
engine := scripts/engine.sh start

test-unit: ## Run the tests that need no Docker
	$(GO) test ./...

# The packages that run goroutines. None may import Kubernetes' libraries, which take minutes to build this way.
concurrent := $(addsuffix /...,$(wildcard $(addprefix ./internal/,actor agent bench trial))) \
	$(addprefix ./internal/,lesson/screen load/external load/native monitor x/stall)

test-race: ## Run the tests of concurrent code under the race detector, which needs a C compiler
	CGO_ENABLED=1 go test -race $(concurrent)

test: test-unit test-race build ## Run the unit, race and end-to-end tests, on a lab of their own
	@$(engine)
	go test -tags e2e -count 1 -timeout 40m -v ./tests/

test-full: test-race build ## Run every test, the slow ones too
	@$(engine)
	go test -tags slow -p 1 ./...
	go test -tags e2e,slow -count 1 -timeout 3h -v ./tests/

test-guest: agents ## Follow the README in an emulated Debian 13, as an ordinary user with no Docker
	@$(engine)
	go test -tags guest -count 1 -timeout 3h -v ./tests/guest/

lint: ## Run go vet, golangci-lint and shellcheck
	scripts/lint.sh

bench-lab: build ## Measure the testbed itself: its overhead, its intervals, and whether pairing is biased
	go test -tags e2e,benchmark -count 1 -timeout 3h -v -run '^TestBenchLab' ./tests/

bench-engines: build ## Measure the load engines against each other
	go test -tags e2e,benchmark -count 1 -timeout 60m -v -p 1 -run '^TestBenchEngines' ./internal/load/native ./tests/

bench-sizing: build ## Set the sizing's predictions against mixed trials
	go test -tags e2e,benchmark -count 1 -timeout 60m -v -run '^TestBenchSizing' ./tests/

bench-input: ## Measure how time and memory grow with each kind of input
	go test -tags benchmark -count 1 -timeout 30m -v -run '^TestBenchInput' ./cmd/dnslab

fuzz: ## Fuzz each parser in turn [FUZZTIME=30s]
	@set -e; for file in $$(grep -rl --include '*_test.go' '^func Fuzz' internal); do \
		for name in $$(sed -n 's/^func \(Fuzz[A-Za-z]*\).*/\1/p' $$file); do \
			echo "$$name in $$file"; \
			go test -run '^$$' -fuzz "^$$name\$$" -fuzztime "$${FUZZTIME:-30s}" -fuzzminimizetime 5s ./$$(dirname $$file); \
		done; \
	done

soak: build ## Run trials for 30 minutes, and follow the memory and descriptors of dnslab and its agents
	go test -tags e2e,benchmark -count 1 -timeout 60m -v -run '^TestSoak' ./tests/
