// Package lookup is the actor that looks names up as an application in a pod does: with the C
// library's getaddrinfo, which follows the pod's search path and asks for A and AAAA.
package lookup

import (
	"errors"
	"fmt"
	"regexp"

	"dnslab/internal/actor"
	"dnslab/internal/unit"
)

// Actor implements actor.Actor.
type Actor struct{}

// Settings are the keys under actors.lookup in a study.
type Settings struct {
	Rate        unit.Rate `json:"rate" jsonschema_description:"Look-ups a second."`
	Processes   int       `json:"processes" jsonschema:"minimum=1,maximum=256" jsonschema_description:"Processes that share the look-ups. Each makes one at a time."`
	Name        string    `json:"name,omitempty" jsonschema_description:"The name to look up, as an application writes it. Default: made-up names outside the cluster, with three dots."`
	Names       int       `json:"names,omitempty" jsonschema:"minimum=1" jsonschema_description:"How many made-up names to go round. Default: each is new."`
	TrailingDot bool      `json:"trailing_dot,omitempty" jsonschema_description:"End each name with a dot, which skips the search path."`
	Ndots       *int      `json:"ndots,omitempty" jsonschema:"minimum=0,maximum=15" jsonschema_description:"A name with fewer dots goes through the search path first. Default: the pod's own, which is 5."`
	Search      []string  `json:"search,omitempty" jsonschema_description:"Domains after the cluster's three in the search path, as a node hands its own down."`
}

// Settings implements actor.Actor.
func (Actor) Settings() any { return &Settings{Rate: 200, Processes: 8} }

// Pod implements actor.Actor.
func (Actor) Pod() string { return actor.ApplicationPod }

// maxRate keeps the node's connection tracking table from filling: each name that is tried has a socket of its own.
const maxRate = 5000

var hostName = regexp.MustCompile(`^([\w-]{1,63}\.)*[\w-]{1,63}$`)

// Validate refuses settings that cannot be run.
func (s *Settings) Validate() error {
	if s.Rate < 1 || s.Rate > maxRate {
		return fmt.Errorf("rate is %s: give from 1 to %d look-ups a second, or use a load", s.Rate, maxRate)
	}
	if s.Name != "" && s.Names > 0 {
		return errors.New("name and names each choose what is looked up: remove one")
	}
	if s.Name != "" && (!hostName.MatchString(s.Name) || len(s.Name) > 253) {
		return fmt.Errorf("name is %q: give a host name, as in kubernetes.default, and for a final dot set trailing_dot", s.Name)
	}
	for _, domain := range s.Search {
		if !hostName.MatchString(domain) || len(domain) > 253 {
			return fmt.Errorf("search has %q: give a domain with no final dot, as in corp.dnslab.test", domain)
		}
	}
	return nil
}
