package native

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"mime"
	"net"
	"net/http"
	"strings"
	"sync"

	"github.com/miekg/dns"
	"golang.org/x/net/http2"

	"dnslab/internal/load"
)

const mediaType = "application/dns-message"

func (r *run) startHTTP2(ctx context.Context, c *conn, session *tls.Conn) (link, error) {
	if session.ConnectionState().NegotiatedProtocol != protocols[load.DoH] {
		return nil, errNoHTTP2
	}
	// To the library the connection is unencrypted, since it would otherwise insist on the bare *tls.Conn.
	watched := &frameWatcher{Conn: session, run: r, conn: c, in: bufio.NewReaderSize(session, 512)}
	transport := &http.Transport{
		DialContext:        func(context.Context, string, string) (net.Conn, error) { return watched, nil },
		Protocols:          new(http.Protocols),
		DisableCompression: true,
	}
	transport.Protocols.SetUnencryptedHTTP2(true)
	client, err := transport.NewClientConn(ctx, "http", r.target.address(load.DoH).String())
	if err != nil {
		return nil, err
	}
	ended := make(chan struct{})
	end := sync.OnceFunc(func() { close(ended) })
	client.SetStateHook(func(client *http.ClientConn) {
		if client.Err() != nil {
			end()
		}
	})
	return &requestLink{
		run: r, conn: c, exchange: r.overHTTP(client, load.DoH),
		ended: ended, cause: client.Err, hangUp: func() { client.Close() },
	}, nil
}

// frameWatcher passes HTTP/2 on to the library, and tells the run what the library keeps to itself: the
// server's limit on streams, and why the connection ended.
type frameWatcher struct {
	net.Conn
	run  *run
	conn *conn
	in   *bufio.Reader
	// left is how much of the current frame is unread.
	left int
}

func (w *frameWatcher) Read(p []byte) (int, error) {
	if w.left == 0 {
		if err := w.watch(); err != nil {
			w.run.noteReason(w.conn, err)
			return 0, err
		}
	}
	n, err := w.in.Read(p[:min(len(p), w.left)])
	w.left -= n
	return n, err
}

func (w *frameWatcher) watch() error {
	const frameHeaderSize = 9
	start, err := w.in.Peek(frameHeaderSize)
	if err != nil {
		return err
	}
	header, _ := http2.ReadFrameHeader(bytes.NewReader(start)) // fails only for want of bytes
	w.left = frameHeaderSize + int(header.Length)
	if header.Type != http2.FrameSettings && header.Type != http2.FrameGoAway {
		return nil
	}
	// A broken frame is for the library to report.
	whole, _ := w.in.Peek(min(w.left, w.in.Size()))
	framer := http2.NewFramer(nil, bytes.NewReader(whole))
	framer.SetMaxReadFrameSize(uint32(w.in.Size()))
	frame, _ := framer.ReadFrame()
	switch frame := frame.(type) {
	case *http2.SettingsFrame:
		if limit, ok := frame.Value(http2.SettingMaxConcurrentStreams); ok {
			w.run.learnStreamLimit(w.conn, int(limit))
		}
	case *http2.GoAwayFrame:
		if frame.ErrCode != http2.ErrCodeNo {
			w.run.noteReason(w.conn, goAway(frame.ErrCode))
		}
	}
	return nil
}

// overHTTP returns the exchange of RFC 8484.
func (r *run) overHTTP(client http.RoundTripper, t load.Transport) exchange {
	bare, get := r.target.url(t, nil), r.spec.Method == http.MethodGet
	header := http.Header{"Accept": {mediaType}, "User-Agent": {"dnslab"}}
	if !get {
		header.Set("Content-Type", mediaType)
	}
	return func(ctx context.Context, query []byte, deliver func([]byte) bool) error {
		request := (&http.Request{Method: http.MethodPost, URL: bare, Header: header}).WithContext(ctx)
		if get {
			request.Method, request.URL = http.MethodGet, r.target.url(t, query)
		} else {
			request.Body, request.ContentLength = io.NopCloser(bytes.NewReader(query)), int64(len(query))
		}
		response, err := client.RoundTrip(request)
		if err != nil {
			return asRefusal(err)
		}
		defer response.Body.Close()
		if code := response.StatusCode; code/100 != 2 {
			status := strings.TrimSpace(fmt.Sprint(code, " ", http.StatusText(code)))
			return refusal{fmt.Errorf("the server gave HTTP status %s for a %s of the path %s",
				status, request.Method, bare.Path)}
		}
		reply, err := io.ReadAll(io.LimitReader(response.Body, dns.MaxMsgSize))
		if err != nil {
			return asRefusal(err)
		}
		if !answers(reply, query) {
			kind, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
			if kind != mediaType {
				return refusal{fmt.Errorf("the server gave the content type %q for the path %s, and not %s",
					kind, bare.Path, mediaType)}
			}
		}
		if deliver(reply) {
			return refusal{errPartialTransfer}
		}
		return nil
	}
}
