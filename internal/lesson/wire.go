package lesson

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"dnslab/internal/lesson/screen"
	"dnslab/internal/unit"
)

// wire shows one query and its answer as they crossed the network.
func (p *Player) wire(ctx context.Context, step Step) error {
	wire, asked, err := p.Lab.Tap(ctx, step.Wire)
	if err != nil {
		return err
	}
	s, _ := p.Lesson.Plan.Scenario(step.Wire)
	// On the wire, a name is its labels with a length before each.
	label, _, _ := strings.Cut(asked, ".")
	var lines []string
	var total int
	var readable bool
	for _, flight := range wire.Flights {
		total, readable = total+len(flight.Data), readable || bytes.Contains(flight.Data, []byte(label))
		style, way, what := screen.Magenta, "pod ◀── ", "the answer"
		if flight.Sent {
			style, way, what = screen.Cyan, "pod ──▶ ", "the query"
		}
		heading := func(data []byte, what string) {
			text := fmt.Sprintf("%s%s %5s bytes  %s", way, s.Load.Target, unit.Number(float64(len(data))), what)
			lines = append(lines, style.On(screen.Fit(text, screen.Width)))
		}
		if flight.Handshake {
			heading(flight.Data, "TLS handshake")
			continue
		}
		message := flight.Data
		if last := lastRecord(message); s.Load.Transport.Encrypted() && last > 0 {
			heading(message[:last], "other TLS records, such as session tickets")
			message = message[last:]
		}
		heading(message, what)
		lines = append(lines, dump(message, []byte(label))...)
	}
	finding := fmt.Sprintf("%d packets, carrying %s bytes. ", wire.Packets, unit.Number(float64(total)))
	if readable {
		finding += fmt.Sprintf("Anyone on the path can read %q.", label)
	} else {
		finding += fmt.Sprintf("%q appears nowhere in them.", label)
	}
	return p.show(ctx, step.Title, screen.Prose(step.Say), lines, screen.Bold.Lines(screen.Prose(finding)))
}

// lastRecord is where the last TLS record starts. A record's header ends in its length (RFC 8446, section 5.1).
func lastRecord(data []byte) (last int) {
	const header = 5
	for at := 0; at+header <= len(data); at += header + int(binary.BigEndian.Uint16(data[at+3:])) {
		last = at
	}
	return last
}

// dump shows the start of a message in hexadecimal and as text, with a part of it marked.
func dump(data, mark []byte) (lines []string) {
	const perLine, mostLines = 16, 4
	from := bytes.Index(data, mark)
	shown := data[:min(len(data), perLine*mostLines)]
	at := 0
	for chunk := range slices.Chunk(shown, perLine) {
		var hex, text string
		for _, b := range chunk {
			digits, letter := fmt.Sprintf("%02x", b), "."
			if b > ' ' && b <= '~' {
				letter = string(rune(b))
			}
			if from >= 0 && at >= from && at < from+len(mark) {
				digits, letter = screen.Bold.On(digits), screen.Reverse.On(letter)
			}
			hex, text, at = hex+digits+" ", text+letter, at+1
		}
		lines = append(lines, "    "+screen.Fit(hex, 3*perLine+2)+text)
	}
	if len(shown) < len(data) {
		lines[len(lines)-1] += " …"
	}
	return lines
}
