package reflector

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"runtime"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// Run serves on the lab's ports until it fails. Its argument is the idle timeout, such as 600s.
func Run(args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("echo takes one idle timeout, such as 600s, and was given %q", args)
	}
	idle, err := time.ParseDuration(args[0])
	if err != nil {
		return fmt.Errorf("reading the idle timeout: %w", err)
	}
	streams, err := net.Listen("tcp4", fmt.Sprint(":", Port))
	if err != nil {
		return err
	}
	status, err := net.Listen("tcp4", StatusAddress)
	if err != nil {
		return err
	}
	return Serve(context.Background(), streams, status, idle)
}

// Serve answers on a TCP listener, and over UDP at the same address, until ctx ends or a socket fails.
// It closes both listeners. A connection lasts until its client ends it, or is quiet for the idle time.
func Serve(ctx context.Context, streams, status net.Listener, idle time.Duration) error {
	var overUDP, overTCP atomic.Int64
	serving, ctx := errgroup.WithContext(ctx)
	context.AfterFunc(ctx, func() {
		streams.Close()
		status.Close()
	})
	for range runtime.GOMAXPROCS(0) {
		serving.Go(func() error { return serveDatagrams(ctx, streams.Addr().String(), &overUDP) })
	}
	serving.Go(func() error { return serveStreams(streams, idle, &overTCP) })
	serving.Go(func() error {
		return http.Serve(status, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintf(w, "udp=%d\ntcp=%d\n", overUDP.Load(), overTCP.Load())
		}))
	})
	return serving.Wait()
}

// answer turns a query into a response with no records, by setting QR (RFC 1035, section 4.1.1). It
// reports whether the message was a query: answering a response could start an endless exchange.
func answer(message []byte) bool {
	const headerSize, flagQR = 12, 0x80
	if len(message) < headerSize || message[2]&flagQR != 0 {
		return false
	}
	message[2] |= flagQR
	return true
}
