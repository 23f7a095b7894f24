package standin

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"math/big"
	"time"

	"github.com/miekg/dns"
)

// Identity is a throwaway key, which signs the stand-in's zones and its certificates.
type Identity struct {
	// Key and Authority, its own certificate, are in DER.
	Key, Authority []byte
	// Public is as a DNSKEY record has it.
	Public string
}

// NewIdentity makes one that is valid for a month.
func NewIdentity() (Identity, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return Identity{}, err
	}
	authority := &x509.Certificate{
		SerialNumber: big.NewInt(1), Subject: pkix.Name{CommonName: "dnslab stand-in"}, IsCA: true, BasicConstraintsValid: true,
		KeyUsage: x509.KeyUsageCertSign, NotBefore: time.Now().AddDate(0, 0, -1), NotAfter: time.Now().AddDate(0, 1, 0),
	}
	private, privateErr := x509.MarshalECPrivateKey(key)
	signed, signErr := x509.CreateCertificate(rand.Reader, authority, authority, key.Public(), key)
	point, err := key.PublicKey.Bytes()
	if err := errors.Join(privateErr, signErr, err); err != nil {
		return Identity{}, err
	}
	// DNSSEC leaves out the byte that says how the point is written (RFC 6605, section 4).
	return Identity{private, signed, base64.StdEncoding.EncodeToString(point[1:])}, nil
}

// Anchor is what a validating resolver must trust in place of the real root's key.
func (i Identity) Anchor() *dns.DS { return i.keyOf(".").ToDS(dns.SHA256) }

// Bundle is what a client of DoT must trust, in PEM.
func (i Identity) Bundle() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: i.Authority})
}

func (i Identity) keyOf(zone string) *dns.DNSKEY {
	return &dns.DNSKEY{
		Hdr: header(zone, dns.TypeDNSKEY), Flags: dns.ZONE | dns.SEP, Protocol: 3, Algorithm: dns.ECDSAP256SHA256, PublicKey: i.Public,
	}
}
