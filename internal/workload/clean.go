package workload

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/miekg/dns"

	"dnslab/internal/load"
	"dnslab/internal/workload/capture"
	"dnslab/internal/workload/list"
)

// Form is a kind of file.
type Form string

const (
	// List is ASCII lines of "name TYPE". Flamethrower reads it too, unless Report.FlameUnknown names a type.
	List Form = "list"
	// FlameList is a List without the types that make Flamethrower exit. Those queries count as skipped.
	FlameList Form = "flame"
	// Capture is a plain pcap of UDP queries in time order, with a private address for each client and
	// nothing in a message that identifies one.
	Capture Form = "capture"
	// Messages is queries as they go on the wire, each after its length, as for dnsperf -B.
	Messages Form = "messages"
	// Log is a server's query log or dnstap, which are read and not written.
	Log Form = "log"
)

// FormFor is the form in which an engine reads the queries of a load.
func FormFor(shape load.Shape, engine load.Capabilities) Form {
	switch {
	case shape.Replay != nil && shape.Replay.Synthetic == nil:
		return Capture
	case engine.WholeQueries:
		return Messages
	case engine.CommonTypesOnly:
		return FlameList
	}
	return List
}

// FlameUnknown lists the workload's types that make Flamethrower exit.
func (r Report) FlameUnknown() (types []string) {
	for t := range r.Types {
		if !list.FlameKnows(t) {
			types = append(types, list.TypeName(t))
		}
	}
	slices.Sort(types)
	return types
}

// Clean writes the queries of the file at path to dst, with nothing that identifies a client.
// A list keeps the client subnets that were written in it.
func (o Options) Clean(ctx context.Context, dst io.Writer, path string, form Form) (Report, error) {
	return o.clean(ctx, dst, path, form, func(r *Reader) parts {
		if r.report.Format == listFormat {
			return partSubnet
		}
		return 0
	})
}

// Prepare writes the queries of the file at path to dst, in a form of FormFor that an engine cannot misread.
func (o Options) Prepare(ctx context.Context, dst io.Writer, path string, form Form) (Report, error) {
	return o.clean(ctx, dst, path, form, func(*Reader) parts {
		if form == Capture || form == Messages {
			return partSubnet | partCookie
		}
		return 0
	})
}

var errUntimed = errors.New(`this log has no times to replay: give a rate, or save it with them, as "kubectl logs --timestamps" does`)

func (o Options) clean(ctx context.Context, dst io.Writer, path string, form Form, keep func(*Reader) parts) (Report, error) {
	r, err := o.Open(ctx, path)
	if err != nil {
		return Report{}, err
	}
	defer r.Close()
	if form == Capture && r.report.Form == List {
		return Report{}, r.blame(errors.New(`a query list has no times or clients to replay: give a capture or a log, or make one from its names with "dnslab workload synth --names"`))
	}
	unnamed := false
	report, err := r.copyTo(dst, form, keep(r), func() (Query, error) {
		q, err := r.Next()
		for err == nil && o.LeaveOut != nil && o.LeaveOut(q) {
			q, err = r.Next()
		}
		if err == nil && o.Clients != nil {
			address := q.From().As16()
			_, err = o.Clients.Write(address[:])
			unnamed = unnamed || !q.Address.IsValid()
		}
		return q, err
	})
	report.notes.If(unnamed, "it does not name its clients, so its queries come from 127.0.0.1")
	return report, err
}

// copyTo writes the queries that next takes from r. The report counts those written, and all that was skipped on the way.
func (r *Reader) copyTo(dst io.Writer, form Form, keep parts, next func() (Query, error)) (Report, error) {
	if form == Capture && !r.Timed() {
		_, err := r.Next() // It may have no query at all.
		return Report{}, cmp.Or(err, r.blame(errUntimed))
	}
	written, err := write(dst, form, keep, r.report, next)
	report := r.report
	report.Queries, report.Clients, report.Types = written.Queries, written.Clients, written.Types
	report.Duration, report.LongestSilence = written.Duration, written.LongestSilence
	report.Transports, report.Subnets, report.dropped = written.Transports, written.Subnets, written.dropped
	for reason, n := range written.Reasons {
		report.skip(reason, n)
	}
	if err == nil && report.Queries == 0 {
		err = r.blame(fmt.Errorf("no query is left: %s", strings.Join(report.Warnings(), "; ")))
	}
	return report, err
}

// write copies queries, which come from a workload like source, until next returns io.EOF.
// Of the parts that may identify a client, it leaves only those in keep.
func write(dst io.Writer, form Form, keep parts, source Report, next func() (Query, error)) (report Report, err error) {
	report = newReport(source.Form)
	report.Timed = source.Timed
	out := bufio.NewWriterSize(dst, 64<<10)
	var packets *capture.Writer
	var message []byte
	if form == Capture {
		if packets, err = capture.NewWriter(out); err != nil {
			return report, err
		}
	} else if form != List && form != FlameList && form != Messages {
		return report, fmt.Errorf("%q is not a form of workload", form)
	}
	for {
		q, err := next()
		if errors.Is(err, io.EOF) {
			return report, out.Flush()
		} else if err != nil {
			return report, err
		}
		var had parts
		message, had = appendAnonymous(message[:0], q.Wire, keep)
		lost := had & identifying
		switch {
		case form == Capture:
			err = packets.Write(q.At, q.Sender, message)
		case form == Messages:
			_, err = out.Write(append(be.AppendUint16(out.AvailableBuffer(), uint16(len(message))), message...))
		case q.Class() != dns.ClassINET:
			report.skip(skipClass, 1)
			continue
		case form == FlameList && !list.FlameKnows(q.Type):
			report.skip(skipFlame+list.TypeName(q.Type), 1)
			continue
		default:
			line, ok := ListLine(q.Name, q.Type)
			if !ok {
				report.skip(skipBytes, 1)
				continue
			}
			if lost = had; q.Subnet != "" {
				lost = partSubnet // Its EDNS was only for that.
			}
			if q.Subnet != "" && keep&partSubnet != 0 {
				line = fmt.Sprintln(strings.TrimSpace(line), q.Subnet)
			}
			_, err = out.WriteString(line)
		}
		if err != nil {
			return report, err
		}
		report.count(q)
		report.dropped.add(lost &^ keep)
		if had&keep&partSubnet != 0 {
			report.Subnets++
		}
	}
}

// ListLine writes a question, whose name is as in a Query, if there is a way that all engines read alike.
// dnsperf 2.14 takes \DDD in base 7 and would send another name, so only \X is used.
func ListLine(name string, qtype uint16) (string, bool) {
	var b strings.Builder
	for i := 0; i < len(name); i++ {
		if name[i] != '\\' {
			b.WriteByte(name[i])
			continue
		}
		c, _ := strconv.Atoi(name[i+1 : i+4])
		if c <= ' ' || c > '~' {
			return "", false
		}
		b.Write([]byte{'\\', byte(c)})
		i += 3
	}
	// The final dot stays only where the rest would not read as a name: the root, or an address.
	name = strings.TrimSuffix(b.String(), ".")
	if !strings.ContainsAny(name[strings.LastIndexByte(name, '.')+1:], "abcdefghijklmnopqrstuvwxyz") {
		name = b.String()
	}
	return name + " " + list.ListedType(qtype) + "\n", true
}

// Sampled is the report on a sample, with the size of the whole that it was taken from.
type Sampled struct {
	Report
	OfQueries, OfClients int
}

// Sample writes all the queries of a share of a capture's clients, and none of the others'. A client's own
// repeats, and so the cache hits that they cause, survive. With one seed, a smaller sample is part of a larger one.
func (o Options) Sample(ctx context.Context, dst io.Writer, path string, form Form, share float64, seed uint64) (Sampled, error) {
	if !(share > 0 && share <= 1) {
		return Sampled{}, &InputError{path, fmt.Errorf("a sample's share must be above 0 and at most 1, not %v", share)}
	}
	if info, err := os.Stat(path); err == nil && info.Mode()&os.ModeNamedPipe != 0 {
		return Sampled{}, &InputError{path, errors.New("sampling reads the file twice, which a named pipe does not allow: give it as standard input, with -")}
	}
	whole, err := o.Inspect(ctx, path)
	if err != nil {
		return Sampled{}, err
	}
	if whole.Form == List {
		return Sampled{}, &InputError{path, errors.New("a query list has no clients to sample: give a capture or a log")}
	}
	wanted := int(math.Round(share * float64(whole.Clients)))
	if wanted == 0 {
		return Sampled{}, &InputError{path, fmt.Errorf("a share of %.3g is less than one of its %d clients: give at least 1/%[2]d", share, whole.Clients)}
	}
	rank := rand.New(rand.NewPCG(seed, 0)).Perm(whole.Clients)

	o.OnResponse = nil // It has seen them all.
	r, err := o.Open(ctx, path)
	if err != nil {
		return Sampled{}, err
	}
	defer r.Close()
	var clients senders[uint32, uint32]
	var start time.Duration
	report, err := r.copyTo(dst, form, 0, func() (Query, error) {
		for {
			q, err := r.Next()
			if err != nil {
				return q, err
			}
			// A capture that is still being written may have gained clients since the first pass.
			if int(q.Client) < len(rank) && rank[q.Client] < wanted {
				if len(clients.known) == 0 {
					start = q.At
				}
				q.At, q.Sender = q.At-start, clients.of(q.Client, func() uint32 { return q.Neighbour }, q.Transport)
				return q, nil
			}
		}
	})
	return Sampled{report, whole.Queries, whole.Clients}, err
}
