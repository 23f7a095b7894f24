package standin

import (
	"crypto/x509"
	"testing"

	"github.com/miekg/dns"
)

func TestEveryAnswerHasAChainToTheAnchor(t *testing.T) {
	id, err := NewIdentity()
	if err != nil {
		t.Fatal(err)
	}
	s := &standIn{Config: Config{Identity: id}}
	s.key, _ = x509.ParseECPrivateKey(id.Key)
	ask := func(name string, rrtype uint16) *dns.Msg {
		return s.answer(new(dns.Msg).SetQuestion(name, rrtype).SetEdns0(1232, true))
	}
	var verify func(record, signature dns.RR)
	verify = func(record, signature dns.RR) {
		signer := signature.(*dns.RRSIG).SignerName
		key := ask(signer, dns.TypeDNSKEY).Answer[0].(*dns.DNSKEY)
		if err := signature.(*dns.RRSIG).Verify(key, []dns.RR{record}); err != nil {
			t.Fatalf("%v: %v", record, err)
		}
		ds := id.Anchor()
		if signer != "." {
			above := ask(signer, dns.TypeDS).Answer
			ds = above[0].(*dns.DS)
			verify(above[0], above[1])
		}
		if ds.Digest != key.ToDS(dns.SHA256).Digest {
			t.Errorf("%v is not of %v", ds, key)
		}
	}
	found, denied := ask("WWW.a.example.", dns.TypeA), ask("a.example.", dns.TypeMX)
	verify(found.Answer[0], found.Answer[1])
	verify(denied.Ns[0], denied.Ns[1])
	verify(denied.Ns[2], denied.Ns[3])
}
