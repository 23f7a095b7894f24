package environment

import (
	"cmp"
	"fmt"
	"net/netip"
	"os"
	"regexp"
	"slices"
	"strings"

	"dnslab/internal/x/document"
)

const (
	maxNodes = 16
	maxFrom  = 256
	// widestFrom is the shortest prefix that can stand for load hosts. It is a usual cloud network.
	widestFrom = 16
)

var (
	runners = []string{Kind, Docker, Cluster}

	// private holds the networks of RFC 1918, and that of RFC 6598, which clouds and VPNs use too.
	private = []netip.Prefix{
		netip.MustParsePrefix("10.0.0.0/8"), netip.MustParsePrefix("172.16.0.0/12"),
		netip.MustParsePrefix("192.168.0.0/16"), netip.MustParsePrefix("100.64.0.0/10"),
	}

	// Neither user nor host starts with a dash, which ssh would take for an option.
	sshEndpoint  = regexp.MustCompile(`^ssh://(\w[\w.@-]*@)?(\w[\w.-]*|\[[\da-fA-F:.]+\])(:\d{1,5})?(/[\w./-]*)?$`)
	unixEndpoint = regexp.MustCompile(`^unix:///\P{C}+$`)
	namespace    = regexp.MustCompile(`^[a-z\d]([a-z\d-]{0,61}[a-z\d])?$`)
	registry     = regexp.MustCompile(`^[a-zA-Z\d][a-zA-Z\d.-]*(:\d{1,5})?(/[a-z\d][a-z\d._-]*)*$`)
)

// Read reads an environment file, or with no path gives the usual lab. A runner, if given, replaces
// the file's. Mistakes in the file are returned all at once, as document.Problems.
func Read(path, runner string) (Environment, error) {
	var e Environment
	runner = strings.ToLower(runner)
	switch {
	case runner != "" && !slices.Contains(runners, runner):
		return e, fmt.Errorf("unknown runner %q: %s", runner, document.Suggest(runner, runners))
	case path == "" && runner == Cluster:
		return e, fmt.Errorf("the runner %s needs an environment file that names one in load.context: see docs/elsewhere.md", runner)
	case path == "":
		e.Load.Runner = cmp.Or(runner, Kind)
		return e, nil
	}
	raw, err := document.ReadFile(path)
	if err != nil {
		return e, fmt.Errorf("reading the environment: %w", err)
	}
	file := document.Decode(path, raw, &e)
	usual := Kind
	if file.Has("load.context") {
		usual = Cluster
	}
	e.Load.Runner = cmp.Or(runner, strings.ToLower(e.Load.Runner), usual)
	if slices.Contains(runners, e.Load.Runner) {
		e.checkRunner(file)
		e.checkNetwork(file)
	} else {
		file.Report("load.runner", "unknown runner %q: %s", e.Load.Runner, document.Suggest(e.Load.Runner, runners))
	}
	checkEndpoint(file, "servers.docker", e.Servers.Docker)
	checkEndpoint(file, "load.docker", e.Load.Docker)
	e.checkOwn(file)
	return e, file.Err()
}

func checkEndpoint(file *document.Document, key, endpoint string) {
	if endpoint != "" && !sshEndpoint.MatchString(endpoint) && !unixEndpoint.MatchString(endpoint) {
		file.Report(key, "%s is not an engine that dnslab can use: write it as in ssh://admin@vm-1 or unix:///var/run/docker.sock, with no password", key)
	}
}

// checkRunner refuses the keys that the runner would ignore, and asks for those that it needs.
func (e Environment) checkRunner(file *document.Document) {
	l := e.Load
	for key, fit := range map[string][]string{
		"docker": {Kind, Docker}, "nodes": {Kind},
		"context": {Cluster}, "kubeconfig": {Cluster}, "namespace": {Cluster}, "registry": {Cluster},
	} {
		if file.Has("load."+key) && !slices.Contains(fit, l.Runner) {
			file.Report("load."+key, "load.%s is for the runner %s, and this one is %s: remove the key, or change the runner", key, strings.Join(fit, " or "), l.Runner)
		}
	}
	if file.Has("load.nodes") && (l.Nodes < 1 || l.Nodes > maxNodes) {
		file.Report("load.nodes", "load.nodes goes from 1 to the limit of %d", maxNodes)
	}
	if l.Runner != Cluster {
		return
	}
	if l.Context == "" {
		file.Report("load.context", `the runner cluster needs load.context, as "kubectl config get-contexts" lists it: the current one is never assumed`)
	}
	if _, err := os.Stat(string(l.Kubeconfig)); l.Kubeconfig != "" && err != nil {
		file.Report("load.kubeconfig", "%v: a path is taken from the environment file's folder", err)
	}
	switch name := l.Namespace; {
	case name != "" && !namespace.MatchString(name):
		file.Report("load.namespace", "%q cannot name a namespace: use up to 63 lower-case letters, digits and dashes", name)
	case name == "default" || name == "openshift" || strings.HasPrefix(name, "kube-") || strings.HasPrefix(name, "openshift-"):
		file.Report("load.namespace", "%s is the cluster's own namespace: name one for dnslab alone", name)
	}
	if l.Registry != "" && !registry.MatchString(l.Registry) {
		file.Report("load.registry", "load.registry is not a place for images: write it as in registry.example.org:5000/team, with no https:// and no password")
	}
}

// checkNetwork keeps the servers from being offered to more than the load's hosts.
func (e Environment) checkNetwork(file *document.Document) {
	if !e.Apart() {
		for _, key := range []string{"servers.address", "load.from"} {
			if file.Has(key) && file.Err() == nil {
				file.Report(key, "%s has no effect while the load runs on the servers' engine: remove it, or give load.docker or load.context", key)
			}
		}
		return
	}
	switch address := e.Servers.Address; {
	case !address.IsValid():
		file.Report("servers.address", "the load runs apart from the servers, so servers.address must give their host's private address, as in 10.0.0.4")
	case !isPrivate(netip.PrefixFrom(address, address.BitLen())):
		file.Report("servers.address", "%s is not a private IPv4 address: %s", address, usePrivate)
	}
	switch from := e.Load.From; {
	case len(from) == 0:
		file.Report("load.from", "the load runs apart from the servers, so load.from must give the addresses that its queries come from, as in [10.0.0.5] or [10.0.1.0/24]")
	case len(from) > maxFrom:
		file.Report("load.from", "load.from has more than the limit of %d entries: give their network", maxFrom)
	default:
		for i, network := range from {
			if at := fmt.Sprint("load.from.", i); network.Addr().Is4() && network.Bits() < widestFrom {
				file.Report(at, "%s is wider than the limit of /%d, and the lab's resolvers would answer all of it: give the load's hosts or their subnet", network, widestFrom)
			} else if !isPrivate(network) {
				file.Report(at, "%s is not in a private IPv4 network: %s", network, usePrivate)
			}
		}
	}
}

const usePrivate = "the lab is offered only within 10.0.0.0/8, 172.16.0.0/12, 192.168.0.0/16 and 100.64.0.0/10"

func isPrivate(network netip.Prefix) bool {
	return slices.ContainsFunc(private, func(p netip.Prefix) bool { return p.Contains(network.Addr()) && p.Bits() <= network.Bits() })
}

// Resembles reports whether a file is meant as an environment, and not as a study, even if it has mistakes.
func Resembles(path string) bool {
	// A pipe could not be read again.
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	raw, err := document.ReadFile(path)
	root := document.Parse(raw, "", &document.Findings{})
	if err != nil || root.Get("study") != nil || root.Get("scenarios") != nil {
		return false
	}
	keys := document.KeysOf(document.Schema(&Environment{}, nil))
	return slices.ContainsFunc(root.Names(), func(key string) bool { return document.Nearest(key, keys) != "" })
}
