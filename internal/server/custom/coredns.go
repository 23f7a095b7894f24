package custom

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"dnslab/internal/record/counter"
	"dnslab/internal/server"
	"dnslab/internal/server/coredns"
)

var (
	corefileSyntax = regexp.MustCompile(`#.*|("(?:[^"\\]|\\.)*"|\n|[^\s#\x{feff}]+)`)
	portAtEnd      = regexp.MustCompile(`:(\d{1,5}),?$`)
	// usualPorts are those of the plugins that listen.
	usualPorts = map[string]int{"prometheus": 9153, "health": 8080, "ready": 8181, "pprof": 6053}
)

// corefile is what has been found in a Corefile.
type corefile struct {
	*tree
	// ports holds those of the blocks that take plain DNS, and first where the first such block's plugins begin.
	ports []int
	first func(plugin string)
	// blocks counts the server blocks, listening holds each plugin's ports, and plugins each line of one.
	blocks    int
	listening map[string][]int
	plugins   strings.Builder
	// keys are those of the last block, bound holds those of each block with bind, and roots the folders of root.
	keys         string
	bound, roots []string
}

func portOf(word string, usual int) int {
	if found := portAtEnd.FindStringSubmatch(word); found != nil {
		usual, _ = strconv.Atoi(found[1]) // It has only digits.
	}
	return usual
}

// read goes through a file's lines. within holds the first word of each block around them.
func (c *corefile) read(f *file, within []string) {
	var line []token
	for _, t := range append(f.tokens(corefileSyntax), token{text: "\n"}) {
		if t.text != "\n" && t.text != "{" && t.text != "}" {
			line = append(line, t)
			continue
		}
		switch {
		case line == nil:
		case line[0].text == "import" && len(line) > 1:
			// The name may be that of a snippet, which was read where it stands.
			beside := token{path.Join(path.Dir(f.path), line[1].text), line[1].span}
			if path.IsAbs(line[1].text) {
				beside = line[1]
			}
			c.include(f, beside, func(f *file) { c.read(f, within) })
		case len(within) == 0:
			c.server(f, line, t)
		default:
			c.plugin(f, line, within[len(within)-1])
		}
		if t.text == "{" {
			within = append(slices.Clone(within), append(line, t)[0].text)
		} else if t.text == "}" && len(within) > 0 {
			within = within[:len(within)-1]
		}
		line = nil
	}
}

// server reads the zones and ports of a block.
func (c *corefile) server(f *file, keys []token, brace token) {
	if strings.HasPrefix(keys[0].text, "(") {
		return
	}
	if c.keys = words(keys); brace.text == "{" {
		c.blocks++
	}
	for _, key := range keys {
		port := portOf(key.text, 53)
		c.ownPorts = append(c.ownPorts, port)
		if !strings.Contains(strings.TrimPrefix(key.text, "dns://"), "://") {
			c.ports = append(c.ports, port)
		}
	}
	if c.first == nil && brace.text == "{" {
		c.first = func(plugin string) { f.insert(brace.to, "\n"+plugin+"\n") }
	}
}

func (c *corefile) plugin(f *file, line []token, parent string) {
	name, args := line[0].text, line[1:]
	fmt.Fprintln(&c.plugins, name, "")
	switch {
	case usualPorts[name] != 0:
		port := portOf(words(args), usualPorts[name])
		c.listening[name], c.ownPorts = append(c.listening[name], port), append(c.ownPorts, port)
		if len(args) > 0 && portAtEnd.MatchString(args[0].text) {
			f.replace(args[:1], fmt.Sprint(":", port))
		}
	case name == "bind" && len(args) > 0:
		f.replace(args, "127.0.0.1 ::1 eth0")
		note(&c.adapted.Untested, words(line))
		c.say("It listens on every address.")
		if slices.Contains(c.bound, c.keys) {
			c.err = fmt.Errorf("%s has two blocks for %s that differ in bind, and the lab has one address: keep one in your copies", f.source, c.keys)
		}
		c.bound = append(c.bound, c.keys)
	case parent == "kubernetes" && slices.Contains([]string{"endpoint", "kubeconfig", "tls"}, name):
		f.replace(line, "")
		note(&c.adapted.Untested, words(line))
	case name == "kubernetes" || parent == "kubernetes":
		c.kubernetes = true
		note(&c.adapted.Unknown, "your Services, with "+words(line))
		c.say("It watches the lab's cluster, which has none of your Services.")
	case name == "transfer":
		c.outside(".", words(line))
	case (name == "forward" || name == "grpc") && len(args) > 0:
		block := strings.TrimPrefix(portAtEnd.ReplaceAllString(c.keys, ""), "dns://")
		c.forwards(lo.Ternary(args[0].text == ".", block, args[0].text), words(line))
		for _, to := range args {
			if strings.HasPrefix(to.text, "/") {
				f.replace([]token{to}, lab(resolvFile))
			}
		}
	case name == "tls" && parent == "forward" && len(args) > 0:
		f.replace(args, lab(bundleFile))
		c.say("It trusts the lab's certificates.")
	case len(args) == 0:
	case name == "root":
		c.enter(f, args[0])
		c.roots = append(c.roots, args[0].text)
	case name == "directory":
		c.enter(f, args[0])
		c.named = append(c.named, args[0].text+"/?*")
	case name == "hosts" && args[0].text == "/etc/hosts" && c.find("/etc/hosts") == nil:
		c.say("/etc/hosts is not in the copy, so it is the container's.")
	case name == "key" && len(args) > 1 && args[0].text == "file":
		for _, key := range args[1:] {
			c.move(f, key)
			c.named = append(c.named, strings.TrimSuffix(strings.TrimSuffix(key.text, ".key"), ".private")+".*")
		}
	case slices.Contains([]string{"file", "hosts", "sign", "secrets", "geoip"}, name):
		c.take(f, args[0])
	case name == "tls":
		for _, arg := range args {
			c.take(f, arg)
		}
	}
}

// unsynced is CoreDNS giving up on the Kubernetes API, after which it would answer SERVFAIL.
const unsynced = `|starting server with unsynced Kubernetes API`

func adaptCoreDNS(t *tree, main *file, env server.Env) server.Config {
	c := &corefile{tree: t, listening: map[string][]int{}}
	c.read(main, nil)
	// A block's root may come after its files.
	for _, name := range t.named {
		for _, root := range c.roots {
			if !path.IsAbs(name) {
				t.named = append(t.named, path.Join(root, name))
			}
		}
	}
	if len(c.ports) > 0 && !slices.Contains(c.ports, 53) {
		t.port = c.ports[0]
	}
	if slices.ContainsFunc(c.ports, func(port int) bool { return port != t.port }) {
		t.say("Every query goes to port %d, so the blocks on other ports get none.", t.port)
	}
	config := server.Config{
		Command: []string{"/coredns", "-conf", t.place(main.path)}, VersionCommand: []string{"/coredns", "-version"},
		Env: []string{fmt.Sprint("GOMAXPROCS=", env.Cores)}, LabImage: "coredns", Zones: coredns.Zones(c.plugins.String()),
	}
	config.Zones.Failure = regexp.MustCompile(config.Zones.Failure.String() + unsynced)
	// Counting has a cost, so the lab adds no plugin for it. A count of some blocks would mislead.
	if ports := c.listening["prometheus"]; len(ports) > 0 && len(ports) >= c.blocks {
		config.Counters = func(ctx context.Context, get server.Get) (counter.Values, error) {
			return coredns.CountersAt(ctx, get, ports[0])
		}
	}
	if env.Profiled && c.first != nil {
		port := cmp.Or(append(c.listening["pprof"], coredns.ProfilePort)...)
		if config.ProfilePort, t.ownPorts = port, append(t.ownPorts, port); c.listening["pprof"] == nil {
			c.first(fmt.Sprint("pprof 127.0.0.1:", port))
		}
	}
	return config
}
