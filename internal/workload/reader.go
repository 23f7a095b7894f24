package workload

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"dnslab/internal/load"
	"dnslab/internal/workload/capture"
	"dnslab/internal/workload/list"
	"dnslab/internal/workload/querylog"
)

// Options change how a file is read. The zero value is right for most.
type Options struct {
	// Port is the servers' port in a capture, or in Zeek's log. 0 means 53.
	Port    uint16
	Columns load.Columns
	// OnResponse is given each recorded response, in the file's order. wire is valid during the call only.
	OnResponse func(wire []byte)
	// LeaveOut tells the queries that Prepare passes over.
	LeaveOut func(Query) bool
	// Clients is given the address that each query of Prepare is to be sent from, as 16 bytes.
	Clients io.Writer
	// onRow is given each row of a list, which then stands for one query whatever its count.
	onRow func(list.Question)
}

// Reader yields the queries of a list, a capture or a log.
type Reader struct {
	path    string
	options Options
	in      *input
	report  Report
	// next gives a query without its name and type.
	next func() (Query, error)
	// sorter is nil for what streams.
	sorter *sorter
	err    error
}

// Open opens a file of any format, compressed or not, whatever its name.
// Lists and cleaned captures stream. Any other capture, and a log, is read through and sorted first, in bounded memory.
// Reading stops when ctx ends.
func (o Options) Open(ctx context.Context, path string) (*Reader, error) {
	in, err := openInput(ctx, path)
	if err != nil {
		return nil, &InputError{path, err}
	}
	o.Port = cmp.Or(o.Port, 53)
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

// The formats that are no text log.
const (
	listFormat, binaryFormat = "list", "dnsperf-binary"
	pcapFormat, dnstapFormat = "pcap", "dnstap"
)

// Formats lists what load.Columns.Format can be.
func Formats() []string {
	names := []string{listFormat, binaryFormat, pcapFormat, dnstapFormat, "pihole"}
	for _, f := range querylog.Formats {
		names = append(names, f.Name)
	}
	return slices.Sorted(slices.Values(names))
}

func (r *Reader) start() error {
	content := bufio.NewReaderSize(r.in, querylog.HeadBytes)
	head, _ := content.Peek(querylog.HeadBytes)
	format, err := r.options.format(head)
	if err != nil {
		return r.blame(cmp.Or(r.in.fatal(), err))
	}
	r.report.Format = format
	switch format {
	case listFormat:
		return r.startList(content)
	case binaryFormat:
		r.next = r.framed(content)
		return nil
	case pcapFormat:
		return r.startCapture(content, capture.IsOrdered(head))
	case dnstapFormat:
		tap := querylog.NewDnstap(content)
		return r.startLog(tap.Next, &tap.Findings, func() {
			r.report.skip(skipSentOn, tap.Upstream)
			r.report.skip(skipNoMessage, tap.Empty)
		})
	}
	kind, _ := querylog.Named(format)
	log := kind.NewReader(content, r.options.Port)
	return r.startLog(log.Next, &log.Findings, func() {})
}

// format returns the one that the user named, or else the one that a file's start shows.
func (o Options) format(head []byte) (string, error) {
	named, columns := o.Columns.Format, o.Columns
	columns.Format = ""
	switch {
	case named != "" && !slices.Contains(Formats(), named):
		return "", fmt.Errorf("the format %q is unknown: choose from %v", named, Formats())
	case named != "":
		return named, nil
	case capture.Is(head):
		return pcapFormat, nil
	case querylog.IsDnstap(head):
		return dnstapFormat, nil
	case len(head) > 2 && questionEnd(head[2:min(len(head), 2+int(be.Uint16(head)))]) > 0:
		return binaryFormat, nil
	}
	log, line, err := querylog.Detect(head)
	if line == 0 || columns != (load.Columns{}) {
		return listFormat, nil
	}
	// Below a header, a cell may well quote a log.
	if table, _ := list.NewReader(bytes.NewReader(head), columns); table != nil && table.HeaderLine > 0 && table.HeaderLine < line {
		return listFormat, nil
	}
	return log.Name, err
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

// Form says what kind of file it is.
func (r *Reader) Form() Form { return r.report.Form }

// Timed reports whether the queries have times, and so can be replayed.
func (r *Reader) Timed() bool { return r.report.Timed }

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
	q, r.err = r.next()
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
