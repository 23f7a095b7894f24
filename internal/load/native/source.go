package native

import (
	"cmp"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"encoding/base32"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"time"

	"dnslab/internal/load"
	"dnslab/internal/workload"
	"dnslab/internal/workload/capture"
	"dnslab/internal/workload/wire"
)

// planned is a query that has yet to leave. Its wire is valid until the source's next call.
type planned struct {
	at time.Duration
	sender
	wire []byte
}

// sender is a client, with its recorded address if it is to ask from that.
type sender struct {
	capture.Sender
	address netip.Addr
}

// source gives a load's queries in order of time, and then io.EOF.
type source interface {
	next() (planned, error)
	close()
}

func openSource(ctx context.Context, spec load.Spec) (source, error) {
	reader, err := workload.Options{}.Open(ctx, spec.Queries)
	if err != nil {
		return nil, err
	}
	file := &recording{spec: spec, reader: reader, clients: map[netip.Addr]uint32{}}
	if spec.FromClients {
		file.addresses, err = os.ReadFile(spec.Clients)
	}
	if err == nil {
		err = file.read()
	}
	if err != nil {
		file.close()
		return nil, err
	}
	if spec.Replay != nil && spec.Replay.Synthetic == nil {
		if !reader.Timed() {
			file.close()
			return nil, fmt.Errorf("%s is a query list, which has no timing to replay: give a capture, or set a rate", spec.Queries)
		}
		return file, nil
	}

	defer file.close()
	file.spec.Replay = nil // it is read as a list, whole
	questions, err := readQuestions(file, spec.FromClients)
	switch {
	case err != nil:
		return nil, err
	case spec.Replay != nil:
		return newSynthetic(spec, questions), nil
	}
	// Generators that share a load start apart in the list, and have arrivals of their own.
	spec.Seed ^= uint64(spec.Part) << 48
	first := len(questions.starts) * spec.Part / max(1, spec.Parts)
	return &list{questions: questions, spec: spec, index: first}, nil
}

// questions holds a file's queries ready to send, each after its length.
type questions struct {
	packed []byte
	starts []int
	// senders is empty unless each goes from its client.
	senders []sender
}

// A loop from the recorded clients takes the file's queries up to one of these. Each client needs a socket.
const loopQueries, loopClients = 200_000, 10_000

func readQuestions(file source, fromClients bool) (q questions, err error) {
	next := func() (planned, error) {
		p, err := file.next()
		if fromClients && (len(q.starts) == loopQueries || p.Client == loopClients) {
			return p, io.EOF
		}
		return p, err
	}
	err = workload.Each(next, func(p planned) {
		q.starts, q.packed = append(q.starts, len(q.packed)), appendFrame(q.packed, p.wire)
		if fromClients {
			q.senders = append(q.senders, p.sender)
		}
	})
	return q, err
}

func (q *questions) wire(i int) []byte {
	wire, _, _ := cutFrame(q.packed[q.starts[i]:])
	return wire
}

func (*questions) close() {}

// list goes round a file's queries.
type list struct {
	questions
	spec  load.Spec
	index int
	n     int64
	at    time.Duration
}

func (l *list) next() (planned, error) {
	if l.spec.HoldIdle && l.n == int64(l.spec.Connections) {
		return planned{}, io.EOF
	}
	p := planned{wire: l.wire(l.index)}
	if l.senders != nil {
		p.sender = l.senders[l.index]
	}
	l.index++
	if l.index == len(l.starts) {
		l.index = 0
	}
	l.at = dueAt(&l.spec.Shape, l.spec.Seed, l.n, l.at)
	l.n++
	p.at = l.at
	return p, nil
}

// synthetic makes its traffic as it is sent. Clients that are not kept cost nothing.
type synthetic struct {
	questions
	// ask is nil if this generator has none of the clients.
	ask func() workload.Ask
}

func newSynthetic(spec load.Spec, q questions) *synthetic {
	y := spec.Replay.Synthetic
	population := cmp.Or(y.Clients, load.DefaultClients)
	var clients []uint32
	for client := range uint32(population) {
		if keeps(&spec, capture.Sender{Client: client, Neighbour: client}) {
			clients = append(clients, client)
		}
	}
	s := &synthetic{questions: q}
	if len(clients) > 0 {
		s.ask = workload.Crowd{
			Seed: spec.Seed, ClientRate: float64(y.Rate) * cmp.Or(spec.Replay.Speed, 1) / float64(population),
			Questions: len(q.starts), Zipf: cmp.Or(y.Zipf, 1), Swing: float64(y.Swing), Period: y.Period.Std(),
		}.Start(clients)
	}
	return s
}

func (s *synthetic) next() (planned, error) {
	if s.ask == nil {
		return planned{}, io.EOF
	}
	ask := s.ask()
	from := sender{Sender: capture.Sender{Client: ask.Client, Neighbour: ask.Client}}
	return planned{at: ask.At, sender: from, wire: s.wire(ask.Question)}, nil
}

// recording streams a file from disk, once.
type recording struct {
	spec   load.Spec
	reader *workload.Reader
	// ahead is the first query, which was read to check the file, and afterwards the latest.
	ahead    workload.Query
	begun    bool
	playedNS float64
	// addresses is what is left of Spec.Clients, and clients numbers those that have been read.
	addresses []byte
	clients   map[netip.Addr]uint32
}

// read moves on to the next query.
func (c *recording) read() (err error) {
	if c.ahead, err = c.reader.Next(); err != nil || !c.spec.FromClients {
		return err
	} else if len(c.addresses) < net.IPv6len {
		return fmt.Errorf("%s has fewer clients than %s has queries", c.spec.Clients, c.spec.Queries)
	}
	c.ahead.Address, c.addresses = netip.AddrFrom16([net.IPv6len]byte(c.addresses)).Unmap(), c.addresses[net.IPv6len:]
	if _, known := c.clients[c.ahead.Address]; !known {
		c.clients[c.ahead.Address] = uint32(len(c.clients))
	}
	c.ahead.Client = c.clients[c.ahead.Address]
	return nil
}

func (c *recording) next() (planned, error) {
	// Time passes for the clients that are left out too, so the others keep their times.
	for kept := false; !kept; c.begun = true {
		if c.begun {
			last := c.ahead.At
			if err := c.read(); err != nil {
				return planned{}, err
			}
			if c.spec.Replay != nil {
				c.playedNS += playGap(*c.spec.Replay, c.ahead.At-last)
			}
		}
		kept = c.spec.Replay == nil || keeps(&c.spec, c.ahead.Sender)
	}
	message, err := wire.Shaped(c.ahead.Wire, &c.spec.Shape)
	if err != nil {
		return planned{}, fmt.Errorf("%s: making a query for %q: %w", c.spec.Queries, c.ahead.Name, err)
	}
	p := planned{at: nanoseconds(c.playedNS), sender: sender{Sender: c.ahead.Sender}, wire: message}
	if c.spec.FromClients {
		p.address = c.ahead.Address
	}
	return p, nil
}

func (c *recording) close() { c.reader.Close() }

// labelBytes is the length of a random label: 128 bits in base 32.
const labelBytes = 26

var labelEncoding = base32.NewEncoding("0123456789abcdefghijklmnopqrstuv").WithPadding(base32.NoPadding)

// labelled puts a random label in front of each name of a source. A label is the seed, the part and
// a count, enciphered: that looks random, and yet no two of those can give the same one.
type labelled struct {
	source
	cipher      cipher.Block
	seed, count uint64
	block       [aes.BlockSize]byte
	wire        []byte
}

func withLabels(s source, spec load.Spec) source {
	block, _ := aes.NewCipher(make([]byte, aes.BlockSize)) // fails only for a key of the wrong size
	return &labelled{source: s, cipher: block, seed: spec.Seed, count: uint64(spec.Part) << 48}
}

func (l *labelled) next() (planned, error) {
	p, err := l.source.next()
	if err != nil {
		return p, err
	}
	binary.BigEndian.PutUint64(l.block[:], l.seed)
	binary.BigEndian.PutUint64(l.block[8:], l.count)
	l.count++
	l.cipher.Encrypt(l.block[:], l.block[:])

	// A name has at most 255 bytes, so a very long one gives up its first labels.
	name, nameEnd := headerSize, questionEnd(p.wire)-4
	for 1+labelBytes+nameEnd-name > 255 {
		name += 1 + int(p.wire[name])
	}
	l.wire = append(append(l.wire[:0], p.wire[:headerSize]...), labelBytes)
	l.wire = append(labelEncoding.AppendEncode(l.wire, l.block[:]), p.wire[name:]...)
	p.wire = l.wire
	return p, nil
}
