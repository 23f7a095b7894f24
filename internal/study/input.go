package study

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"dnslab/internal/catalog"
	"dnslab/internal/load"
	"dnslab/internal/plan"
	"dnslab/internal/server"
	"dnslab/internal/unit"
	"dnslab/internal/workload"
	"dnslab/internal/x/document"
	"dnslab/internal/x/source"
)

// complete lays the given settings over the defaults.
func (p *planner) complete(name string, defaults any, given json.RawMessage, at *node) json.RawMessage {
	err := checkSettings(defaults, given)
	full, marshalErr := json.Marshal(defaults)
	if err := errors.Join(err, marshalErr); err != nil {
		for line := range strings.SplitSeq(err.Error(), "\n") {
			p.Add(at.Named(line), "the settings of %s: %s", name, line)
		}
		return nil
	}
	return full
}

// settings returns a server's full settings, having checked the files that they name.
func (p *planner) settings(name string, given json.RawMessage, at *node) json.RawMessage {
	full := p.complete(name, catalog.Servers[name].Defaults(), given, at)
	files, near := settingsFiles(name, full), at
	for key, file := range files {
		if near = at.Near(key); !p.checkFile(file, near) {
			return full
		}
	}
	settings, _ := catalog.Servers[name].Decode(full) // complete has reported any mistake.
	if reader, ok := settings.(server.Reader); ok && full != nil && !p.namesOnly {
		p.checkOnce(name+string(full), near, func() error {
			_, err := reader.Inputs()
			return err
		})
	}
	if authority, ok := settings.(server.Authority); ok && len(files) > 0 {
		p.checkOnce(name+string(full), near, func() error {
			_, err := authority.Load()
			return err
		})
	}
	return full
}

// settingsFiles returns the user's files in a server's settings, by key.
func settingsFiles(name string, settings json.RawMessage) map[string]unit.File {
	var values map[string]any
	if json.Unmarshal(settings, &values) != nil {
		return nil
	}
	files := map[string]unit.File{}
	schema := property(fileSchema(), "defaults.servers").Properties.Value(name)
	for _, key := range document.KeysOf(schema) {
		if path, _ := values[key].(string); path != "" && schema.Properties.Value(key).Format == document.FormatFile {
			files[key] = unit.File(path)
		}
	}
	return files
}

// checkQueries also lets a capture take the place of synthetic traffic, so that one study serves both.
func (p *planner) checkQueries(l *plan.Load, n *node) {
	at := n.Near("queries")
	if l.Queries == "" || !p.checkFile(l.Queries, at) {
		return
	}
	options := workload.Options{Columns: l.Columns}
	if l.FromClients {
		options.Clients = io.Discard
	}
	if l.Replay != nil && l.Replay.Synthetic != nil {
		l.List = ""
		// A file that cannot be opened is reported below.
		if r, err := options.Open(p.ctx, string(l.Queries)); err == nil {
			if r.Form() != workload.List {
				l.Replay.Synthetic = nil
			}
			r.Close()
		}
	}
	if l.List != "" {
		p.Add(n.Near("list"), "a load has a list or queries, not both: remove one")
	}
	form := workload.FormFor(l.Shape, catalog.Can(cmp.Or(p.options.Engine, l.Engine, load.DefaultEngine)))
	p.checkOnce(fmt.Sprintf("%s %q %q", form, l.Queries, l.Columns), at, func() error {
		report, err := options.Prepare(p.ctx, io.Discard, string(l.Queries), form)
		p.study.streams[l.Queries] = report.BeyondUDP()
		if form == workload.Capture {
			p.study.clients[l.Queries] = report.Clients
		}
		if err == nil {
			for _, warning := range report.Warnings() {
				p.study.doubts.Add(at, "warning: %s: %s", filepath.Base(string(l.Queries)), warning)
			}
		}
		return err
	})
}

func (p *planner) checkFile(file unit.File, at *node) bool {
	info, err := os.Stat(string(file))
	switch {
	case p.namesOnly:
	case file == source.Stdin:
		return true
	case errors.Is(err, fs.ErrNotExist) && at.Origin != "":
		p.Add(at, "there is no file %s", file)
	case errors.Is(err, fs.ErrNotExist):
		p.Add(at, "there is no file %s: a path is taken from the study file's folder", file)
	case err != nil:
		p.Add(at, "%v", err)
	case !info.Mode().IsRegular():
		p.Add(at, "%s is not a plain file", file)
	default:
		return true
	}
	return false
}

func (p *planner) checkOnce(key string, at *node, check func() error) {
	err, done := p.study.checked[key]
	if !done {
		err = check()
		if p.ctx.Err() == nil {
			p.study.checked[key] = err
		}
	}
	if err != nil {
		p.Add(at, "%v", err)
	}
}

// inputsOf returns the user's files that some scenarios read, with no hashes yet.
func inputsOf(scenarios ...plan.Scenario) map[unit.File]string {
	inputs := map[unit.File]string{}
	for _, s := range scenarios {
		for _, l := range s.AllLoads() {
			inputs[l.Queries] = ""
		}
		for name, settings := range s.Servers {
			for _, file := range settingsFiles(name, settings) {
				inputs[file] = ""
			}
			decoded, _ := catalog.Servers[name].Decode(settings)
			if reader, ok := decoded.(server.Reader); ok {
				// Starting the server reports a file that has gone since it was checked.
				files, _ := reader.Inputs()
				for _, file := range files {
					inputs[file] = ""
				}
			}
		}
	}
	delete(inputs, "")
	return inputs
}

func (p *planner) hashInputs() error {
	inputs := inputsOf(p.plan.Scenarios...)
	for file := range inputs {
		if p.study.hashes[file] == "" {
			sum, err := plan.HashFile(file)
			if err != nil {
				return fmt.Errorf("reading an input of %s: %w", p.study.Name, err)
			}
			p.study.hashes[file] = sum
		}
		inputs[file] = p.study.hashes[file]
		p.plan.Inputs = inputs
	}
	return nil
}
