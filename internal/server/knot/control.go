package knot

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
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
	fieldData    = 26
)

// control is "knotc --force COMMAND". Forced, statistics list the counters that are zero as well.
func control(ctx context.Context, get server.Get, command string) ([]byte, error) {
	request := string([]byte{unitData}) + field(fieldCommand, command) + field(fieldFlags, "F") +
		string([]byte{unitBlock, unitEnd})
	// knotd 3.4 closes the socket only 5 s later, so the reply's last unit must end the read.
	exchange := url.Values{"send": {request}, "until": {string([]byte{unitBlock})}}
	return get(ctx, "unix://"+agent.Dir+"/knot.sock?"+exchange.Encode())
}

func field(kind byte, text string) string {
	return string(binary.BigEndian.AppendUint16([]byte{kind}, uint16(len(text)))) + text
}

// readStats returns the counters that a command lists, as ITEM.ID. Those of several zones are added up.
func readStats(ctx context.Context, get server.Get, command string) (map[string]float64, error) {
	reply, err := control(ctx, get, command)
	if err != nil {
		return nil, err
	}
	stats := map[string]float64{}
	var item, id string
	for len(reply) > 0 {
		kind := reply[0]
		if kind < fieldCommand {
			id, reply = "", reply[1:]
			continue
		}
		if len(reply) < 3 || len(reply) < 3+int(binary.BigEndian.Uint16(reply[1:])) {
			return nil, errors.New("reading Knot's statistics: the reply is cut short")
		}
		end := 3 + int(binary.BigEndian.Uint16(reply[1:]))
		text := string(reply[3:end])
		switch reply = reply[end:]; kind {
		case fieldError:
			return nil, fmt.Errorf("reading Knot's statistics: %s", text)
		case fieldItem:
			item = text
		case fieldID:
			id = text
		case fieldData:
			if value, err := strconv.ParseUint(text, 10, 64); err == nil {
				stats[item+"."+id] += float64(value)
			}
		}
	}
	return stats, nil
}
