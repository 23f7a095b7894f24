package client

import (
	"context"
	"errors"
	"io"
	"net"
	"syscall"
	"testing"
	"time"

	"dnslab/internal/record/acted"
	"dnslab/internal/x/await"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func clock() func() float64 { return trial{started: time.Now()}.seconds }

// relayed returns the two ends of a connection through a new relay, once data has passed both ways.
func relayed(t *testing.T) (*relay, map[acted.Side]*net.TCPConn) {
	t.Helper()
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	r := must(newRelay(t.Context(), listener.Addr().String(), clock()))
	t.Cleanup(r.close)
	ends := map[acted.Side]*net.TCPConn{acted.Client: must(net.Dial("tcp", r.listener.Addr().String())).(*net.TCPConn)}
	ends[acted.Server] = must(listener.Accept()).(*net.TCPConn)
	for _, end := range ends {
		t.Cleanup(func() { end.Close() })
		_ = end.SetDeadline(time.Now().Add(time.Minute))
	}
	pass(t, ends[acted.Client], ends[acted.Server], "query")
	pass(t, ends[acted.Server], ends[acted.Client], "answer")
	return r, ends
}

func pass(t *testing.T, from, to net.Conn, text string) {
	t.Helper()
	must(io.WriteString(from, text))
	got := make([]byte, len(text))
	if _, err := io.ReadFull(to, got); err != nil || string(got) != text {
		t.Fatalf("read %q, %v; want %q", got, err, text)
	}
}

func wantEnd(t *testing.T, end net.Conn, want error) {
	t.Helper()
	if _, err := end.Read(make([]byte, 1)); !errors.Is(err, want) {
		t.Fatalf("the peer read %v, want %v", err, want)
	}
}

func wantClosed(t *testing.T, r *relay, side acted.Side, how string) {
	t.Helper()
	got, now, err := r.snapshot()
	if err != nil || len(got) != 1 || got[0].ClosedBy != side || got[0].How != how || got[0].ToSeconds < got[0].FromSeconds || got[0].ToSeconds > now {
		t.Fatalf("recorded %+v, %v; want one connection closed by %q with %q", got, err, side, how)
	}
}

func TestRelayPassesOnAndRecordsEachClose(t *testing.T) {
	for side, peer := range map[acted.Side]acted.Side{acted.Client: acted.Server, acted.Server: acted.Client} {
		t.Run(string(side)+" FIN", func(t *testing.T) {
			r, ends := relayed(t)
			_ = ends[side].CloseWrite()
			wantEnd(t, ends[peer], io.EOF)
			pass(t, ends[peer], ends[side], "half a connection still carries data")
			_ = ends[peer].SetLinger(0)
			ends[peer].Close()
			wantEnd(t, ends[side], syscall.ECONNRESET)
			wantClosed(t, r, side, "FIN")
		})
		t.Run(string(side)+" RST", func(t *testing.T) {
			r, ends := relayed(t)
			_ = ends[side].SetLinger(0)
			ends[side].Close()
			wantEnd(t, ends[peer], syscall.ECONNRESET)
			wantClosed(t, r, side, "RST")
		})
		t.Run(string(side)+" alert, overtaken by the peer's FIN", func(t *testing.T) {
			r, ends := relayed(t)
			pass(t, ends[side], ends[peer], "\x17\x03\x03\x00\x13nineteen bytes here")
			ends[peer].Close()
			wantEnd(t, ends[side], io.EOF)
			ends[side].Close()
			_ = await.Until(t.Context(), "the FIN", time.Minute, func(context.Context) error {
				if got, _, _ := r.snapshot(); got[0].How == "" {
					return errors.New("still open")
				}
				return nil
			})
			wantClosed(t, r, side, "FIN")
		})
	}
}

func TestOpenConnectionHasTheServersViewOfItsPort(t *testing.T) {
	r, ends := relayed(t)
	wantClosed(t, r, "", "")
	got, now, _ := r.snapshot()
	if port := ends[acted.Server].RemoteAddr().(*net.TCPAddr).Port; got[0].Port != port || got[0].ToSeconds != now {
		t.Errorf("recorded %+v at %v, want port %d and an end at that time", got[0], now, port)
	}
}

func TestUnreachableServerIsAnErrorAndNoConnection(t *testing.T) {
	// No server can listen on port 0.
	r := must(newRelay(t.Context(), "127.0.0.1:0", clock()))
	defer r.close()
	conn := must(net.Dial("tcp", r.listener.Addr().String()))
	defer conn.Close()
	wantEnd(t, conn, io.EOF)
	if got, _, err := r.snapshot(); err == nil || len(got) > 0 {
		t.Errorf("recorded %+v, %v", got, err)
	}
}
