package coredns

import (
	"errors"
	"slices"
	"strings"

	"dnslab/internal/server"
	"dnslab/internal/unit"
)

// Settings are the keys under servers.coredns in a study.
type Settings struct {
	Layout       string `json:"layout,omitempty" jsonschema:"enum=openshift,enum=kubeadm" jsonschema_description:"A block for the test zone and one for the cluster's names, which is the default, or kubeadm's one block for every name."`
	Upstream     string `json:"upstream" jsonschema:"enum=udp,enum=tcp,enum=dot" jsonschema_description:"How CoreDNS reaches BIND: as the query came, always over TCP, or over DoT with the certificate verified."`
	Cache        string `json:"cache" jsonschema:"enum=openshift,enum=kubeadm,enum=off" jsonschema_description:"OpenShift's cache of 900 s, kubeadm's of 30 s that leaves the cluster's names out, or none."`
	CacheEntries int    `json:"cache_entries,omitempty" jsonschema:"minimum=1024,maximum=10000000" jsonschema_description:"How many positive answers the cache holds, rounded down to a multiple of 256. Default: 9984."`
	Autopath     bool   `json:"autopath,omitempty" jsonschema_description:"Follow a pod's search path in the server. It needs the layout kubeadm."`

	Replicas int     `json:"replicas,omitempty" jsonschema:"minimum=1,maximum=16" jsonschema_description:"Pods behind the cluster's DNS Service. They share server_cores. Default: 1."`
	CPULimit float64 `json:"cpu_limit,omitempty" jsonschema:"minimum=0,maximum=1024" jsonschema_description:"Each replica's CPU limit in cores, over Kubernetes' period of 100 ms. Default: none."`
	Sockets  int     `json:"sockets,omitempty" jsonschema:"minimum=1,maximum=1024" jsonschema_description:"Each replica's listening sockets, by the multisocket plugin. Default: 1."`

	Stock    bool           `json:"stock,omitempty" jsonschema_description:"Run it as kubeadm's Deployment, with its probes, so that it can be rolled out and scaled. Its CPU time and memory are then not measured."`
	Lameduck *unit.Duration `json:"lameduck,omitempty" jsonschema_description:"With stock, how long a pod goes on answering once it is told to end. Default: kubeadm's 5s."`
	Fallback bool           `json:"fallback,omitempty" jsonschema_description:"Add NSD, with the same zone, as a second upstream that is asked when BIND fails."`

	Services         int `json:"services,omitempty" jsonschema:"minimum=0,maximum=20000" jsonschema_description:"Services to make in the cluster. They bring the query lists service, pod, missing and mixed."`
	HeadlessServices int `json:"headless_services,omitempty" jsonschema:"minimum=0,maximum=20000" jsonschema_description:"Headless Services to make as well, each with three endpoints. They bring the query list headless."`

	Plugins string `json:"plugins,omitempty" jsonschema_description:"Your own Corefile lines, placed inside the block that has the test zone."`
	Forward string `json:"forward,omitempty" jsonschema_description:"Your own Corefile lines, placed inside the forward block."`
}

// defaults are OpenShift's.
func defaults() server.Settings {
	return &Settings{Upstream: "udp", Cache: "openshift"}
}

// Validate refuses settings that would be without effect, and a whole configuration.
func (s *Settings) Validate() error {
	switch {
	case s.Autopath && s.Layout != "kubeadm":
		return errors.New("autopath follows the search path within one block of the Corefile: set layout: kubeadm")
	case s.CacheEntries > 0 && s.Cache == "off":
		return errors.New("cache_entries is of no use with the cache off: remove one")
	case s.CPULimit > 0 && s.CPULimit < 0.05:
		return errors.New("cpu_limit is in cores, and under 0.05 CoreDNS could not even be read: 250m is 0.25")
	case s.Lameduck != nil && !s.Stock:
		return errors.New("lameduck matters only when Kubernetes ends a pod: set stock: true")
	case s.Stock && s.CPULimit > 0:
		return errors.New("cpu_limit cannot be used with stock, whose CPU time is not measured: remove one")
	case s.HeadlessServices > 0 && s.Services == 0:
		return errors.New("headless_services come on top of the others: set services too")
	}
	return server.RefuseWhole(s.Plugins, s.Forward)
}

// NeedsCluster implements server.Clustered.
func (s *Settings) NeedsCluster() string {
	switch {
	case s.Stock:
		return "a stock Deployment"
	case s.Services > 0:
		return "Services"
	case s.Replicas > 1:
		return "replicas of CoreDNS"
	case s.CPULimit > 0:
		return "a pod's CPU limit"
	case s.Layout == "kubeadm":
		return "kubeadm's Corefile"
	}
	return ""
}

// harmless are the Corefile's plugins and options that name no server and read no other Corefile.
var harmless = strings.Fields(`any bufsize cache cancel chaos debug errors loadbalance log minimal nsid whoami
	success denial prefetch serve_stale servfail disable keepttl class consolidate
	except expire force_tcp prefer_udp health_check max_concurrent max_fails policy`)

// WayOut implements server.Unconfined.
func (s *Settings) WayOut() string {
	for line := range strings.Lines(s.Plugins + "\n" + s.Forward) {
		line = strings.TrimSpace(line)
		if line == "" || line == "}" || line[0] == '#' {
			continue
		}
		// After a brace, a line may go on with another plugin.
		hasBrace := strings.ContainsAny(strings.TrimSuffix(line, " {"), "{}")
		if hasBrace || !slices.Contains(harmless, strings.Fields(line)[0]) {
			return line
		}
	}
	return ""
}
