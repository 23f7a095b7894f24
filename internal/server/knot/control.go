package knot

import (
	"context"
	"encoding/binary"
	"fmt"
	"maps"
	"net/url"
	"strconv"

	"dnslab/internal/agent"
	"dnslab/internal/server"
)

// knotc's protocol is a row of units, each a byte for its type and then its fields. A field is a
// byte for its kind, a 16-bit length and text.
const (
	unitEnd   = 0
	unitData  = 1
	unitBlock = 3

	fieldCommand = 16
	fieldFlags   = 17
	fieldError   = 18
	fieldItem    = 20
	fieldID      = 21
	fieldZone    = 22
	fieldType    = 25
	fieldData    = 26
)

// item is one value of a reply, by the kinds of its fields.
type item map[byte]string

// control is "knotc --force COMMAND". Forced, statistics list the counters that are zero as well.
func control(ctx context.Context, get server.Get, command string) ([]item, error) {
	request := string([]byte{unitData}) + field(fieldCommand, command) + field(fieldFlags, "F") +
		string([]byte{unitBlock, unitEnd})
	// knotd 3.4 closes the socket only 5 s later, so the reply's last unit must end the read.
	exchange := url.Values{"send": {request}, "until": {string([]byte{unitBlock})}}
	reply, err := get(ctx, "unix://"+agent.Dir+"/knot.sock?"+exchange.Encode())
	if err != nil {
		return nil, err
	}
	var items []item
	// A unit leaves out the fields that it shares with the one before.
	fields := item{}
	for len(reply) > 0 {
		kind := reply[0]
		if kind < fieldCommand {
			fields[fieldID], reply = "", reply[1:]
			continue
		}
		if len(reply) < 3 || len(reply) < 3+int(binary.BigEndian.Uint16(reply[1:])) {
			return nil, fmt.Errorf("reading Knot's %s: the reply is cut short", command)
		}
		end := 3 + int(binary.BigEndian.Uint16(reply[1:]))
		fields[kind], reply = string(reply[3:end]), reply[end:]
		switch kind {
		case fieldError:
			return nil, fmt.Errorf("reading Knot's %s: %s", command, fields[kind])
		case fieldData:
			items = append(items, maps.Clone(fields))
		}
	}
	return items, nil
}

func field(kind byte, text string) string {
	return string(binary.BigEndian.AppendUint16([]byte{kind}, uint16(len(text)))) + text
}

// readStats returns the counters that a command lists, as ITEM.ID. Those of several zones are added up.
func readStats(ctx context.Context, get server.Get, command string) (map[string]float64, error) {
	items, err := control(ctx, get, command)
	stats := map[string]float64{}
	for _, i := range items {
		if value, err := strconv.ParseUint(i[fieldData], 10, 64); err == nil {
			stats[i[fieldItem]+"."+i[fieldID]] += float64(value)
		}
	}
	return stats, err
}

// pending names the zones that have no serial.
func pending(ctx context.Context, get server.Get, _ string) (zones []string, _ error) {
	items, err := control(ctx, get, "zone-status")
	for _, i := range items {
		if i[fieldType] == "serial" && i[fieldData] == "-" {
			zones = append(zones, i[fieldZone])
		}
	}
	return zones, err
}
