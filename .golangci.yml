version: "2"
run:
  build-tags: [e2e, slow, benchmark, guest]
linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, misspell, nilerr, revive, unconvert, usestdlibvars]
  exclusions:
    presets: [std-error-handling]
  settings:
    # The import rules of docs/contributing.md. A name that ends in $ is that package alone.
    depguard:
      rules:
        data:
          list-mode: strict
          files: ["**/internal/{unit,load,plan,metric}/*.go", "**/internal/record/**", "!**/recordtest/*.go", "!$test"]
          allow:
            - $gostd
            - dnslab/internal/unit$
            - dnslab/internal/load$
            - dnslab/internal/plan$
            - dnslab/internal/record
            - dnslab/internal/x/check$
            - dnslab/internal/x/secret$
            - dnslab/internal/x/source$
            - dnslab/internal/x/xdg$
            - github.com/moby/sys/atomicwriter$
            - github.com/samber/lo$
            - github.com/yosida95/uritemplate/v3$
            - golang.org/x/text
          deny: &runs-nothing
            - {pkg: os/exec, desc: "data, analysis and reports run nothing"}
            - {pkg: net/http, desc: "data, analysis and reports run nothing"}
            - {pkg: net/rpc, desc: "data, analysis and reports run nothing"}
        analysis-and-report:
          list-mode: strict
          files: ["**/internal/{analysis,report}/**", "!$test"]
          allow:
            - $gostd
            - dnslab/internal/unit$
            - dnslab/internal/load$
            - dnslab/internal/plan$
            - dnslab/internal/record
            - dnslab/internal/metric$
            - dnslab/internal/analysis
            - dnslab/internal/report
            - dnslab/internal/x/check$
            - dnslab/internal/x/printable$
            - dnslab/internal/x/table$
            - al.essio.dev/pkg/shellescape$
            - github.com/samber/lo$
            - golang.org/x/image
            - golang.org/x/perf
            - gonum.org/v1
          deny: *runs-nothing
        plumbing:
          list-mode: lax
          files: ["**/internal/x/**", "!$test"]
          allow: [dnslab/internal/x, dnslab/internal/unit$]
          deny: [{pkg: dnslab, desc: "x knows nothing of DNS or the lab"}]
        trial-and-bench:
          list-mode: lax
          files: ["**/internal/{trial,bench}/**", "!$test"]
          allow: [dnslab/internal/lab/environment$]
          deny:
            - {pkg: dnslab/internal/lab, desc: "a trial sees the lab through its own interfaces"}
            - {pkg: dnslab/internal/study, desc: "a run is made from plans"}
            - {pkg: dnslab/internal/analysis, desc: "a run only stores records"}
            - {pkg: dnslab/internal/report, desc: "a run only stores records"}
        catalog:
          list-mode: lax
          files: ["**/internal/**", "!**/internal/{catalog,server,load,actor}/**", "!$test"]
          deny:
            - {pkg: dnslab/internal/server/, desc: "only the catalog names a server"}
            - {pkg: dnslab/internal/load/, desc: "only the catalog names an engine"}
            - {pkg: dnslab/internal/actor/, desc: "only the catalog names an actor"}
        agent:
          list-mode: lax
          files: ["**/internal/{agent,actor,load,workload}/**", "**/internal/catalog/inagent/*.go", "!$test"]
          deny:
            - {pkg: dnslab$, desc: "the agent holds no embedded file"}
            - {pkg: dnslab/internal/catalog$, desc: "the agent holds no server's code"}
            - {pkg: dnslab/internal/server, desc: "the agent holds no server's code"}
            - {pkg: dnslab/internal/lab, desc: "the agent holds nothing of the lab"}
        lab:
          list-mode: lax
          files: ["**/internal/**", "**/cmd/**", "!**/internal/lab/**", "!$test"]
          deny:
            - {pkg: github.com/moby/moby, desc: "only the lab speaks to Docker"}
            - {pkg: k8s.io, desc: "only the lab speaks to Kubernetes"}
            - {pkg: sigs.k8s.io/kind, desc: "only the lab speaks to Kind"}
    misspell:
      locale: ""
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [dnslab]
