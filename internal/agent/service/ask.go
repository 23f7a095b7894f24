//go:build linux

package service

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"

	"github.com/miekg/dns"

	"dnslab/internal/agent"
	"dnslab/internal/load"
)

// Ask sends one query over UDP, TCP, DoT or DoH.
func (a *Agent) Ask(q agent.Question, reply *agent.Reply) error {
	query := new(dns.Msg).SetQuestion(dns.Fqdn(q.Name), q.Type)
	// Asks for the AD bit (RFC 6840, section 5.7) without the signatures, which might not fit.
	query.AuthenticatedData = true
	ctx, cancel := context.WithTimeout(a.ctx, q.Timeout)
	defer cancel()
	answer, err := exchange(ctx, q, query)
	if err != nil {
		return fmt.Errorf("asking %s over %s: %w", q.Server, q.Transport, err)
	}
	*reply = agent.Reply{Rcode: answer.Rcode, Records: len(answer.Answer), Authentic: answer.AuthenticatedData}
	return nil
}

func exchange(ctx context.Context, q agent.Question, query *dns.Msg) (*dns.Msg, error) {
	client := dns.Client{Net: string(q.Transport), Timeout: q.Timeout}
	if q.Transport.Encrypted() {
		config, err := trusting(q)
		if err != nil {
			return nil, err
		}
		client.Net, client.TLSConfig = "tcp-tls", config
	}
	if q.Transport != load.DoH {
		answer, _, err := client.ExchangeContext(ctx, query, q.Server)
		return answer, err
	}
	wire, err := query.Pack()
	if err != nil {
		return nil, err
	}
	if wire, err = fetch(ctx, "https://"+q.Server+load.DefaultPath, client.TLSConfig, wire); err != nil {
		return nil, err
	}
	answer := new(dns.Msg)
	return answer, answer.Unpack(wire)
}

func trusting(q agent.Question) (*tls.Config, error) {
	pem, err := os.ReadFile(q.CAFile)
	config := &tls.Config{RootCAs: x509.NewCertPool(), ServerName: q.ServerName}
	config.RootCAs.AppendCertsFromPEM(pem)
	return config, err
}
