package lab

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"dnslab"
	"dnslab/internal/lab/docker"
	"dnslab/internal/lab/instance"
	"dnslab/internal/lab/runner"
	"dnslab/internal/x/command"
)

// serviceLabel holds the name of a container's Compose service.
const serviceLabel = "com.docker.compose.service"

// etcFiles puts an embedded folder under /etc.
func etcFiles(folder string) (files []docker.File) {
	_ = fs.WalkDir(dnslab.Files, folder, func(path string, _ fs.DirEntry, _ error) error {
		if data, err := dnslab.Files.ReadFile(path); err == nil {
			files = append(files, docker.File{Path: "/etc/" + path, Mode: 0o644, Data: data})
		}
		return nil
	})
	return files
}

// published precedes the port in the address of a service that the user can open.
const published = "http://127.0.0.1:"

// compose runs a command of Compose on the lab's services.
func (l *Lab) compose(ctx context.Context, state State, verb string) error {
	definition, readErr := dnslab.Files.ReadFile("compose/compose.yaml")
	password, passwordErr := l.password()
	if err := errors.Join(readErr, passwordErr); err != nil {
		return err
	}
	profile := "none"
	if state.Grafana != "" {
		profile = "grafana"
	}
	prometheus := fmt.Sprintf("%.6x", sha256.Sum256(fmt.Append(nil, l.prometheusFiles())))
	cmd := l.engine.Command(ctx, "compose", "--project-name", Name, "--profile", profile, "--env-file", "/dev/null", "--file", "-", verb)
	// Any docker can enter this folder, even a snap.
	cmd.Dir, cmd.Stdin = "/", bytes.NewReader(definition)
	cmd.Env = append(slices.DeleteFunc(cmd.Env, func(v string) bool { return strings.HasPrefix(v, "COMPOSE_") }),
		"SERVER_FILES="+digest(l.Agents, "."),
		"PROMETHEUS_PORT="+l.hostPort(state.Prometheus), "PROMETHEUS_FILES="+prometheus,
		"GRAFANA_PORT="+l.hostPort(state.Grafana), "GRAFANA_FILES="+digest(dnslab.Files, "grafana"),
		"GRAFANA_PASSWORD="+password)
	for suffix, values := range map[string]map[string]string{"_IMAGE=": state.Images, "_ADDRESS=": state.Addresses} {
		for name, value := range values {
			cmd.Env = append(cmd.Env, strings.ToUpper(strings.ReplaceAll(name, "-", "_"))+suffix+value)
		}
	}
	_, err := command.Output(cmd)
	return err
}

func (s *setup) startServices(ctx context.Context) error {
	prometheusPort, prometheusErr := s.port(ctx, "prometheus", 9090)
	grafanaPort, grafanaErr := s.port(ctx, "grafana", 3000)
	if err := errors.Join(prometheusErr, grafanaErr); err != nil {
		return err
	}
	s.state.Prometheus = published + prometheusPort
	files := map[string][]docker.File{
		"bind": append(runner.AgentFiles(s.agent), instance.LogFolder), "prometheus": s.prometheusFiles(),
	}
	if s.state.Images["grafana"] != "" {
		files["grafana"], s.state.Grafana = etcFiles("grafana"), published+grafanaPort
	}
	if err := s.compose(ctx, s.state, "create"); err != nil {
		return err
	}
	for service, content := range files {
		if c, err := s.engine.Container(ctx, Service(service)); err != nil {
			return err
		} else if c != nil && c.State.Running {
			continue
		}
		if err := s.engine.Copy(ctx, Service(service), content...); err != nil {
			return err
		}
		if service == "bind" {
			// The exporters would stay behind in its former network namespace.
			if _, err := s.engine.Run(ctx, "stop", "-t", "0", Service("bind-exporter"), Service("node-exporter")); err != nil {
				return err
			}
		}
	}
	return s.compose(ctx, s.state, "start")
}

// port keeps the port of a service, unless it has stopped and another program has taken that.
func (s *setup) port(ctx context.Context, service string, usual int) (string, error) {
	c, err := s.engine.Container(ctx, Service(service))
	if err != nil {
		return "", err
	}
	if c != nil {
		for _, bindings := range c.HostConfig.PortBindings {
			if len(bindings) > 0 && c.State.Running {
				return bindings[0].HostPort, nil
			} else if len(bindings) > 0 {
				// The user may have that address open, and with another port Compose would make it anew.
				usual, _ = strconv.Atoi(bindings[0].HostPort)
			}
		}
	}
	port, err := freePort(usual)
	return strconv.Itoa(port), err
}
