package custom

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/miekg/dns"

	"dnslab/internal/agent"
	"dnslab/internal/record"
	"dnslab/internal/server/custom/standin"
)

// tree is a user's files as their server knows them. It holds only those that the configuration names,
// and moves them below a folder of the lab's, where the server may write and the image has none of its own.
type tree struct {
	// copy is the user's folder, usual what it is taken to be a copy of, and root the lab's folder.
	copy, usual, root string
	// folder is the server's working directory.
	folder string
	// files goes by the server's own paths, and bySource gives those for the user's.
	files    map[string]*file
	bySource map[string]string
	// named and written wait for the working directory to be known. The server reads the first, and
	// needs the folders of the second.
	named, written []string
	err            error

	// port is where the server takes queries, and ownPorts where else it listens.
	port       int
	ownPorts   []int
	kubernetes bool
	standIn    standin.Config
	adapted    record.Adapted
}

func newTree(main, usual string, id standin.Identity) *tree {
	return &tree{
		copy: filepath.Dir(main), usual: usual, folder: usual, root: fmt.Sprintf("copy-%.4x", sha256.Sum256([]byte(main))),
		files: map[string]*file{}, bySource: map[string]string{}, port: 53,
		standIn: standin.Config{Identity: id, Secrets: map[string]string{}},
	}
}

// absolute takes a path from the working directory.
func (t *tree) absolute(name string) string {
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join(t.folder, name)
}

// place is where a path is in the lab.
func (t *tree) place(name string) string { return path.Join(agent.Dir, t.root, t.absolute(name)) }

// open reads one of the user's files, once.
func (t *tree) open(name, source string) *file {
	if t.files[name] == nil {
		text, err := os.ReadFile(source)
		t.err = cmp.Or(t.err, err)
		t.files[name] = &file{path: name, source: source, text: string(text), edits: map[span]string{}}
		t.bySource[source] = name
	}
	return t.files[name]
}

// find opens the files of the copy that a path or a pattern names. One in the usual folder is at the same place in
// the copy. Any other is where the longest end of its path leads, so /var/lib/bind/a.zone may be bind/a.zone or a.zone.
func (t *tree) find(name string) (found []*file) {
	type way struct{ theirs, ours string }
	name = t.absolute(name)
	ways := []way{{t.usual, t.copy}}
	if !strings.HasPrefix(name, t.usual+"/") {
		ways = nil
		// The copy may be part of a larger one, or the real thing.
		if top, ok := strings.CutSuffix(filepath.ToSlash(t.copy), t.usual); ok {
			ways = []way{{"/", top + "/"}}
		} else if filepath.Base(t.copy) == "etc" {
			ways = []way{{"/", filepath.Dir(t.copy)}}
		}
		for i := range len(name) {
			if name[i] == '/' && !strings.HasPrefix(name[i:], "/*") {
				ways = append(ways, way{name[:i+1], t.copy})
			}
		}
	}
	for _, w := range ways {
		matches, _ := fs.Glob(os.DirFS(w.ours), strings.TrimLeft(name[len(w.theirs):], "/")) // A bad pattern matches nothing.
		for _, match := range matches {
			theirs, source := path.Join(w.theirs, match), filepath.Join(w.ours, match)
			if info, err := os.Stat(source); err != nil || !info.Mode().IsRegular() || t.hasAsAnother(theirs, source) {
				continue
			}
			if w.theirs != t.usual && t.files[theirs] == nil {
				t.say("%s is read from %s.", theirs, t.short(source))
			}
			found = append(found, t.open(theirs, source))
		}
		if found != nil {
			break
		}
	}
	return found
}

// hasAsAnother keeps one file from standing for two that merely share a name.
func (t *tree) hasAsAnother(name, source string) bool {
	other, taken := t.bySource[source]
	return taken && other != name
}

func (t *tree) short(source string) string {
	return strings.TrimPrefix(source, t.copy+string(filepath.Separator))
}

// move points a path in a file at its place in the lab, and has its folder made.
func (t *tree) move(f *file, name token) {
	if strings.HasPrefix(name.text, "/dev/") || name.text == "" {
		return
	}
	if path.IsAbs(name.text) {
		f.edits[name.span] = strings.Replace(f.text[name.from:name.to], name.text, t.place(name.text), 1)
		t.say("Absolute paths lead into a copy of the files.")
	}
	t.written = append(t.written, name.text)
}

// take is move, for a file that the server reads.
func (t *tree) take(f *file, name token) {
	t.move(f, name)
	t.named = append(t.named, name.text)
}

// enter is move, for a folder.
func (t *tree) enter(f *file, name token) {
	t.move(f, name)
	t.written = append(t.written, name.text+"/file")
}

// supply puts a file of the lab's in place of the user's, unless that is missing, which the server must report.
func (t *tree) supply(f *file, name token, ours string) {
	note(&t.adapted.Untested, name.text)
	if rest, usual := strings.CutPrefix(name.text, t.usual+"/"); usual {
		if _, err := os.Stat(filepath.Join(t.copy, rest)); err != nil {
			t.move(f, name)
			return
		}
	}
	f.edits[name.span] = fmt.Sprintf("%q", lab(ours))
}

// include reads the files of a directive, but none that is already being read.
func (t *tree) include(f *file, name token, read func(*file)) {
	t.move(f, name)
	for _, included := range t.find(name.text) {
		if !included.reading {
			included.reading = true
			read(included)
			included.reading = false
		}
	}
}

var zoneInclude = regexp.MustCompile(`(?mi)^\$INCLUDE[ \t]+"?((?:[^\s";\\]|\\.)+)`)

// takeNamed reads the files that have been named, and those that zones among them include.
func (t *tree) takeNamed() {
	seen := map[*file]bool{}
	for i := 0; i < len(t.named); i++ {
		for _, f := range t.find(t.named[i]) {
			for _, at := range zoneInclude.FindAllStringSubmatchIndex(f.text, -1) {
				if !seen[f] {
					t.take(f, token{f.text[at[2]:at[3]], span{at[2], at[3]}})
				}
			}
			seen[f] = true
		}
	}
}

// takeAll puts a file or a whole folder of the user's into a folder.
func (t *tree) takeAll(source, into string) {
	name := path.Join(into, filepath.Base(source))
	entries, err := os.ReadDir(source)
	switch {
	case strings.Count(name, "/") > 20:
		t.err = fmt.Errorf("%s is nested too deeply: is there a link to a folder above?", source)
	case err != nil && t.files[name] != nil:
		t.err = fmt.Errorf("%s and %s would both be %s: rename one", t.files[name].source, source, path.Base(name))
	case err != nil:
		t.open(name, source)
	default:
		t.written = append(t.written, name+"/file")
		for _, entry := range entries {
			t.takeAll(filepath.Join(source, entry.Name()), name)
		}
	}
}

// data holds the files by their names in agent.Dir. The name of a folder ends in a slash.
func (t *tree) data() map[string][]byte {
	data := map[string][]byte{t.root + t.folder + "/": nil}
	for _, name := range t.written {
		if folder := path.Dir(t.absolute(name)); !strings.ContainsAny(folder, "*?[") {
			data[t.root+folder+"/"] = nil
		}
	}
	for name, f := range t.files {
		data[t.root+name] = []byte(f.edited())
	}
	return data
}

// sources says what the user calls each file, and what the server's other paths were.
func (t *tree) sources() map[string]string {
	sources := map[string]string{path.Join(agent.Dir, t.root): ""}
	for name, f := range t.files {
		sources[t.place(name)] = f.source
	}
	return sources
}

// say lists a change, once.
func (t *tree) say(format string, args ...any) { note(&t.adapted.Edits, fmt.Sprintf(format, args...)) }

func note(list *[]string, text string) {
	if !slices.Contains(*list, text) {
		*list = append(*list, text)
	}
}

var address = regexp.MustCompile(`\d+(\.\d+){3}|[[:xdigit:]]*:[[:xdigit:]:]*:[[:xdigit:]]*`)

// outside notes a statement that names other servers for a zone.
func (t *tree) outside(zone, statement string) {
	t.say("The lab answers in place of every other server, with made-up records.")
	listed := fmt.Sprintf("%s (for %s)", statement, dns.CanonicalName(zone))
	if slices.Contains(t.adapted.Untested, listed) {
		return
	}
	note(&t.adapted.Untested, listed)
	for _, text := range address.FindAllString(statement, -1) {
		if ip := net.ParseIP(text); ip != nil {
			t.standIn.Addresses = append(t.standIn.Addresses, ip)
		}
	}
}

// forwards is outside, for servers that are asked. The stand-in answers alike whichever zones go to it.
func (t *tree) forwards(zone, statement string) {
	t.outside(zone, statement)
	note(&t.adapted.Unknown, "the answers of your servers for "+dns.CanonicalName(zone))
}

// madeUp notes a zone that the server must transfer, since the copy lacks its file.
func (t *tree) madeUp(zone string) {
	t.say("The zone %s has no file in the copy, so the lab makes it up.", zone)
	note(&t.adapted.Unknown, "the records of "+zone)
}
