// Package standin answers in place of every server that a user's configuration names: forwarders,
// primaries and the root. It runs in the agent. compose/custom/network.sh leads their packets here.
package standin

import (
	"crypto/ecdsa"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"math/big"
	"net"
	"net/http"
	"os"
	"sync"
	"sync/atomic"

	"github.com/miekg/dns"
	"golang.org/x/sync/errgroup"
)

// Its ports are unusual ones, since it shares them with the user's server.
const (
	Port       = 15353
	tlsPort    = 15853
	StatusPort = 15380
)

// Address is the one that it gives for every name. No filter of private or bogus addresses lists
// this range, which is no longer in use (RFC 7526).
const Address = "192.88.99.53"

// Config is what it must know of the configuration that it serves.
type Config struct {
	Identity
	// Secrets holds the TSIG keys by name.
	Secrets map[string]string
	// Empty names the zones that it transfers with no records, since any would be a rule.
	Empty []string
	// Addresses go into its certificate, for a client that asks for no name.
	Addresses []net.IP
}

type standIn struct {
	Config
	key     *ecdsa.PrivateKey
	queries atomic.Int64
	// signatures and certificates are made once each.
	signatures, certificates sync.Map
}

// Serve answers until it is killed. The file holds a Config.
func Serve(file string) error {
	s := new(standIn)
	text, err := os.ReadFile(file)
	if err == nil {
		err = json.Unmarshal(text, &s.Config)
	}
	if err == nil {
		s.key, err = x509.ParseECPrivateKey(s.Key)
	}
	if err != nil {
		return fmt.Errorf("reading %s: %w", file, err)
	}
	var listening errgroup.Group
	for _, host := range []string{"127.0.0.1", "::1"} {
		for network, port := range map[string]int{"udp": Port, "tcp": Port, "tcp-tls": tlsPort} {
			started := make(chan error, 1)
			server := &dns.Server{
				Addr: net.JoinHostPort(host, fmt.Sprint(port)), Net: network, Handler: s, TsigSecret: s.Secrets,
				TLSConfig: &tls.Config{GetCertificate: s.certificate, NextProtos: []string{"dot"}}, MaxTCPQueries: -1,
				UDPSize: dns.DefaultMsgSize, NotifyStartedFunc: func() { started <- nil },
			}
			go func() { started <- server.ListenAndServe() }()
			listening.Go(func() error { return <-started })
		}
	}
	if err := listening.Wait(); err != nil {
		return err
	}
	// The count comes last, so whoever can read it knows that all else is ready.
	status := func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintf(w, "queries=%d\n", s.queries.Load()) }
	return http.ListenAndServe(fmt.Sprint("127.0.0.1:", StatusPort), http.HandlerFunc(status))
}

// ServeDNS implements dns.Handler.
func (s *standIn) ServeDNS(w dns.ResponseWriter, query *dns.Msg) {
	s.queries.Add(1)
	reply := s.answer(query)
	if t := query.IsTsig(); t != nil && w.TsigStatus() == nil {
		reply.SetTsig(t.Hdr.Name, t.Algorithm, t.Fudge, int64(t.TimeSigned))
	}
	_ = w.WriteMsg(reply) // Its client may have gone.
}

// certificate names whatever the client asks for.
func (s *standIn) certificate(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
	if made, ok := s.certificates.Load(hello.ServerName); ok {
		return made.(*tls.Certificate), nil
	}
	authority, err := x509.ParseCertificate(s.Authority)
	if err != nil {
		return nil, err
	}
	leaf := &x509.Certificate{
		SerialNumber: big.NewInt(2), NotBefore: authority.NotBefore, NotAfter: authority.NotAfter,
		DNSNames: []string{"stand-in.invalid"}, IPAddresses: s.Addresses,
	}
	leaf.Subject.CommonName = "stand-in"
	if hello.ServerName != "" {
		leaf.DNSNames = []string{hello.ServerName}
	}
	signed, err := x509.CreateCertificate(rand.Reader, leaf, authority, s.key.Public(), s.key)
	if err != nil {
		return nil, err
	}
	made := &tls.Certificate{Certificate: [][]byte{signed}, PrivateKey: s.key}
	s.certificates.Store(hello.ServerName, made)
	return made, nil
}
