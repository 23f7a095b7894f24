package workload

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"time"

	"github.com/miekg/dns"

	"dnslab/internal/load"
	"dnslab/internal/workload/capture"
	"dnslab/internal/workload/list"
)

// Options change how a file is read. The zero value is right for most.
type Options struct {
	// Port is the servers' port in a capture. 0 means 53.
	Port    uint16
	Columns load.Columns
	// OnResponse is given each response in a capture, in the file's order. wire is valid during the call only.
	OnResponse func(wire []byte)
}

// Reader yields the queries of a list or a capture.
type Reader struct {
	path    string
	options Options
	in      *input
	report  Report
	err     error

	list *list.Reader
	// question gives the next of a list, once the first has been asked for.
	question func() (list.Question, error)
	buffer   [512]byte

	capture *capture.Reader
	// sorter is nil for a cleaned capture, which is in order already.
	sorter *sorter
	routes *routes
	// upstream says by route which queries are a resolver's own. A cleaned capture has none.
	upstream []bool
	// clients numbers the sources in order of time.
	clients     numbering[netip.Addr]
	first, last int64
}

// Open opens a list or a capture, compressed or not, whatever its name.
// Lists and cleaned captures stream. Any other capture is read through and sorted first, in bounded memory.
// Reading stops when ctx ends.
func (o Options) Open(ctx context.Context, path string) (*Reader, error) {
	in, err := openInput(ctx, path)
	if err != nil {
		return nil, &InputError{path, err}
	}
	r := &Reader{path: path, options: o, in: in, report: newReport(List)}
	r.report.Compression = in.compression
	if err := r.start(); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// Inspect reads a whole file and reports on it.
func (o Options) Inspect(ctx context.Context, path string) (Report, error) {
	r, err := o.Open(ctx, path)
	if err != nil {
		return Report{}, err
	}
	defer r.Close()
	err = Each(r.Next, func(Query) {})
	return r.report, err
}

// Each visits all that next gives before io.EOF, and returns any other error.
func Each[T any](next func() (T, error), visit func(T)) error {
	for {
		item, err := next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		visit(item)
	}
}

func (r *Reader) start() (err error) {
	content := bufio.NewReaderSize(r.in, 64<<10)
	head, _ := content.Peek(headBytes)
	if !capture.Is(head) {
		if err = refuseBinary(head); err == nil {
			r.list, err = list.NewReader(content, r.options.Columns)
		}
		if err != nil {
			return r.blame(cmp.Or(r.in.fatal(), err))
		}
		r.report.HeaderLine, r.report.notes = r.list.HeaderLine, r.list.Notes
		return nil
	}
	ordered := capture.IsOrdered(head)
	if r.options.Port == 0 || ordered {
		r.options.Port = 53
	}
	r.report.Form, r.clients = Capture, numbering[netip.Addr]{}
	if r.capture, err = capture.NewReader(content, r.options.Port); err != nil {
		return r.blame(cmp.Or(r.in.fatal(), err))
	}
	if ordered {
		return nil
	}
	r.sorter, r.routes = &sorter{runBytes: 8 << 20}, newRoutes()
	for {
		m, err := r.nextCaptured()
		if errors.Is(err, io.EOF) {
			r.upstream = r.routes.upstream()
			return r.sorter.finish()
		} else if err != nil {
			return err
		}
		recursive := m.Wire[2]&1 != 0
		rec := record{m.Time, r.routes.add(route{m.From, m.To}, recursive), m.Wire}
		if err := r.sorter.add(rec); err != nil {
			return err
		}
	}
}

// InputError says that a file cannot serve as a workload, which is the user's to mend.
type InputError struct {
	Path string
	Err  error
}

func (e *InputError) Error() string { return e.Path + ": " + e.Err.Error() }
func (e *InputError) Unwrap() error { return e.Err }

func (r *Reader) blame(err error) error {
	if stop := r.in.ctx.Err(); stop != nil {
		return stop
	}
	return &InputError{r.path, err}
}

// Form says whether the file is a List or a Capture.
func (r *Reader) Form() Form { return r.report.Form }

// Close releases the file.
func (r *Reader) Close() error {
	if r.sorter != nil {
		r.sorter.close()
	}
	return r.in.Close()
}

// Next returns the next query, and io.EOF after the last. A file without any gives an error that says why.
func (r *Reader) Next() (q Query, err error) {
	if r.err != nil {
		return Query{}, r.err
	}
	if r.list != nil {
		q.Wire, r.err = r.nextListed()
	} else {
		q, r.err = r.nextTimed()
	}
	if errors.Is(r.err, io.EOF) && r.report.Queries == 0 {
		r.err = r.blame(r.report.whyEmpty(r.options.Port))
	}
	if r.err != nil {
		return Query{}, r.err
	}
	q.Name, q.Type = question(q.Wire)
	r.report.count(q)
	return q, nil
}

func (r *Reader) nextListed() (wire []byte, err error) {
	if r.question == nil && !r.list.Counted() {
		r.question = r.nextQuestion
	} else if r.question == nil {
		if r.question, err = r.spread(); err != nil {
			return nil, err
		}
	}
	q, err := r.question()
	if err != nil {
		return nil, err
	}
	if wire, err = pack(r.buffer[:], q.Name, q.Type); err != nil {
		return nil, r.blame(fmt.Errorf("%q: %w", q.Name, err))
	}
	return wire, nil
}

// nextQuestion returns the question of the next line that has one.
func (r *Reader) nextQuestion() (list.Question, error) {
	for {
		q, err := r.list.Next()
		if err == nil {
			return q, nil
		}
		if problem, ok := errors.AsType[list.Problem](err); ok {
			r.report.addProblem(problem)
		} else if errors.Is(err, io.EOF) || errors.Is(err, r.in.err) {
			return q, r.end(err)
		} else {
			return q, r.blame(err)
		}
	}
}

// end turns what stopped the reading into io.EOF, with a warning if it was damage, or into a real error.
func (r *Reader) end(err error) error {
	switch {
	case r.in.fatal() != nil:
		return r.blame(r.in.fatal())
	case errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(r.in.err, io.ErrUnexpectedEOF):
		r.report.Damage = "the file is cut off"
	case !errors.Is(err, io.EOF):
		r.report.Damage = fmt.Sprintf("the file is damaged (%v)", err)
	}
	return io.EOF
}

func (r *Reader) nextTimed() (Query, error) {
	next := r.nextSorted
	if r.sorter == nil {
		next = r.nextCaptured
	}
	m, err := next()
	if err != nil {
		return Query{}, err
	}
	if r.report.Queries == 0 {
		r.first = m.Time
	}
	r.last = max(r.last, m.Time)
	return Query{At: time.Duration(r.last - r.first), Client: r.clients.of(m.From), Wire: m.Wire}, nil
}

// nextSorted returns the next query of a client, in order of time.
func (r *Reader) nextSorted() (capture.Message, error) {
	for {
		rec, err := r.sorter.next()
		if (r.report.Queries+r.report.Skipped)%4096 == 0 {
			err = cmp.Or(err, r.in.ctx.Err())
		}
		if err != nil {
			return capture.Message{}, err
		}
		if !r.upstream[rec.route] {
			return capture.Message{Time: rec.time, From: r.routes.all[rec.route].from, Wire: rec.wire}, nil
		}
		r.report.skip(skipUpstream, 1)
	}
}

// nextCaptured returns the next query in the file's order.
func (r *Reader) nextCaptured() (capture.Message, error) {
	for {
		m, err := r.capture.Next()
		if err != nil {
			r.report.addLosses(r.capture.Losses)
			return m, r.end(err)
		}
		if m.Wire = r.accept(m); m.Wire != nil {
			return m, nil
		}
	}
}

// accept returns the query that a message holds, or nil.
func (r *Reader) accept(m capture.Message) []byte {
	wire, end := m.Wire, questionEnd(m.Wire)
	response := len(wire) > 2 && wire[2]&0x80 != 0
	switch {
	case response && m.FromServer && len(wire) >= headerBytes:
		r.report.Responses[RcodeName(int(wire[3]&15))]++
		if r.options.OnResponse != nil && end > 0 {
			r.options.OnResponse(wire)
		}
	case !m.ToServer || response && (m.FromServer || end > 0):
	case end == 0 && m.Cut:
		r.report.skip(skipCut, 1)
	case end == 0 || len(wire) > capture.MaxQueryBytes:
		r.report.skip(skipMalformed, 1)
	case wire[2]>>3 != dns.OpcodeQuery:
		r.report.skip(skipOpcode, 1)
	case m.Cut:
		r.report.Shortened++
		clear(wire[6:headerBytes])
		return wire[:end]
	default:
		return wire
	}
	return nil
}
