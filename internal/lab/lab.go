// Package lab brings the lab up and down, and gives trials their way into it.
//
// The engine holds the truth about what exists. The state folder adds only what cannot be kept there:
// the environment, certificates, the kubeconfig, its locks, and a note of how the last "up" ended.
package lab

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"path/filepath"

	"dnslab"
	"dnslab/internal/lab/docker"
	"dnslab/internal/lab/environment"
	"dnslab/internal/lab/image"
	"dnslab/internal/lab/instance"
	"dnslab/internal/lab/runner"
	"dnslab/internal/lab/runner/kind"
	"dnslab/internal/lab/tunnel"
	"dnslab/internal/x/command"
	"dnslab/internal/x/progress"
	"dnslab/internal/x/xdg"
)

// The names of the lab's parts in an engine. The Compose services are dnslab-SERVICE-1.
const (
	Name          = docker.Project
	Node          = kind.Node
	SealedNetwork = docker.SealedNetwork
	AccessNetwork = docker.AccessNetwork
)

// Service returns the container of a Compose service.
func Service(name string) string { return instance.Container(name, 0) }

// Lab is a user's one lab.
type Lab struct {
	// Dir is the state folder.
	Dir string
	// Agents holds dnslab-agent-ARCH for each architecture that this build supports.
	Agents   fs.FS
	Progress *progress.Printer
	// Environment says where the parts run: as the last "up" had it, until Choose.
	Environment environment.Environment

	// engine has the servers and the monitoring, and loadEngine the runner. They may be one.
	engine, loadEngine *docker.Engine
	stores             map[*docker.Engine]*image.Store
	runner             runner.Runner
	// opened holds the tunnels that this command made.
	opened []*tunnel.Tunnel
}

// New returns the lab, whether or not it is up.
func New(agents fs.FS, p *progress.Printer) (*Lab, error) {
	dir, err := xdg.State(Name)
	if err != nil {
		return nil, err
	}
	l := &Lab{Dir: dir, Agents: agents, Progress: p}
	return l, l.recallEnvironment()
}

// Kubeconfig is that of the lab's Kind cluster.
func (l *Lab) Kubeconfig() string { return kind.Kubeconfig(l.Dir) }

// State is how the last "up" ended.
type State struct {
	// Revision identifies the build of dnslab that made the lab.
	Revision string `json:"revision"`
	// Addresses holds the address of each kind's first instance on the sealed network,
	// and CoreDNS's as pods reach it.
	Addresses map[string]string `json:"addresses"`
	// Subnet is the sealed network's on the servers' engine, and LoadSubnet on the load's.
	Subnet     netip.Prefix `json:"subnet"`
	LoadSubnet netip.Prefix `json:"load_subnet"`
	// Clients is the other part of the sealed network, from which clients get addresses. It may have none.
	Clients netip.Prefix `json:"clients,omitzero"`
	// AccessSubnet is the ordinary network's on the load's engine, through which pods reach what is outside.
	AccessSubnet netip.Prefix `json:"access_subnet"`
	Prometheus   string       `json:"prometheus"`
	Grafana      string       `json:"grafana,omitempty"`
	// Missing says why each optional part, grafana or flame, is absent.
	Missing map[string]string `json:"missing,omitempty"`
	// Images holds the image of each part.
	Images map[string]string `json:"images"`
}

// ErrDown means that "up" has not been run, or did not finish.
var ErrDown = fmt.Errorf("the lab is not up: run %q", command.Self("up"))

func (l *Lab) statePath() string { return filepath.Join(l.Dir, "lab.json") }

// State reads how the last "up" ended.
func (l *Lab) State() (State, error) {
	var state State
	data, err := os.ReadFile(l.statePath())
	if err != nil || json.Unmarshal(data, &state) != nil || !state.Subnet.IsValid() {
		return state, ErrDown
	}
	return state, nil
}

// revision covers all that "up" puts into the lab.
func (l *Lab) revision() string {
	files := []string{"compose/compose.yaml", "compose/gateway.sh", "kind", "cluster", "images", "prometheus", "grafana"}
	return digest(l.Agents, ".") + digest(dnslab.Files, files...)
}

// digest hashes the files under some paths.
func digest(files fs.FS, roots ...string) string {
	sum := sha256.New()
	for _, root := range roots {
		_ = fs.WalkDir(files, root, func(path string, _ fs.DirEntry, _ error) error {
			data, _ := fs.ReadFile(files, path)
			fmt.Fprintf(sum, "%s %x\n", path, sha256.Sum256(data))
			return nil
		})
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}

func (l *Lab) agentProgram(arch string) ([]byte, error) {
	program, err := fs.ReadFile(l.Agents, "dnslab-agent-"+arch)
	if err != nil {
		return nil, fmt.Errorf("this dnslab was not built for a lab on %s: build it with \"make build AGENTS='amd64 arm64'\"", arch)
	}
	return program, nil
}
