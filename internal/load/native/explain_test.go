package native

import (
	"crypto/tls"
	"crypto/x509"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"dnslab/internal/load"
	"dnslab/internal/load/loadtest"
)

// serveTCP gives each connection on a loopback port to handle, with its number, and returns the address.
func serveTCP(t *testing.T, handle func(n int, conn *net.TCPConn)) string {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		for n := 0; ; n++ {
			conn, err := listener.AcceptTCP()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				handle(n, conn)
			}()
		}
	}()
	return listener.Addr().String()
}

// reflectStream answers each query on a stream with itself.
func reflectStream(conn net.Conn) {
	for query, err := readFrame(conn); err == nil; query, err = readFrame(conn) {
		_, _ = conn.Write(appendFrame(nil, asResponse(query)))
	}
}

// told is all that "dnslab load" would warn of.
func told(t *testing.T, spec load.Spec, words string) {
	t.Helper()
	all := strings.Join(load.Summarize(spec.Shape, send(t, spec), load.Distortion{}).Warnings, "\n")
	if !strings.Contains(all, words) || strings.Contains(all, "check that") {
		t.Errorf("the warnings should name %q and no other cause:\n%s", words, all)
	}
}

func briefly(transport load.Transport) load.Shape {
	return load.Shape{Transport: transport, Rate: 10, Duration: 200 * ms, Timeout: 2 * second}
}

func TestTLS12WithAnECDSACertificate(t *testing.T) {
	t.Parallel()
	server := loadtest.Start(t, loadtest.Options{TLS: func(c *tls.Config) {
		c.MaxVersion = tls.VersionTLS12
		// OpenSSL, unlike Go, wants the certificate's curve among the client's.
		certificate := c.Certificates[0]
		c.Certificates = nil
		c.GetCertificate = func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
			return &certificate, hello.SupportsCertificate(&certificate)
		}
	}})
	together(t, []load.Transport{load.DoT, load.DoH}, func(t *testing.T, transport load.Transport) {
		o := send(t, server.Spec(briefly(transport)))
		equal(t, "total", countsOf(o.Total), allAnswered(2))
		equal(t, "TLS", o.Connections.TLS, "TLS 1.2, X25519")
	})
}

func TestTLSFailuresAreNamed(t *testing.T) {
	t.Parallel()
	overTCP, all := []load.Transport{load.DoT, load.DoH}, load.Transports[2:]
	for _, c := range []struct {
		words      string
		transports []load.Transport
		change     func(*tls.Config)
	}{
		{"asks for a client certificate", all, func(c *tls.Config) { c.ClientAuth = tls.RequireAnyClientCert }},
		{"asks for a client certificate", overTCP, func(c *tls.Config) {
			c.ClientAuth, c.MaxVersion = tls.RequireAnyClientCert, tls.VersionTLS12
		}},
		{"neither TLS 1.2 nor", overTCP[:1], func(c *tls.Config) {
			c.MinVersion, c.MaxVersion = tls.VersionTLS10, tls.VersionTLS11
		}},
		{"no cipher or key exchange", all, func(c *tls.Config) { c.CurvePreferences = []tls.CurveID{tls.X25519MLKEM768} }},
		{"(ALPN)", []load.Transport{load.DoT, load.DoQ, load.DoH3}, func(c *tls.Config) { c.NextProtos = []string{"other"} }},
	} {
		server := loadtest.Start(t, loadtest.Options{TLS: c.change})
		together(t, c.transports, func(t *testing.T, transport load.Transport) {
			told(t, server.Spec(briefly(transport)), c.words)
		})
	}

	for words, seconds := range map[string]int64{"expired at 2001": 1e9, "not valid until 2286": 1e10} {
		from := time.Unix(seconds, 0)
		leaf := &x509.Certificate{Raw: []byte{0}, NotBefore: from, NotAfter: from.Add(time.Hour)}
		err := verifyOnce("dns.test", x509.NewCertPool())(tls.ConnectionState{PeerCertificates: []*x509.Certificate{leaf}})
		equal(t, explain(err), strings.Contains(explain(err), words), true)
	}
}

func TestAnotherProtocolOnThePortIsNamed(t *testing.T) {
	t.Parallel()
	saying := func(text string) string {
		return serveTCP(t, func(_ int, conn *net.TCPConn) {
			_, _ = conn.Write([]byte(text))
			_, _ = io.Copy(io.Discard, conn)
		})
	}
	type mixUp struct {
		words     string
		transport load.Transport
		server    string
	}
	together(t, []mixUp{
		{"speaks plain text", load.DoT, saying("")},
		{"HTTP without TLS", load.DoH, saying("HTTP/1.1 400 Bad Request\r\n\r\n")},
		{"speaks TLS", load.TCP, saying("\x15\x03\x01\x00\x02\x02\x46")},
		{"speaks HTTP", load.TCP, saying("\x00\x00\x00\x04\x00\x00\x00\x00\x00")},
	}, func(t *testing.T, c mixUp) {
		// A closed loop ends with its first queries, which leaves the handshake no time to spare.
		shape := load.Shape{Transport: c.transport, Duration: 100 * ms, Timeout: 2 * second}
		told(t, load.Spec{Server: c.server, Shape: shape}, c.words)
	})
}

func TestHTTPFailuresAreNamed(t *testing.T) {
	t.Parallel()
	for words, handler := range map[string]http.HandlerFunc{
		`content type "text/html"`: func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<html>") },
		"410 Gone":                 func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusGone) },
		"with INTERNAL_ERROR":      func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
	} {
		server := httptest.NewUnstartedServer(handler)
		server.EnableHTTP2 = true
		server.StartTLS()
		told(t, load.Spec{Server: server.Listener.Addr().String(), Insecure: true, Shape: briefly(load.DoH)}, words)
		server.Close()
	}
}

func TestATemplateIsExpanded(t *testing.T) {
	t.Parallel()
	server := loadtest.Start(t, loadtest.Options{})
	together(t, []string{"GET", "POST"}, func(t *testing.T, method string) {
		for _, path := range []string{"/dns-query{?dns}", "/dns-query?a=b{&dns}", "/dns-query?a=b"} {
			spec := server.Spec(briefly(load.DoH))
			spec.Method, spec.Path = method, path
			equal(t, path, countsOf(send(t, spec).Total), allAnswered(2))
		}
	})
}

func TestAStreamLimitIsNamed(t *testing.T) {
	t.Parallel()
	server := loadtest.Start(t, loadtest.Options{MaxStreams: 120, Fault: func(loadtest.Query) loadtest.Fault {
		return loadtest.Fault{Delay: 200 * time.Millisecond}
	}})
	together(t, []load.Transport{load.DoH, load.DoQ, load.DoH3}, func(t *testing.T, transport load.Transport) {
		o := send(t, server.Spec(load.Shape{Transport: transport, InFlight: 150, Duration: 100 * ms}))
		equal(t, "limit", o.Connections.StreamLimit, 120)
		warned(t, o, "The server's limit of 120 streams")
		o = send(t, server.Spec(load.Shape{Transport: transport, InFlight: 120, Duration: 100 * ms}))
		equal(t, "a limit that held nothing back", o.Connections.StreamLimit, 0)
	})
}

func TestAConnectionLimitIsNamed(t *testing.T) {
	t.Parallel()
	together(t, []string{"closes", "ignores"}, func(t *testing.T, manner string) {
		together(t, []load.Shape{{Rate: 100}, {}, {HoldIdle: true}}, func(t *testing.T, shape load.Shape) {
			address := serveTCP(t, func(n int, conn *net.TCPConn) {
				if n < 3 {
					reflectStream(conn)
				} else if manner == "ignores" {
					_, _ = io.Copy(io.Discard, conn)
				}
			})
			shape.Transport, shape.Connections, shape.Duration, shape.Timeout = load.TCP, 6, second, 1500*ms
			told(t, load.Spec{Server: address, Shape: shape}, "connection limit: it served 3 connections")
		})
	})
}

func TestOtherFaultsAreNoConnectionLimit(t *testing.T) {
	t.Parallel()
	together(t, []string{"loss", "outage"}, func(t *testing.T, fault string) {
		var asked atomic.Int64
		server := loadtest.Start(t, loadtest.Options{Fault: func(q loadtest.Query) loadtest.Fault {
			n := asked.Add(1)
			return loadtest.Fault{Drop: fault == "loss" && number(q)%7 == 0, HangUp: fault == "outage" && n > 20 && n < 60}
		}})
		shape := load.Shape{Transport: load.TCP, Connections: 6, Rate: 100, Duration: second, Timeout: second}
		o := send(t, server.Spec(shape))
		equal(t, "some went unanswered", o.Total.Unanswered() > 0, true)
		equal(t, "a limit is named", strings.Contains(strings.Join(o.Warnings, ""), "connection limit"), false)
	})
}
