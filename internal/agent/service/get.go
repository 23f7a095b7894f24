//go:build linux

package service

import (
	"bytes"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"time"
)

// Get is server.Get.
func (a *Agent) Get(address string, body *[]byte) error {
	u, err := url.Parse(address)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(a.ctx, 10*time.Second)
	defer cancel()
	switch u.Scheme {
	case "file":
		*body, err = os.ReadFile(u.Path)
	case "unix":
		*body, err = converse(ctx, u.Path, u.Query().Get("send"), u.Query().Get("until"))
	default:
		*body, err = fetch(ctx, address, nil, nil)
	}
	return err
}

// fetch gets a page, or posts a DNS query to it.
func fetch(ctx context.Context, address string, config *tls.Config, query []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, bytes.NewReader(query))
	if err != nil {
		return nil, err
	}
	if query != nil {
		request.Method = http.MethodPost
		request.Header.Set("Content-Type", "application/dns-message")
	}
	// The engine may put a proxy into a container's environment. Nothing in the lab is behind it.
	transport := http.Transport{
		TLSClientConfig: config, ForceAttemptHTTP2: true, DisableKeepAlives: true, DisableCompression: true,
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", request.URL, err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s: %s", request.URL, response.Status)
	}
	return io.ReadAll(response.Body)
}

func converse(ctx context.Context, path, text, until string) ([]byte, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", path)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	if _, err := io.WriteString(conn, text); err != nil {
		return nil, err
	}
	if until == "" {
		return io.ReadAll(conn)
	}
	var reply []byte
	for part := make([]byte, 64<<10); !bytes.HasSuffix(reply, []byte(until)); {
		n, err := conn.Read(part)
		if err != nil {
			return nil, fmt.Errorf("reading from %s: %w", path, err)
		}
		reply = append(reply, part[:n]...)
	}
	return reply, nil
}
