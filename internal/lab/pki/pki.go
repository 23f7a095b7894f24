// Package pki makes the lab's private certificate authority and its server certificates.
package pki

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"time"

	"dnslab/internal/server"

	"github.com/moby/sys/atomicwriter"
)

const (
	lifetime = 365 * 24 * time.Hour
	// A certificate is replaced while it still outlasts the longest run.
	renewBefore = 30 * 24 * time.Hour
)

// Bundle holds PEM text. The authority's own key is thrown away, so trusting CA trusts these two alone.
type Bundle struct {
	CA         []byte
	ECDSA, RSA Pair
}

// Pair is a server's certificate and key.
type Pair struct {
	Cert, Key []byte
}

// Of returns the pair with a kind of key, "rsa" or else ECDSA, and the key's type in words.
func (b Bundle) Of(kind string) (pair Pair, words string) {
	if kind == "rsa" {
		return b.RSA, "RSA-2048"
	}
	return b.ECDSA, "ECDSA P-256"
}

// Ensure returns the bundle in dir, after making a new one if it is missing, damaged, near its end
// or lacks one of the addresses. Naming them spares a browser the look-up of its own resolver.
func Ensure(dir string, now time.Time, addresses ...string) (Bundle, error) {
	var b Bundle
	files := map[string]*[]byte{
		"ca.crt": &b.CA, "server.crt": &b.ECDSA.Cert, "server.key": &b.ECDSA.Key, "server-rsa.crt": &b.RSA.Cert, "server-rsa.key": &b.RSA.Key,
	}
	for name, into := range files {
		var err error
		if *into, err = os.ReadFile(filepath.Join(dir, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return Bundle{}, err
		}
	}
	if b.validAt(now, addresses...) && b.validAt(now.Add(renewBefore)) {
		return b, nil
	}
	var err error
	if b, err = issue(now, addresses); err != nil {
		return Bundle{}, fmt.Errorf("making certificates: %w", err)
	}
	for name, data := range files {
		if err := atomicwriter.WriteFile(filepath.Join(dir, name), *data, 0o600); err != nil {
			return Bundle{}, err
		}
	}
	return b, nil
}

func (b Bundle) validAt(at time.Time, addresses ...string) bool {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(b.CA)
	for _, p := range []Pair{b.ECDSA, b.RSA} {
		pair, err := tls.X509KeyPair(p.Cert, p.Key)
		if err != nil {
			return false
		}
		_, err = pair.Leaf.Verify(x509.VerifyOptions{DNSName: server.TLSName, Roots: roots, CurrentTime: at})
		for _, address := range addresses {
			err = errors.Join(err, pair.Leaf.VerifyHostname(address))
		}
		if err != nil {
			return false
		}
	}
	return true
}

func issue(now time.Time, addresses []string) (Bundle, error) {
	caKey, caErr := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	ecdsaKey, ecdsaErr := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	rsaKey, rsaErr := rsa.GenerateKey(rand.Reader, 2048)
	if err := errors.Join(caErr, ecdsaErr, rsaErr); err != nil {
		return Bundle{}, err
	}
	// A day back, since a virtual machine's clock can lag after its host has slept.
	from, until := now.Add(-24*time.Hour), now.Add(lifetime)
	ca := &x509.Certificate{
		Subject: pkix.Name{CommonName: "dnslab authority"}, NotBefore: from, NotAfter: until,
		IsCA: true, BasicConstraintsValid: true, MaxPathLenZero: true, KeyUsage: x509.KeyUsageCertSign,
	}
	leaf := &x509.Certificate{
		Subject: pkix.Name{CommonName: server.TLSName}, DNSNames: []string{server.TLSName}, NotBefore: from, NotAfter: until,
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	for _, address := range addresses {
		leaf.IPAddresses = append(leaf.IPAddresses, net.ParseIP(address))
	}
	encode := func(kind string, der []byte) []byte { return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}) }
	caDER, err := x509.CreateCertificate(rand.Reader, ca, ca, &caKey.PublicKey, caKey)
	certify := func(key crypto.Signer) Pair {
		leafDER, leafErr := x509.CreateCertificate(rand.Reader, leaf, ca, key.Public(), caKey)
		keyDER, keyErr := x509.MarshalPKCS8PrivateKey(key)
		err = errors.Join(err, leafErr, keyErr)
		return Pair{encode("CERTIFICATE", leafDER), encode("PRIVATE KEY", keyDER)}
	}
	b := Bundle{encode("CERTIFICATE", caDER), certify(ecdsaKey), certify(rsaKey)}
	return b, err
}
