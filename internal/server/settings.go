package server

import (
	"cmp"
	"errors"
	"time"

	"dnslab/internal/unit"
	"dnslab/internal/workload/zone"
)

// ZoneSettings choose an authoritative server's zone.
type ZoneSettings struct {
	Names    int       `json:"names,omitempty" jsonschema:"minimum=1,maximum=1000000" jsonschema_description:"Serve this many names of equal length, in place of the default zone's 1,000."`
	ZoneFile unit.File `json:"zone_file,omitempty" jsonschema_description:"Your own zone file, served in place of the generated one."`
	Zone     string    `json:"zone,omitempty" jsonschema_description:"The origin of zone_file, where the file does not give it."`
}

// Validate refuses two zones, and a configuration in place of one.
func (s ZoneSettings) Validate() error {
	if s.ZoneFile != "" && s.Names > 0 {
		return errors.New("names and zone_file each choose the zone: remove one")
	}
	return RefuseWhole(string(s.ZoneFile))
}

// Load reads or generates the zone.
func (s ZoneSettings) Load() (zone.Zone, error) {
	switch {
	case s.ZoneFile != "":
		return zone.Read(string(s.ZoneFile), s.Zone)
	case s.Names > 0:
		return zone.OfEqualNames(s.Names), nil
	}
	return zone.Generate(), nil
}

// KeySettings choose a server's certificate.
type KeySettings struct {
	Key string `json:"key" jsonschema:"enum=ecdsa,enum=rsa" jsonschema_description:"The key in the TLS certificate: ECDSA P-256 or RSA-2048."`
}

// CPUSettings cap a server's CPU time. Render applies them.
type CPUSettings struct {
	CPULimit float64    `json:"cpu_limit,omitempty" jsonschema:"minimum=0,maximum=1024" jsonschema_description:"A cap on CPU time, in cores. 0 is none."`
	CPUShare unit.Share `json:"cpu_share,omitempty" jsonschema_description:"The same cap as a share of however many cores the server gets. 0 is none."`
}

// Cap is in cores, and zero where there is none.
func (s CPUSettings) Cap(cores int) float64 { return s.CPULimit + float64(s.CPUShare)*float64(cores) }

type capped interface {
	Cap(cores int) float64
	checkCap() error
}

func (s CPUSettings) checkCap() error {
	switch least := s.Cap(1); {
	case s.CPULimit > 0 && s.CPUShare > 0:
		return errors.New("cpu_limit and cpu_share each set the cap: remove one")
	case least > 0 && least < 0.01:
		return errors.New("with a cap under 0.01 cores the server could not even be read: a tenth of a core is 0.1")
	}
	return nil
}

// IdleSettings say how long a server keeps a quiet connection.
type IdleSettings struct {
	IdleTimeout unit.Duration `json:"idle_timeout" jsonschema_description:"How long a connection may be idle before the server closes it, rounded up to seconds. 0s stands for no limit: it is 18 hours, as is any longer time."`
}

// The defaults of the settings that servers share. Servers ship with idle timeouts of 2 to 30
// seconds, which would close a test's connections without a word.
var (
	DefaultKey  = KeySettings{Key: "ecdsa"}
	DefaultIdle = IdleSettings{IdleTimeout: unit.Duration(600 * time.Second)}
)

// NeverIdle stands for no timeout. Few servers can do without one, so it is the most that dnsdist takes.
const NeverIdle = 65535 * time.Second

// IdleRule is how a server, as it ships, closes quiet connections.
type IdleRule struct {
	// Stock is its timeout, and Most the longest that it takes, if that is under NeverIdle.
	Stock, Most time.Duration
	// Setting is the line that changes it, with a verb for the seconds.
	Setting string
}

// IdleSeconds is the timeout for a configuration file.
func (s IdleSettings) IdleSeconds() int {
	return int((min(cmp.Or(s.IdleTimeout.Std(), NeverIdle), NeverIdle) + time.Second - 1) / time.Second)
}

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
