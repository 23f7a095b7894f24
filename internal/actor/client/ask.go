package client

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"dnslab/internal/x/await"

	"github.com/miekg/dns"
)

// asker has a program look names up.
type asker interface {
	// address is where the program and the asker meet.
	address() string
	// ready reports whether the program takes look-ups, given its output so far.
	ready(output string) bool
	// ask does not wait for the answer.
	ask(ctx context.Context, name string) error
	answered() int
	close()
}

// script fetches each URL that it is sent. Timers in the page would be the browser's to slow down.
const script = `<!doctype html><title>dnslab</title><link rel="icon" href="data:,"><script>
new EventSource("/names").onmessage = event =>
  fetch(event.data, {mode: "no-cors", signal: AbortSignal.timeout(%d)}).catch(() => {})
</script>`

// page asks a browser. The names lead to loopback, so each fetch comes back here.
type page struct {
	server    http.Server
	port      int
	names     chan string
	listening atomic.Bool
	fetched   atomic.Int64
}

// backlog is how many look-ups a browser may fall behind before the trial fails.
const backlog = 1000

func newPage(siteDelay time.Duration) (*page, error) {
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	p := &page{port: listener.Addr().(*net.TCPAddr).Port, names: make(chan string, backlog)}
	mux := http.NewServeMux()
	mux.HandleFunc("/{$}", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, script, (siteDelay + 5*time.Second).Milliseconds())
	})
	mux.HandleFunc("/names", p.stream)
	mux.HandleFunc("/found", func(w http.ResponseWriter, r *http.Request) {
		p.fetched.Add(1)
		await.Event(r.Context(), time.After(siteDelay))
		w.WriteHeader(http.StatusNoContent)
	})
	p.server.Handler = mux
	// No name is used twice, so kept connections would only fill the browser's pool.
	p.server.SetKeepAlivesEnabled(false)
	go func() { _ = p.server.Serve(listener) }() // It ends when it is closed.
	return p, nil
}

func (p *page) stream(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/event-stream")
	p.listening.Store(true)
	for http.NewResponseController(w).Flush() == nil {
		select {
		case name := <-p.names:
			fmt.Fprintf(w, "data: http://%s:%d/found\n\n", name, p.port)
		case <-r.Context().Done():
			p.listening.Store(false)
			return
		}
	}
}

func (p *page) ask(_ context.Context, name string) error {
	if !p.listening.Load() {
		return errors.New("its page has closed, as it does when memory runs out")
	}
	select {
	case p.names <- name:
		return nil
	default:
		return fmt.Errorf("its page is %d look-ups behind: raise every", backlog)
	}
}

func (p *page) address() string   { return fmt.Sprintf("127.0.0.1:%d", p.port) }
func (p *page) ready(string) bool { return p.listening.Load() }
func (p *page) answered() int     { return int(p.fetched.Load()) }
func (p *page) close()            { p.server.Close() }

// stub asks a proxy over UDP, as a system's resolver library does.
type stub struct {
	proxy   string
	waiting sync.WaitGroup
	found   atomic.Int64
}

func (s *stub) ask(ctx context.Context, name string) error {
	conn, err := dns.Dial("udp", s.proxy)
	if err != nil {
		return err
	}
	s.waiting.Go(func() {
		defer conn.Close()
		defer context.AfterFunc(ctx, func() { conn.Close() })()
		reply, _, err := (&dns.Client{Timeout: 5 * time.Second}).ExchangeWithConn(new(dns.Msg).SetQuestion(dns.Fqdn(name), dns.TypeA), conn)
		if err == nil && len(reply.Answer) > 0 {
			s.found.Add(1)
		}
	})
	return nil
}

func (s *stub) address() string          { return s.proxy }
func (s *stub) ready(output string) bool { return strings.Contains(output, "live servers: 1") }
func (s *stub) answered() int            { return int(s.found.Load()) }
func (s *stub) close()                   { s.waiting.Wait() }
