package environment

import "cmp"

// String says in a few words where the parts run.
func (e Environment) String() string {
	const usual = "your Docker engine"
	text := "servers on " + cmp.Or(e.Servers.Docker, usual) + ", load in "
	switch e.Load.Runner {
	case Cluster:
		return text + "the cluster " + e.Load.Context
	case Docker:
		text += "plain containers"
	default:
		text += "Kind"
	}
	if e.Apart() {
		text += " on " + e.Load.Docker
	}
	return text
}
