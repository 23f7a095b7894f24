package hierarchy

import (
	"bytes"
	"crypto"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"io"
	"strings"

	"github.com/cloudflare/circl/sign/ed448"
	"github.com/miekg/dns"
)

type algorithm struct {
	number uint8
	bits   int
	// powerDNS is pdnsutil's name for it.
	powerDNS string
}

var algorithms = map[string]algorithm{
	"rsa1024": {dns.RSASHA256, 1024, "rsasha256"},
	"rsa2048": {dns.RSASHA256, 2048, "rsasha256"},
	"p256":    {dns.ECDSAP256SHA256, 256, "ecdsa256"},
	"p384":    {dns.ECDSAP384SHA384, 384, "ecdsa384"},
	"ed25519": {dns.ED25519, 256, "ed25519"},
	"ed448":   {dns.ED448, 456, "ed448"},
}

// The root has the real root's algorithm, whatever the zones below it have.
const rootAlgorithm = "rsa2048"

// key is a key pair that any zone can use.
type key struct {
	public  dns.DNSKEY
	private crypto.Signer
	tag     uint16
}

// newKey makes a key whose tag is not otherTag: a validator would try both keys, and verify twice.
func newKey(name string, flags, otherTag uint16) (key, error) {
	a, ok := algorithms[name]
	if !ok {
		return key{}, fmt.Errorf("there is no algorithm %q", name)
	}
	for {
		k := key{public: dns.DNSKEY{Flags: flags, Protocol: 3, Algorithm: a.number}}
		if a.number == dns.ED448 {
			public, private, err := ed448.GenerateKey(rand.Reader)
			if err != nil {
				return k, err
			}
			k.public.PublicKey, k.private = base64.StdEncoding.EncodeToString(public), ed448Signer{private}
		} else {
			private, err := k.public.Generate(a.bits)
			if err != nil {
				return k, fmt.Errorf("making a key for %s: %w", name, err)
			}
			k.private = private.(crypto.Signer)
		}
		// miekg/dns takes a tag of zero for none.
		k.tag = k.public.KeyTag()
		if k.tag != 0 && k.tag != otherTag {
			return k, nil
		}
	}
}

func (k key) dnskey(zone string, ttl uint32) *dns.DNSKEY {
	k.public.Hdr = header(zone, dns.TypeDNSKEY, ttl)
	return &k.public
}

func (k key) ds(zone string) *dns.DS { return k.dnskey(zone, day).ToDS(dns.SHA256) }

// sign completes a signature that has its signer's name and its times.
func (k key) sign(sig dns.RRSIG, set []dns.RR) (*dns.RRSIG, error) {
	sig.Hdr.Ttl, sig.KeyTag, sig.Algorithm = set[0].Header().Ttl, k.tag, k.public.Algorithm
	if sig.Algorithm == dns.ED448 {
		sig.Algorithm = dns.ED25519
	}
	err := sig.Sign(k.private, set)
	sig.Algorithm = k.public.Algorithm
	return &sig, err
}

// ed448Signer lets miekg/dns, which lacks Ed448, put the signed data in canonical form. It is told
// that the key is Ed25519, for which it also hands that data over whole.
type ed448Signer struct{ ed448.PrivateKey }

func (s ed448Signer) Sign(_ io.Reader, data []byte, _ crypto.SignerOpts) ([]byte, error) {
	data = bytes.Clone(data)
	data[2] = dns.ED448 // RFC 4034, 3.1: the algorithm follows the type covered.
	return ed448.Sign(s.PrivateKey, data, ""), nil
}

// RootKey is the root's key-signing key, as text.
type RootKey struct {
	// Anchor is its DS record.
	Anchor          string
	Public, Private string
}

// NewRootKey makes one.
func NewRootKey() (RootKey, error) {
	k, err := newKey(rootAlgorithm, dns.ZONE|dns.SEP, 0)
	if err != nil {
		return RootKey{}, err
	}
	ds := k.ds(".")
	return RootKey{
		Anchor: fmt.Sprintf(". IN DS %d %d %d %s", ds.KeyTag, ds.Algorithm, ds.DigestType, strings.ToUpper(ds.Digest)),
		Public: k.public.PublicKey, Private: k.public.PrivateKeyString(k.private),
	}, nil
}

func (r RootKey) key() (key, error) {
	k := key{public: dns.DNSKEY{Flags: dns.ZONE | dns.SEP, Protocol: 3, Algorithm: algorithms[rootAlgorithm].number, PublicKey: r.Public}}
	private, err := k.public.NewPrivateKey(r.Private)
	if err != nil {
		return k, fmt.Errorf("reading the root's key: %w", err)
	}
	k.private, k.tag = private.(crypto.Signer), k.public.KeyTag()
	return k, nil
}
