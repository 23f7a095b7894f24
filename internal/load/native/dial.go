package native

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"net/url"
	"os"
	"strconv"
	"sync/atomic"

	"dnslab/internal/load"
)

// protocols holds each transport's name in the TLS handshake (ALPN).
var protocols = map[load.Transport]string{load.DoT: "dot", load.DoH: "h2", load.DoQ: "doq", load.DoH3: "h3"}

// keyExchanges holds the groups on offer. By default only X25519 comes with a key share, so that servers of
// TLS 1.3 take it, and all do the same work. The others are there because TLS 1.2 also looks in this list for
// the curve of the server's certificate (RFC 8422, section 5.1).
var keyExchanges = map[string][]tls.CurveID{
	"":               {tls.X25519, tls.CurveP256, tls.CurveP384, tls.CurveP521},
	"x25519":         {tls.X25519},
	"x25519mlkem768": {tls.X25519MLKEM768},
	"p256":           {tls.CurveP256},
	"any":            nil,
}

// target is where a load goes, and whom it trusts.
type target struct {
	server netip.AddrPort
	ports  map[load.Transport]int
	tls    *tls.Config
	path   load.DoHPath
	pathOf func(query []byte) string
	// posts holds where the POSTs of DoH and DoH3 go.
	posts            map[load.Transport]*url.URL
	http1, plainHTTP bool
}

func newTarget(spec load.Spec) (*target, error) {
	server, err := netip.ParseAddrPort(spec.Server)
	if err != nil {
		return nil, fmt.Errorf("the server %q is not an address and port, such as 192.0.2.1:53 or [2001:db8::1]:53", spec.Server)
	}
	t := &target{server: server, http1: spec.HTTP1, plainHTTP: spec.PlainHTTP, ports: maps.Clone(spec.Ports), tls: &tls.Config{
		ServerName:         cmp.Or(spec.ServerName, server.Addr().WithZone("").String()),
		InsecureSkipVerify: true, // verifyOnce does it instead
		CurvePreferences:   keyExchanges[spec.KeyExchange],
		// Otherwise the first writes are cut into small records, whatever the batch.
		DynamicRecordSizingDisabled: true,
	}}
	if spec.Replay == nil || len(spec.Replay.Mix) == 0 {
		delete(t.ports, spec.Transport)
	}
	t.path, err = load.ParsePath(spec.Path)
	if err != nil {
		return nil, err
	}
	t.pathOf = pathMaker(t.path)
	t.posts = map[load.Transport]*url.URL{load.DoH: t.url(load.DoH, nil), load.DoH3: t.url(load.DoH3, nil)}
	if spec.CAFile != "" {
		pem, err := os.ReadFile(spec.CAFile)
		if err != nil {
			return nil, fmt.Errorf("reading the authorities to trust: %w", err)
		}
		t.tls.RootCAs = x509.NewCertPool()
		if !t.tls.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("%s holds no certificate in PEM format", spec.CAFile)
		}
	}
	if !spec.Insecure {
		t.tls.VerifyConnection = verifyOnce(t.tls.ServerName, t.tls.RootCAs)
	}
	return t, nil
}

func (t *target) address(transport load.Transport) netip.AddrPort {
	return netip.AddrPortFrom(t.server.Addr().Unmap(), cmp.Or(uint16(t.ports[transport]), t.server.Port()))
}

// url is where a GET of the query goes, or with no query a POST.
func (t *target) url(transport load.Transport, query []byte) *url.URL {
	u := t.path.Expand(query)
	u.Scheme, u.Host = "https", net.JoinHostPort(t.tls.ServerName, strconv.Itoa(int(t.address(transport).Port())))
	if t.plainHTTP && transport == load.DoH {
		u.Scheme = "http"
	}
	return u
}

func (t *target) tlsFor(c *conn) *tls.Config {
	config := t.tls.Clone()
	config.NextProtos, config.ClientSessionCache = []string{protocols[c.slot.transport]}, c.slot.sessions
	if t.http1 && c.slot.transport == load.DoH {
		config.NextProtos = []string{"http/1.1"}
	}
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		c.certificateWanted.Store(true)
		return new(tls.Certificate), nil
	}
	return config
}

// security is what a handshake settled on.
type security struct {
	name    string
	resumed bool
}

func securityOf(state tls.ConnectionState) security {
	return security{tls.VersionName(state.Version) + ", " + state.CurveID.String(), state.DidResume}
}

// dial establishes a connection. It is called without mu.
func (r *run) dial(ctx context.Context, c *conn) (link, security, error) {
	transport := c.slot.transport
	switch transport {
	case load.UDP:
		l, err := r.dialUDP(c)
		return l, security{}, err
	case load.DoQ, load.DoH3:
		return r.dialQUIC(ctx, c)
	}
	in := &inbox{run: r, conn: c}
	source, server := load.Route(c.slot.source, r.target.address(transport))
	socket, err := dialSocket(ctx, source, server, in)
	if timedOut(err) {
		err = errNoAccept
	}
	if err != nil {
		return nil, security{}, err
	}
	if transport == load.TCP {
		return &streamLink{run: r, conn: c, stream: socket, inbox: in}, security{}, nil
	}
	if transport == load.DoH && r.target.plainHTTP {
		l, err := r.startHTTP(c, socket, in)
		return l, security{}, err
	}
	session := tls.Client(socket, r.target.tlsFor(c))
	if err := session.HandshakeContext(ctx); err != nil {
		socket.Close()
		if timedOut(err) {
			err = errTLSSilence
		} else if hungUp(err) {
			err = errTLSHangUp
		}
		return nil, security{}, err
	}
	if transport == load.DoT {
		return &streamLink{run: r, conn: c, stream: session, inbox: in}, securityOf(session.ConnectionState()), nil
	}
	if !r.target.http1 && session.ConnectionState().NegotiatedProtocol != protocols[load.DoH] {
		socket.Close()
		return nil, security{}, errNoHTTP2
	}
	l, err := r.startHTTP(c, session, in)
	return l, securityOf(session.ConnectionState()), err
}

// startHTTP closes the stream if it fails.
func (r *run) startHTTP(c *conn, stream net.Conn, in *inbox) (link, error) {
	if r.target.http1 {
		return &http1Link{run: r, conn: c, stream: stream, inbox: in}, nil
	}
	l, err := r.startHTTP2(c, stream, in)
	if err != nil {
		stream.Close()
	}
	return l, err
}

// verifyOnce returns the check that crypto/tls would make of a server's chain, but remembers the last
// certificate that passed: under churn the same one comes thousands of times a second. Every
// handshake still proves that the server has that certificate's key.
func verifyOnce(name string, roots *x509.CertPool) func(tls.ConnectionState) error {
	var trusted atomic.Pointer[x509.Certificate]
	return func(state tls.ConnectionState) error {
		leaf := state.PeerCertificates[0] // a client never gets here without one
		if leaf.Equal(trusted.Load()) {
			return nil
		}
		options := x509.VerifyOptions{DNSName: name, Roots: roots, Intermediates: x509.NewCertPool()}
		for _, intermediate := range state.PeerCertificates[1:] {
			options.Intermediates.AddCert(intermediate)
		}
		if _, err := leaf.Verify(options); err != nil {
			return &tls.CertificateVerificationError{UnverifiedCertificates: state.PeerCertificates, Err: err}
		}
		trusted.Store(leaf)
		return nil
	}
}
