package server

// Clustered is the settings of a server that may need a Kubernetes cluster of the lab's own.
type Clustered interface {
	// NeedsCluster names what in them needs one, or returns nothing.
	NeedsCluster() string
}

// Unconfined is the settings of a server that may run in a cluster of the user's, which may not seal it.
type Unconfined interface {
	// WayOut returns a line of the user's that could send queries elsewhere, or nothing.
	WayOut() string
}

// ServiceNamespace holds the Services that a study asks for. It has no pod, since each pod gets
// environment variables for every Service of its namespace.
const ServiceNamespace = "dnslab-services"

// Service is a Kubernetes Service that is there to be looked up.
type Service struct {
	Name string
	// Endpoints, if any, make it headless: its name then has their addresses in place of a cluster IP.
	Endpoints int
}

// Domain is the Service's name in the cluster's DNS.
func (s Service) Domain() string { return s.Name + "." + ServiceNamespace + ".svc.cluster.local" }
