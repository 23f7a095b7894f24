package native

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"

	"github.com/quic-go/quic-go"
	"github.com/quic-go/quic-go/http3"
	"github.com/quic-go/quic-go/qlog"
	"github.com/quic-go/quic-go/qlogwriter"

	"dnslab/internal/load"
)

func (r *run) dialQUIC(ctx context.Context, c *conn) (link, security, error) {
	t := c.slot.transport
	address, network := r.target.address(t), "udp6"
	if address.Addr().Is4() {
		network = "udp4"
	}
	socket, err := net.ListenUDP(network, localUDP(c.slot.source))
	if err != nil {
		return nil, security{}, err
	}
	transport := &quic.Transport{Conn: socket}
	release := func() {
		transport.Close()
		socket.Close()
	}
	// Closing idle connections is left to the shape and to the server.
	config := &quic.Config{HandshakeIdleTimeout: r.spec.Timeout.Std(), MaxIdleTimeout: load.MaxDuration}
	config.Tracer = func(context.Context, bool, quic.ConnectionID) qlogwriter.Trace {
		return streamLimitTrace(func(limit int) {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.learnStreamLimit(c, limit)
		})
	}
	session, err := transport.Dial(ctx, net.UDPAddrFromAddrPort(address), r.target.tlsFor(c), config)
	if err != nil {
		release()
		if timedOut(err) {
			err = errQUICSilence
		}
		return nil, security{}, err
	}
	l := &requestLink{run: r, conn: c, exchange: overQUIC(session), ended: session.Context().Done()}
	l.cause = func() error { return context.Cause(session.Context()) }
	var noError quic.ApplicationErrorCode
	if t == load.DoH3 {
		l.exchange = r.overHTTP3((&http3.Transport{DisableCompression: true}).NewClientConn(session))
		noError = quic.ApplicationErrorCode(http3.ErrCodeNoError)
	}
	l.hangUp = func() {
		_ = session.CloseWithError(noError, "")
		release()
	}
	return l, securityOf(session.ConnectionState().TLS), nil
}

// overQUIC returns the exchange of RFC 9250.
func overQUIC(session *quic.Conn) exchange {
	const requestCancelled = 3
	return func(ctx context.Context, query []byte, deliver func([]byte) bool) error {
		stream, err := session.OpenStreamSync(ctx)
		if err != nil {
			return err
		}
		defer context.AfterFunc(ctx, func() {
			stream.CancelWrite(requestCancelled)
			stream.CancelRead(requestCancelled)
		})()
		if _, err := stream.Write(appendFrame(nil, query)); err != nil {
			return asRefusal(err)
		}
		stream.Close()
		for more := true; more; {
			reply, err := readFrame(stream)
			if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
				return refusal{errors.New("the server ended their streams without a whole answer")}
			}
			if err != nil {
				return asRefusal(err)
			}
			more = deliver(reply)
		}
		// Reading to the end gives the stream back; the server ends it with its answer (section 4.2).
		_, _ = io.Copy(io.Discard, stream)
		return nil
	}
}

func readFrame(stream io.Reader) ([]byte, error) {
	var length [2]byte
	if _, err := io.ReadFull(stream, length[:]); err != nil {
		return nil, err
	}
	message := make([]byte, binary.BigEndian.Uint16(length[:]))
	_, err := io.ReadFull(stream, message)
	return message, err
}

// streamLimitTrace is told the server's limit on streams, which the library shows only to its log.
type streamLimitTrace func(limit int)

func (t streamLimitTrace) RecordEvent(event qlogwriter.Event) {
	if e, ok := event.(qlog.ParametersSet); ok && e.Initiator == qlog.InitiatorRemote {
		t(int(e.InitialMaxStreamsBidi))
	}
}

func (t streamLimitTrace) AddProducer() qlogwriter.Recorder { return t }

func (streamLimitTrace) Close() error { return nil }
