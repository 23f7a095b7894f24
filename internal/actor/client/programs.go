package client

import (
	"context"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"

	"dnslab/internal/x/command"
)

// program is a real client. Each keeps its defaults, but for what points it at the lab.
type program struct {
	binary  string
	browser bool
	// configure writes its settings and returns its arguments.
	configure func(ctx context.Context, s setup) ([]string, error)
}

var programs = map[string]program{
	"chromium":       {"chromium", true, configureChromium},
	"firefox":        {"firefox-esr", true, configureFirefox},
	"dnscrypt-proxy": {"/usr/sbin/dnscrypt-proxy", false, configureProxy},
}

// setup is what a program is told.
type setup struct {
	// home is an empty folder of its own.
	home, caFile string
	// server is the address of the DoH server. local is that of a browser's page, or where a proxy listens.
	server, local string
}

const dohPath = "/dns-query"

func (s setup) url() string { return "https://" + s.server + dohPath }

// trust makes an NSS store that holds the lab's CA.
func (s setup) trust(ctx context.Context, dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	_, err := command.Run(ctx, "certutil", "-d", "sql:"+dir, "-A", "-n", "dnslab", "-t", "C,,", "-i", s.caFile)
	return err
}

func (s setup) write(name, format string, args ...any) error {
	return os.WriteFile(filepath.Join(s.home, name), fmt.Appendf(nil, format, args...), 0o600)
}

func configureChromium(ctx context.Context, s setup) ([]string, error) {
	if err := s.trust(ctx, filepath.Join(s.home, ".pki/nssdb")); err != nil {
		return nil, err
	}
	// Its sandbox needs privileges that the pod lacks. The debugging port keeps it running once the page has loaded.
	return []string{"--headless", "--no-sandbox", "--remote-debugging-port=0", "--user-data-dir=" + s.home, "http://" + s.local},
		s.write("Local State", `{"dns_over_https": {"mode": "secure", "templates": %q}}`, s.url())
}

func configureFirefox(ctx context.Context, s setup) ([]string, error) {
	if err := s.trust(ctx, s.home); err != nil {
		return nil, err
	}
	// Mode 3 is DoH with no fallback.
	return []string{"--headless", "--no-remote", "--profile", s.home, "http://" + s.local}, s.write("user.js", `
user_pref("network.trr.mode", 3);
user_pref("network.trr.uri", %q);
user_pref("network.trr.useGET", false);
`, s.url())
}

func configureProxy(_ context.Context, s setup) ([]string, error) {
	// Left to itself, it would probe and ask public resolvers at the start.
	return []string{"-config", filepath.Join(s.home, "proxy.toml")}, s.write("proxy.toml", `
listen_addresses = [%q]
server_names = ["lab"]
netprobe_timeout = 0
bootstrap_resolvers = [%[1]q]

[static.lab]
stamp = %q
`, s.local, stamp(s.server))
}

// stamp is a DoH server's DNS stamp: the protocol, 8 bytes of properties, then the address, the
// certificate hashes (none), the host and the path, each after its length.
func stamp(address string) string {
	data := append([]byte{2}, make([]byte, 8)...)
	for _, field := range []string{address, "", address, dohPath} {
		data = append(append(data, byte(len(field))), field...)
	}
	return "sdns://" + base64.RawURLEncoding.EncodeToString(data)
}
