package hierarchy

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/prometheus/procfs"

	"dnslab/internal/unit"
)

// The files that Serve reads. Only LinkFile may be stored with a result: the others hold a private
// key, and perhaps a user's names.
const (
	LinkFile    = "link.json"
	LayoutFile  = "layout.json.gz"
	RootKeyFile = "root-key.json"
)

// Store is where the signed zones are kept in the container.
const Store = "/tmp/internet"

// StatusAddress serves /counters and /trace over HTTP.
const StatusAddress = "127.0.0.1:8053"

// Link is how resolvers reach the Internet.
type Link struct {
	// First is the lowest of its addresses.
	First netip.Addr `json:"first_address"`
	// Delay is the round trip.
	Delay       unit.Duration `json:"delay"`
	Loss        float64       `json:"loss"`
	FullAnswers bool          `json:"full_answers"`
}

// Encode returns the content of LayoutFile.
func (l *Layout) Encode() ([]byte, error) {
	var data bytes.Buffer
	packer := gzip.NewWriter(&data)
	err := errors.Join(json.NewEncoder(packer).Encode(l), packer.Close())
	return data.Bytes(), err
}

// ReadyWithin is a generous limit on the time to sign and load the layout, with RSA on a busy core.
func (l *Layout) ReadyWithin() time.Duration {
	limit := time.Minute
	for _, z := range l.Zones {
		limit += time.Duration(z.size()) * 20 * time.Millisecond
	}
	return limit
}

// order is what dnslab asks for.
type order struct {
	link   Link
	layout Layout
	root   RootKey
	// hash stands for all that the zone files depend on, other than the root's key.
	hash string
}

func readOrder(dir string) (*order, error) {
	link, linkErr := os.ReadFile(filepath.Join(dir, LinkFile))
	root, rootErr := os.ReadFile(filepath.Join(dir, RootKeyFile))
	layout, layoutErr := os.ReadFile(filepath.Join(dir, LayoutFile))
	if err := errors.Join(linkErr, rootErr, layoutErr); err != nil {
		return nil, err
	}
	unpacked, err := gzip.NewReader(bytes.NewReader(layout))
	if err != nil {
		return nil, err
	}
	var o order
	err = errors.Join(json.Unmarshal(link, &o.link), json.Unmarshal(root, &o.root), json.NewDecoder(unpacked).Decode(&o.layout))
	o.hash = fmt.Sprintf("%.8x", sha256.Sum256(append(layout, o.link.First.AsSlice()...)))
	return &o, err
}

// Serve runs the Internet that the files in dir describe, until the context or one of its servers
// ends. It answers on port 53 only once every zone is served. Signed zones are kept in store for as
// long as the root's key stays the same, which is for one run of dnslab.
func Serve(ctx context.Context, dir, store string) error {
	o, err := readOrder(dir)
	if err != nil {
		return fmt.Errorf("reading the Internet's files: %w", err)
	}
	kept := filepath.Join(store, fmt.Sprintf("%.8x", sha256.Sum256([]byte(o.root.Anchor))))
	if _, err := os.Stat(kept); err != nil {
		if err := os.RemoveAll(store); err != nil {
			return err
		}
	}
	zones, run := filepath.Join(kept, o.hash), filepath.Join(store, "run")
	if err := os.RemoveAll(run); err != nil {
		return err
	}
	nodes := o.layout.tree()
	servers := authorities(nodes, zones, run)
	for _, a := range servers {
		if err := a.configure(); err != nil {
			return err
		}
	}
	if err := o.write(ctx, zones, nodes, servers); err != nil {
		return err
	}

	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	for _, a := range servers {
		if err := a.start(ctx); err != nil {
			return err
		}
		go func() {
			_ = a.process.Wait() // ProcessState has the outcome.
			fail(fmt.Errorf("%s ended: %s", a, a.process.ProcessState))
		}()
	}
	fail(open(ctx, newRelay(o.link, o.layout.Zones), servers))
	return context.Cause(ctx)
}

// write makes the zone files and the online signers' keys, unless an earlier start did.
func (o *order) write(ctx context.Context, dir string, nodes []*node, servers []*authority) error {
	done := filepath.Join(dir, "complete")
	if _, err := os.Stat(done); err == nil {
		return nil
	}
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	w, err := newWriter(dir, o.layout.Algorithm, o.root, o.link.First)
	if err != nil {
		return err
	}
	for _, a := range servers {
		if !a.signsOnline() {
			continue
		}
		zone := a.nodes[0]
		if err := w.write(zone); err != nil {
			return err
		}
		w.online[zone.Name], err = a.makeKey(ctx, algorithms[o.layout.Algorithm])
		if err != nil {
			return err
		}
	}
	if err := w.writeStored(ctx, nodes); err != nil {
		return err
	}
	return os.WriteFile(done, nil, 0o600)
}

// open puts the relay in front of the servers once they are ready, and lasts as long as the context.
func open(ctx context.Context, r *relay, servers []*authority) error {
	for _, a := range servers {
		if err := a.ready(ctx); err != nil {
			return err
		}
	}
	status, err := net.Listen("tcp", StatusAddress)
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { status.Close() })
	for _, a := range servers {
		t := tiers[a.tier]
		for i := range t.count {
			if _, err := r.listen(ctx, netip.AddrPortFrom(t.address(r.First, i), 53), a.address()); err != nil {
				return err
			}
		}
	}
	// Where dnslab asks whether all is ready. It is no part of the link, so nothing is lost or counted.
	if _, err := newRelay(Link{}, nil).listen(ctx, netip.MustParseAddrPort("127.0.0.1:53"), servers[0].address()); err != nil {
		return err
	}
	routes := http.NewServeMux()
	routes.HandleFunc("/counters", func(w http.ResponseWriter, _ *http.Request) {
		counters := r.counters()
		counters.SignerCPUSeconds = signerCPUSeconds(servers)
		_ = json.NewEncoder(w).Encode(counters) // The asker notices.
	})
	routes.HandleFunc("/trace", func(w http.ResponseWriter, _ *http.Request) { _ = json.NewEncoder(w).Encode(r.trace()) })
	return (&http.Server{Handler: routes, ReadHeaderTimeout: 10 * time.Second}).Serve(status)
}

func signerCPUSeconds(servers []*authority) (seconds float64) {
	for _, a := range servers {
		if !a.signsOnline() {
			continue
		}
		// A signer that cannot be read has ended, which ends the Internet too.
		if p, err := procfs.NewProc(a.process.Process.Pid); err == nil {
			stat, _ := p.Stat()
			seconds += stat.CPUTime()
		}
	}
	return seconds
}
