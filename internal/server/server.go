// Package server is the contract between DNS servers and the code that runs trials on them.
package server

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"dnslab/internal/load"
	"dnslab/internal/record/counter"
	"dnslab/internal/unit"
	"dnslab/internal/workload/zone"
)

// Kind is one kind of DNS server.
type Kind struct {
	// Name is the one in studies and results.
	Name string
	// Image is its folder in images/. With none, it runs beside the load, in a pod that has CoreDNS.
	Image string
	// OnNode has that pod in the node's own network.
	OnNode bool
	// Addresses is how many adjacent ones an instance has, as a power of two. Zero is one.
	Addresses int
	// AnyAddress keeps no address for its first instance, which takes a free one as further instances do.
	AnyAddress bool
	// Enclosed has it run a user's own configuration, in an Enclosure. It has no zone to make queries from.
	Enclosed bool
	// Ports says which transports it listens on, and where.
	Ports map[load.Transport]int
	// Idle says how it closes quiet connections, and IdleOver where a transport has a rule of its own.
	Idle     IdleRule
	IdleOver map[load.Transport]IdleRule
	// Reload is set if a signal has it read its configuration again, and keep its counters.
	Reload Reload
	// Limit names what limits its connections, for advice to an operator.
	Limit string
	// Defaults returns a pointer to its settings. A study's values are decoded over them, by the json
	// tags. The jsonschema tags give each key's limits and description.
	Defaults func() Settings
	// Counters reads the server's own counters.
	Counters func(ctx context.Context, get Get) (counter.Values, error)
	// Trace returns JSON about what has happened since it was last called. It is called before and
	// after each load, if Config.Traced, and the second answer is stored.
	Trace func(ctx context.Context, get Get) (json.RawMessage, error)
}

// Reload is a signal, with what a server logs when it has had that and when it is done.
type Reload struct{ Signal, Begins, Ends string }

// Settings are a kind's keys in a study. They may also be any of the interfaces below, and have a
// method Validate that says what is wrong between keys that are each valid.
type Settings interface {
	// Render turns them into files and a command. It starts nothing.
	Render(Env) (Config, error)
}

// Forwarder is the settings of a server that asks another.
type Forwarder interface {
	// Next names the kind of that one.
	Next() string
}

// Redundant is the settings of a Forwarder that may have a second server to ask.
type Redundant interface {
	// Second names the kind of that one, or returns nothing. On a path it stands just before Next, and serves its zone.
	Second() string
}

// Replicated is the settings of a server that may have several pods.
type Replicated interface {
	// Pods counts them, and reports whether they are those of a stock Deployment.
	Pods() (replicas int, stock bool)
}

// Authority is the settings of a server at the end of a path, which decide the zone under test.
type Authority interface {
	Load() (zone.Zone, error)
}

// Reader is the settings of a server whose files name further files.
type Reader interface {
	// Inputs returns them all.
	Inputs() ([]unit.File, error)
}

// Varied is the settings of a server that may make up what it serves anew in each round.
type Varied interface {
	// Vary is given the round's seed.
	Vary(seed uint64)
}

// InPod reports whether the kind runs beside the load, and not on the servers' engine.
func (k *Kind) InPod() bool { return k.Image == "" }

// Decode lays a scenario's settings over the defaults, and checks them. Even with an error it returns settings.
func (k *Kind) Decode(given json.RawMessage) (Settings, error) {
	settings := k.Defaults()
	if len(given) == 0 {
		return settings, nil
	}
	if err := json.Unmarshal(given, settings); err != nil {
		return settings, fmt.Errorf("reading the settings of %s: %w", k.Name, err)
	}
	return settings, Check(settings)
}

// Check says what is wrong with decoded settings, of a server or an actor, that their schema cannot.
func Check(settings any) (err error) {
	if v, ok := settings.(interface{ Validate() error }); ok {
		err = v.Validate()
	}
	if c, ok := settings.(capped); ok {
		err = cmp.Or(err, c.checkCap())
	}
	return err
}

// Render is Decode, and then the function Render.
func (k *Kind) Render(given json.RawMessage, env Env) (Config, error) {
	settings, err := k.Decode(given)
	if err != nil {
		return Config{}, err
	}
	return Render(settings, env)
}

// Render is the settings' own, with what every kind shares.
func Render(settings Settings, env Env) (Config, error) {
	config, err := settings.Render(env)
	if c, ok := settings.(capped); ok {
		config.CPULimit = c.Cap(env.Cores)
	}
	return config, err
}

// Get fetches a URL from beside a server. Beside http, file:///PATH reads a file, and
// unix:///PATH?send=TEXT writes to a socket and reads until it is closed, or with &until=TEXT until
// the reply ends in that.
type Get = func(ctx context.Context, url string) ([]byte, error)
