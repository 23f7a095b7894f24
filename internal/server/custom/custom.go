// Package custom runs what a user brings: a whole configuration of BIND, Unbound or CoreDNS, or any other
// server by its image and command.
package custom

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"dnslab/internal/agent"
	"dnslab/internal/load"
	"dnslab/internal/record/counter"
	"dnslab/internal/server"
	"dnslab/internal/server/custom/standin"
	"dnslab/internal/unit"
)

// Kind is a server of the user's. Its container holds only the network and the stand-in, so any image will do.
var Kind = &server.Kind{
	Name: "custom", Image: "bind", AnyAddress: true, Enclosed: true,
	Ports:    map[load.Transport]int{load.UDP: 53, load.TCP: 53},
	Defaults: func() server.Settings { return new(Settings) }, Counters: forwarded,
	Limit: "what its configuration says",
}

// Settings are the keys under servers.custom in a study.
type Settings struct {
	Config  unit.File   `json:"config,omitempty" jsonschema_description:"A whole named.conf, unbound.conf or Corefile, in a copy of its folder."`
	Program string      `json:"program,omitempty" jsonschema:"enum=bind,enum=unbound,enum=coredns" jsonschema_description:"The server that reads config. Default: by the file's name."`
	Image   string      `json:"image,omitempty" jsonschema_description:"The container image that has the server. With config, the default is the lab's."`
	Command []string    `json:"command,omitempty" jsonschema_description:"In place of config: the command that runs any other server in the foreground."`
	Files   []unit.File `json:"files,omitempty" jsonschema_description:"Files and folders that command finds in its working directory."`
	Port    int         `json:"port,omitempty" jsonschema:"minimum=1,maximum=65535" jsonschema_description:"Where command listens, over UDP and TCP and on every address. Default: 53."`
	server.CPUSettings
}

// program is a server whose configurations the lab can read.
type program struct {
	// folder is where its files usually are, and sign a part of its main file's usual name.
	folder, sign string
	// adapt reads the main file and all that it names, and makes them fit the lab.
	adapt func(t *tree, main *file, env server.Env) server.Config
}

var programs = map[string]program{
	"bind":    {"/etc/bind", "named", adaptBIND},
	"unbound": {"/etc/unbound", "unbound", adaptUnbound},
	"coredns": {"/etc/coredns", "corefile", adaptCoreDNS},
}

func (s *Settings) program() string {
	for _, name := range slices.Sorted(maps.Keys(programs)) {
		if s.Program == "" && strings.Contains(strings.ToLower(filepath.Base(string(s.Config))), programs[name].sign) {
			return name
		}
	}
	return s.Program
}

// Validate wants one of the two ways to describe a server.
func (s *Settings) Validate() error {
	switch {
	case (s.Config == "") == (len(s.Command) == 0):
		return errors.New("give either config, a whole configuration of BIND, Unbound or CoreDNS, or image and command")
	case s.Config == "" && (s.Image == "" || s.Program != ""):
		return errors.New("command needs an image, and takes no program")
	case s.Config != "" && (s.Port != 0 || len(s.Files) > 0):
		return errors.New("files and port go with command: config names its own")
	case s.Config != "" && programs[s.program()].adapt == nil:
		return fmt.Errorf("the name of config does not say which server reads %s: set program to bind, unbound or coredns",
			filepath.Base(string(s.Config)))
	}
	return nil
}

// identity is the same for every instance, so that their answers are.
var identity = sync.OnceValues(standin.NewIdentity)

// read returns the user's files as the server is to get them, and how it is run.
func (s *Settings) read(env server.Env) (*tree, server.Config, error) {
	id, err := identity()
	if err = cmp.Or(err, s.Validate()); err != nil {
		return nil, server.Config{}, err
	}
	if s.Config == "" {
		t := newTree(fmt.Sprint(s.Files), "/work", id)
		t.port = cmp.Or(s.Port, t.port)
		for _, name := range s.Files {
			t.takeAll(string(name), t.folder)
		}
		return t, server.Config{Command: s.Command}, t.err
	}
	p := programs[s.program()]
	t := newTree(string(s.Config), p.folder, id)
	main := t.open(p.folder+"/"+filepath.Base(string(s.Config)), string(s.Config))
	config := p.adapt(t, main, env)
	t.takeNamed()
	config.Program = s.program()
	return t, config, t.err
}

// Inputs implements server.Reader.
func (s *Settings) Inputs() (files []unit.File, _ error) {
	t, _, err := s.read(server.Env{})
	if err != nil {
		return nil, err
	}
	for _, f := range t.files {
		files = append(files, unit.File(f.source))
	}
	return files, nil
}

// NeedsCluster implements server.Clustered.
func (s *Settings) NeedsCluster() string {
	if s.program() != "coredns" {
		return ""
	}
	if t, _, err := s.read(server.Env{}); err != nil || !t.kubernetes {
		return ""
	}
	return "the Kubernetes API that its Corefile watches"
}

// Render implements server.Settings. The user's files go into Data, so that no result holds them.
func (s *Settings) Render(env server.Env) (server.Config, error) {
	t, config, err := s.read(env)
	if err != nil {
		return config, err
	}
	standIn, err := json.Marshal(t.standIn)
	config.Enclosure = &server.Enclosure{
		Port: t.port, OwnPorts: append(t.ownPorts, standin.StatusPort), StandIn: standIn, Kubernetes: t.kubernetes,
	}
	config.Data, config.Sources, config.Adapted = t.data(), t.sources(), &t.adapted
	config.Data[bundleFile] = t.standIn.Bundle()
	config.Data[hintsFile] = fmt.Appendf(nil, ". 3600000 NS stand-in.dnslab.\nstand-in.dnslab. 3600000 A %s\n", standin.Address)
	config.Data[resolvFile] = fmt.Appendf(nil, "nameserver %s\n", standin.Address)
	config.Env = append(config.Env, "SSL_CERT_FILE="+lab(bundleFile))
	config.Image, config.Folder, config.ReadyZone = s.Image, t.place(t.folder), "dnslab.invalid"
	return config, err
}

// The files that the lab supplies.
const bundleFile, hintsFile, resolvFile = "stand-in.crt", "root.hints", "resolv.conf"

func lab(file string) string { return agent.Dir + "/" + file }

// forwarded counts what the stand-in was asked. That is all that is known of a server with no counters.
func forwarded(ctx context.Context, get server.Get) (counter.Values, error) {
	body, err := get(ctx, fmt.Sprint("http://127.0.0.1:", standin.StatusPort))
	return counter.Values{counter.Forwarded: server.Assignments(body)["queries"]}, err
}
