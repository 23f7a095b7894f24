package sizing

import (
	"cmp"
	"time"

	"dnslab/internal/load"
)

// idleRule is how a server closes quiet connections over one transport.
type idleRule struct {
	// stock is the timeout that it ships with, and most the longest that it takes.
	stock, most time.Duration
	// setting is the line that changes it, with a verb for the seconds.
	setting string
}

// never stands for no timeout, as it does in the lab's servers.
const never = 65535 * time.Second

// idleRules holds each server's, under "server/transport" where a transport has its own.
var idleRules = map[string]idleRule{
	"bind":          {30 * time.Second, 2 * time.Minute, "tcp-idle-timeout %d0;"},
	"bind-resolver": {30 * time.Second, 2 * time.Minute, "tcp-idle-timeout %d0;"},
	"unbound":       {30 * time.Second, never, "tcp-idle-timeout: %d000"},
	"knot-resolver": {10 * time.Second, never, "net.tcp_in_idle(%d * sec)"},
	"knot":          {10 * time.Second, never, "tcp-idle-timeout: %d"},
	"knot/doq":      {4 * time.Second, never, "quic-idle-close-timeout: %d"},
	"internet":      {10 * time.Second, never, "tcp-idle-timeout: %d"},
	"dnsdist":       {2 * time.Second, never, "setTCPRecvTimeout(%d)"},
	"dnsdist/doh":   {30 * time.Second, never, "idleTimeout = %d, in addDOHLocal"},
	// HAProxy has none of its own. This is the one in Debian's haproxy.cfg.
	"haproxy":      {50 * time.Second, never, "timeout client %ds"},
	"haproxy/doh3": {30 * time.Second, never, "tune.quic.frontend.max-idle-timeout %ds"},
	"coredns":      {10 * time.Second, never, "idle %ds, in the plugin timeouts"},
	"node-local":   {10 * time.Second, never, "idle %ds, in the plugin timeouts"},
}

func idleRuleOf(server string, t load.Transport) idleRule {
	return cmp.Or(idleRules[server+"/"+string(t)], idleRules[server])
}

// limitSettings names what limits each server's connections.
var limitSettings = map[string]string{
	"bind":          "tcp-clients, and http-listener-clients for DoH",
	"bind-resolver": "tcp-clients, and http-listener-clients for DoH",
	"unbound":       "incoming-num-tcp, which counts for each thread and must allow twice this",
	"dnsdist":       "maxConcurrentTCPConnections, where it is set",
	"knot":          "tcp-max-clients and quic-max-clients",
	"haproxy":       "maxconn",
}
