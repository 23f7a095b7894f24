package native

import (
	"bytes"
	"crypto/tls"
	"encoding/base64"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"

	"dnslab/internal/load"
	"dnslab/internal/load/loadtest"
)

// script is the server's side of an HTTP/2 connection, frame by frame.
type script struct {
	*http2.Framer
	block   bytes.Buffer
	encoder *hpack.Encoder
}

// scripted plays the server on each connection, after sending the settings, and returns a load that
// sends the given number of GETs at once.
func scripted(t *testing.T, queries int, play func(*script), settings ...http2.Setting) load.Spec {
	server := httptest.NewUnstartedServer(nil)
	server.EnableHTTP2 = true
	server.Config.TLSNextProto = map[string]func(*http.Server, *tls.Conn, http.Handler){
		"h2": func(_ *http.Server, conn *tls.Conn, _ http.Handler) {
			_, _ = io.CopyN(io.Discard, conn, int64(len(http2.ClientPreface)))
			s := &script{Framer: http2.NewFramer(conn, conn)}
			s.encoder, s.ReadMetaHeaders = hpack.NewEncoder(&s.block), hpack.NewDecoder(defaultTableSize, nil)
			_ = s.WriteSettings(settings...)
			play(s)
			_, _ = io.Copy(io.Discard, conn)
		},
	}
	server.StartTLS()
	t.Cleanup(server.Close)
	return load.Spec{
		Server: server.Listener.Addr().String(), Insecure: true, Queries: captureOf(t, queries, 1, every(0)),
		Shape: load.Shape{Transport: load.DoH, Method: "GET", Replay: &load.Replay{}, Timeout: 3 * second},
	}
}

// nextFrame returns the client's next frame of a type, or nil at the connection's end.
func nextFrame[F http2.Frame](s *script) (none F) {
	for frame, err := s.ReadFrame(); err == nil; frame, err = s.ReadFrame() {
		if wanted, ok := frame.(F); ok {
			return wanted
		}
	}
	return none
}

// request returns the stream of the next GET, and its answer.
func (s *script) request() (uint32, []byte) {
	frame := nextFrame[*http2.MetaHeadersFrame](s)
	if frame == nil {
		return 0, nil
	}
	_, text, _ := strings.Cut(frame.PseudoValue("path"), "dns=")
	query, _ := base64.RawURLEncoding.DecodeString(text)
	return frame.StreamID, asResponse(query)
}

// head sends names and values, split over two frames.
func (s *script) head(stream uint32, end bool, fields ...string) {
	for field := range slices.Chunk(fields, 2) {
		_ = s.encoder.WriteField(hpack.HeaderField{Name: field[0], Value: field[1]})
	}
	_ = s.WriteHeaders(http2.HeadersFrameParam{StreamID: stream, EndStream: end, BlockFragment: s.block.Next(1)})
	_ = s.WriteContinuation(stream, true, s.block.Next(s.block.Len()))
}

func (s *script) answer(stream uint32, reply []byte) {
	s.head(stream, false, ":status", "200", "content-type", mediaType)
	_ = s.WriteData(stream, true, reply)
}

func TestAResponseMayComeInAnyFrames(t *testing.T) {
	t.Parallel()
	o := send(t, scripted(t, 2, func(s *script) {
		first, reply := s.request()
		other, otherReply := s.request()
		_ = s.WritePing(false, [8]byte{7})
		if ping := nextFrame[*http2.PingFrame](s); ping == nil || !ping.IsAck() || ping.Data[0] != 7 {
			return
		}
		_ = s.WriteRawFrame(0xee, 0, 0, []byte("of an unknown type"))
		s.head(first, false, ":status", "103")
		s.head(first, false, ":status", "200")
		_ = s.WriteDataPadded(first, false, reply[:5], make([]byte, 9))
		s.answer(other, otherReply)
		_ = s.WriteData(first, false, reply[5:])
		s.head(first, true, "a-trailer", "1")
	}))
	equal(t, "total", countsOf(o.Total), allAnswered(2))
}

func TestGoAwaySparesTheAcceptedRequests(t *testing.T) {
	t.Parallel()
	o := send(t, scripted(t, firstStreamLimit+5, func(s *script) {
		stream, reply := s.request()
		_ = s.WriteGoAway(stream, http2.ErrCodeEnhanceYourCalm, nil)
		s.answer(stream, reply)
	}, http2.Setting{ID: http2.SettingMaxConcurrentStreams, Val: firstStreamLimit}))
	equal(t, "total", countsOf(o.Total), counts{Intended: 105, Sent: 105, Answered: 1, Aborted: 104})
	equal(t, "closed by the server", o.Connections.ClosedByServer, 1)
	warned(t, o, "GOAWAY with ENHANCE_YOUR_CALM")
}

func TestBrokenResponsesAreNamed(t *testing.T) {
	t.Parallel()
	for words, respond := range map[string]func(*script, uint32, []byte){
		"with REFUSED_STREAM": func(s *script, id uint32, _ []byte) {
			_ = s.WriteRSTStream(id, http2.ErrCodeRefusedStream)
		},
		"no HTTP status": func(s *script, id uint32, reply []byte) { _ = s.WriteData(id, true, reply) },
		"another length": func(s *script, id uint32, reply []byte) {
			s.head(id, false, ":status", "200", "content-length", "500")
			_ = s.WriteData(id, true, reply)
		},
		`content type "video/mp4"`: func(s *script, id uint32, _ []byte) {
			s.head(id, false, ":status", "200", "content-type", "video/mp4")
			for range 5 {
				_ = s.WriteData(id, false, make([]byte, defaultFrameSize))
			}
		},
		"frame too large": func(s *script, id uint32, _ []byte) { _ = s.WriteData(id, true, make([]byte, 1<<15)) },
		"broke the rules of HTTP/2": func(s *script, id uint32, _ []byte) {
			_ = s.WriteHeaders(http2.HeadersFrameParam{StreamID: id, EndHeaders: true, BlockFragment: []byte{0xfe}})
		},
	} {
		o := send(t, scripted(t, 1, func(s *script) {
			stream, reply := s.request()
			respond(s, stream, reply)
		}))
		equal(t, words, countsOf(o.Total), counts{Intended: 1, Sent: 1, Aborted: 1})
		warned(t, o, words)
	}
}

// The second query waits for the one stream, which the first gives up at its timeout.
func TestALostRequestFreesItsStream(t *testing.T) {
	t.Parallel()
	spec := scripted(t, 1, func(s *script) {
		lost, late := s.request()
		if reset := nextFrame[*http2.RSTStreamFrame](s); reset != nil && reset.StreamID == lost {
			s.answer(lost, late) // whose fields the next response refers to
			s.answer(s.request())
		}
	}, http2.Setting{ID: http2.SettingMaxConcurrentStreams, Val: 1})
	spec.Queries = captureOf(t, 2, 1, every(spec.Timeout.Std()/2))
	o := send(t, spec)
	equal(t, "total", countsOf(o.Total), counts{Intended: 2, Sent: 2, Answered: 1, Lost: 1})
	within(t, "latency, with the wait", o.Total.MeanLatencyMS, 500, 4000)
}

func TestABodyKeepsToItsStreamsWindow(t *testing.T) {
	t.Parallel()
	const window = 10
	var largest atomic.Int64
	spec := scripted(t, 1, func(s *script) {
		// The first may have left before the settings came.
		for n := 0; n < 2; n++ {
			var query []byte
			for data := nextFrame[*http2.DataFrame](s); data != nil; data = nextFrame[*http2.DataFrame](s) {
				query = append(query, data.Data()...)
				largest.Store(max(largest.Load(), int64(n*len(data.Data()))))
				if data.StreamEnded() {
					s.answer(data.StreamID, asResponse(query))
					break
				}
				_ = s.WriteWindowUpdate(data.StreamID, data.Length)
			}
		}
	}, http2.Setting{ID: http2.SettingInitialWindowSize, Val: window})
	spec.Method, spec.InFlight, spec.Queries = "POST", 1, captureOf(t, 2, 1, every(0))
	equal(t, "total", countsOf(send(t, spec).Total), allAnswered(2))
	equal(t, "largest frame", largest.Load(), window)
}

// Go's server ends a connection that oversteps its window, and stops sending at the end of the client's.
func TestTheConnectionsWindowsAreRenewed(t *testing.T) {
	t.Parallel()
	const queries, replySize = 3500, 6000
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		query, _ := io.ReadAll(r.Body)
		_, _ = w.Write(append(asResponse(query), make([]byte, replySize)...))
	}))
	server.EnableHTTP2 = true
	server.Config.HTTP2 = &http.HTTP2Config{MaxReceiveBufferPerConnection: defaultWindow, MaxConcurrentStreams: queries}
	server.StartTLS()
	defer server.Close()
	o := send(t, load.Spec{
		Server: server.Listener.Addr().String(), Insecure: true, Queries: captureOf(t, queries, 1, every(0)),
		Shape: load.Shape{Transport: load.DoH, Replay: &load.Replay{}, Timeout: 60 * second},
	})
	equal(t, "total", countsOf(o.Total), allAnswered(queries))
}

func TestALongPathTakesSeveralFrames(t *testing.T) {
	t.Parallel()
	spec := loadtest.Start(t, loadtest.Options{}).Spec(briefly(load.DoH))
	spec.Method, spec.Path = "GET", "/dns-query?a="+strings.Repeat("Z", 2*defaultFrameSize)
	equal(t, "total", countsOf(send(t, spec).Total), allAnswered(2))
}

func TestAPathIsItsTemplatesExpansion(t *testing.T) {
	query := []byte("\xfb\xff any query")
	for _, text := range []string{"", "/q?a=b", "/a%20b/{dns}/c", "/q{?x,dns,y}", "/{dns:3}{?dns}", "/{dns}{?dns}"} {
		template, err := load.ParsePath(text)
		if err != nil {
			t.Fatal(err)
		}
		equal(t, text, pathMaker(template)(query), template.Expand(query).RequestURI())
	}
}
