// Package runner is the contract between the lab and what runs its load, its actors and CoreDNS:
// a Kind cluster, plain containers, or a cluster of the user's.
package runner

import (
	"context"
	"io"
	"net/netip"
	"path"

	"dnslab/internal/lab/docker"
	"dnslab/internal/lab/environment"
	"dnslab/internal/lab/image"
	"dnslab/internal/server"
	"dnslab/internal/x/progress"
)

// Runner runs pods. Each method is safe to repeat, and to call after any other was interrupted.
// "Up" calls the first three in order, and then Provide for each standing pod.
type Runner interface {
	// Images gets the images that only this runner needs, and returns them by name.
	Images(ctx context.Context) (map[string]string, error)
	// Start makes what pods run in. No pod has a network yet.
	Start(ctx context.Context, w Wiring) error
	// Seal closes every way out of the pods, but to each other, the sealed network and w.Allowed.
	// Each command calls it before Provide, Prune, Versions and the methods of Changeable, so it may connect.
	Seal(ctx context.Context, w Wiring) error
	// Provide has a pod running, with the agent at agent.Path and agent.Dir to write in.
	Provide(ctx context.Context, w Wiring, pod Pod) (Container, error)
	// Prune removes the pods that start on demand, but for those named.
	Prune(ctx context.Context, keep []string) error
	// Nodes returns the privileged containers under the pods. A runner may have none.
	Nodes() []Container
	// Stopped names what "up" made and no longer runs.
	Stopped(ctx context.Context) ([]string, error)
	// Versions holds the version of each program that it adds, such as kubernetes.
	Versions(ctx context.Context) (map[string]string, error)
	// Remove removes what the runner made, other than containers that have docker.Label.
	Remove(ctx context.Context) error
}

// Site is what a runner is made with.
type Site struct {
	environment.Load
	// Engine is the load's engine, or for a cluster of the user's, the one that builds its images.
	Engine *docker.Engine
	// Store gets images into Engine.
	Store *image.Store
	// Dir is the state folder.
	Dir string
	// Agent returns the agent's program for an architecture, as Go names it.
	Agent func(arch string) ([]byte, error)
	// Revision changes when pods must be made anew.
	Revision string
	Progress *progress.Printer
}

// Wiring is what "up" has decided.
type Wiring struct {
	// Subnet is that of docker.SealedNetwork on the runner's engine. Hosts 2 to 51 are the runner's.
	Subnet netip.Prefix
	// Clients is the part of that network, outside Subnet, from which clients can have addresses. It may have none.
	Clients netip.Prefix
	// Allowed holds the addresses outside the lab that pods may reach.
	Allowed []netip.Addr
	// Corefile is what CoreDNS starts with in a new pod.
	Corefile string
}

// The pods that "up" starts.
const (
	CoreDNS = "coredns"
	Load    = "load"
)

// Pod asks for a container to run in.
type Pod struct {
	Name string
	// Image is in Site.Engine. It is empty for a CoreDNS, which the runner supplies and gives a Service.
	Image string
	// Number counts the pods of one load from 0. Each should reach the servers from an address of its
	// own, and be on another node than the one before.
	Number int
	// OnDemand lets Prune remove it.
	OnDemand bool
	// CopyOf, which only a Changeable takes, makes it like one of the standing pods. It starts no server.
	CopyOf string
	// OnNode has a copy at this address in the first load pod's node, and Resolver in its resolv.conf.
	OnNode, Resolver netip.Addr
}

// Container is a running pod, node or plain container.
type Container struct {
	// Name is for messages, and tells them apart.
	Name string
	// Exec starts a command there, and returns its standard input and output. Closing that ends the command.
	Exec func(ctx context.Context, argv ...string) (io.ReadWriteCloser, error)
	// Terminal runs a command there on the user's own terminal, or standard streams, until it ends.
	Terminal func(ctx context.Context, argv ...string) error
	// Address is the pod's own, and Service the one at which other pods ask it.
	Address, Service netip.Addr
	// Further holds any other addresses that it sends from.
	Further []netip.Addr
	// Router is where the pod's packets can be delayed and their connections are tracked, or nil.
	Router *Container
	// SendFrom lets it send from a part of Wiring.Clients, and returns the address on the sealed network to which
	// replies must be routed. It is nil where that cannot be done.
	SendFrom func(ctx context.Context, w Wiring, part netip.Prefix) (via netip.Addr, _ error)
	// LimitCPU caps its CPU time, in cores, or with zero lifts the cap. It is nil where that cannot be done.
	LimitCPU func(ctx context.Context, cores float64) error
}

// Host returns the address that ends in a byte, in the /24 of a subnet that has the lab's standing
// parts. That is its second, if it has several: 10.53.53.0/24 in 10.53.52.0/22.
func Host(subnet netip.Prefix, last byte) netip.Addr {
	address := subnet.Addr().As4()
	address[2] += byte(min(1, 24-subnet.Bits()))
	address[3] = last
	return netip.AddrFrom4(address)
}

// Changeable is a Runner whose Kubernetes cluster is the lab's own, so that a study may change its DNS.
type Changeable interface {
	// SetServices leaves just these in server.ServiceNamespace.
	SetServices(ctx context.Context, services []server.Service) error
	// SetReplicas leaves just these behind the Service of a CoreDNS pod, beside that. Packets follow a moment later.
	SetReplicas(ctx context.Context, pod string, addresses []netip.Addr) error
	// API is where the sealed network reaches the cluster's API server.
	API(w Wiring) netip.AddrPort
	// RemoveCopies removes the pods that have a CopyOf.
	RemoveCopies(ctx context.Context) error
	// Deploy makes a stock Deployment of CoreDNS on the first node, with a Service of its own. It counts as a copy.
	Deploy(ctx context.Context, owner string, replicas int, corefile, ca string) (Deployment, error)
	// Undeploy removes those that were made for one owner.
	Undeploy(ctx context.Context, owner string) error
}

// Deployment is a CoreDNS whose pods Kubernetes starts and ends.
type Deployment interface {
	Service() netip.Addr
	// Replicas returns those that run, even if they are ending. It says what Kubernetes has yet to do, if anything.
	Replicas(ctx context.Context) (running []Replica, unsettled string, _ error)
	// These three only ask for the change.
	Roll(ctx context.Context) error
	Scale(ctx context.Context, replicas int) error
	Delete(ctx context.Context, pod Replica) error
}

// Replica is one run of a pod's container.
type Replica struct {
	Name, Container string
	Address         netip.Addr
}

// Send fills in an embedded file, and hands it to a request, such as one to Kubernetes' API.
func Send(ctx context.Context, request func(context.Context, string) error, name string, values any) error {
	files, err := server.Fill(values, name)
	if err != nil {
		return err
	}
	return request(ctx, files[path.Base(name)])
}
