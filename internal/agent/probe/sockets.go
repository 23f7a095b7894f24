//go:build linux

package probe

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"net/netip"
	"os"
	"path/filepath"
	"strconv"

	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"dnslab/internal/record"
)

// The kernel's numbering, from 1.
var tcpStates = []string{"established", "syn_sent", "syn_recv", "fin_wait1", "fin_wait2", "time_wait",
	"close", "close_wait", "last_ack", "listen", "closing"}

// table is one of the kernel's tables of sockets.
type table struct {
	file             string
	family, protocol uint8
}

// Go listens on IPv6 sockets even where only IPv4 reaches them.
var tables = []table{
	{"tcp", unix.AF_INET, unix.IPPROTO_TCP}, {"tcp6", unix.AF_INET6, unix.IPPROTO_TCP},
	{"udp", unix.AF_INET, unix.IPPROTO_UDP}, {"udp6", unix.AF_INET6, unix.IPPROTO_UDP},
}

// census counts a table's sockets by state, and at the index clients those that Sample.Clients does.
type census [257]int

const clients = 256

// add leaves out TCP on loopback, which carries only dnslab's and the exporters' requests for counters.
func (c *census) add(t table, state uint8, local []byte, port uint16) {
	if address, _ := netip.AddrFromSlice(local); t.protocol == unix.IPPROTO_UDP || !address.Unmap().IsLoopback() {
		c[state]++
		if t.protocol == unix.IPPROTO_TCP && state == unix.BPF_TCP_ESTABLISHED && (port == 53 || port == 853 || port == 443) {
			c[clients]++
		}
	}
}

// sockets runs on a server's own core, so it asks by netlink, which is several times cheaper than
// the files in /proc. Those serve where the host lacks the module for that.
func (r Reader) sockets(s *record.Sample) error {
	s.Sockets, s.Clients = map[string]int{"udp": 0}, new(0)
	for _, t := range tables {
		counts, err := census{}, errors.ErrUnsupported
		if r.Root == "/" {
			counts, err = t.dump()
		}
		if err != nil {
			counts, err = t.read(r.Root)
		}
		if err != nil && t.family == unix.AF_INET { // a kernel may have no IPv6
			return err
		}
		*s.Clients += counts[clients]
		for i, state := range tcpStates {
			if t.protocol == unix.IPPROTO_UDP {
				state = "udp"
			}
			if n := counts[i+1]; n > 0 {
				s.Sockets[state] += n
			}
		}
	}
	return nil
}

// dump asks for an inet_diag_msg for each socket, as sock_diag(7) describes. The library's SocketDiagTCP
// would keep them all, and the server's cgroup would be charged 13 MB for 50,000.
func (t table) dump() (c census, err error) {
	const allStates, socketIDBytes = 0xff, 48
	request := nl.NewNetlinkRequest(unix.SOCK_DIAG_BY_FAMILY, unix.NLM_F_DUMP)
	request.AddRawData([]byte{t.family, t.protocol, 0, 0, allStates, allStates, allStates, allStates})
	request.AddRawData(make([]byte, socketIDBytes))
	err = request.ExecuteIter(unix.NETLINK_SOCK_DIAG, unix.SOCK_DIAG_BY_FAMILY, func(message []byte) bool {
		local := message[8:24]
		if t.family == unix.AF_INET {
			local = local[:4]
		}
		c.add(t, message[1], local, binary.BigEndian.Uint16(message[4:]))
		return true
	})
	return c, err
}

// read goes through lines such as "0: 0100007F:0035 00000000:0000 0A ...". Like dump it keeps none,
// as procfs would.
func (t table) read(root string) (c census, err error) {
	file, err := os.Open(filepath.Join(root, "proc/net", t.file))
	if err != nil {
		return c, err
	}
	defer file.Close()
	lines := bufio.NewScanner(file)
	for lines.Scan(); lines.Scan(); {
		fields := bytes.SplitN(bytes.TrimSpace(lines.Bytes()), []byte(" "), 5)
		if len(fields) < 5 {
			continue
		}
		digits, portDigits, _ := bytes.Cut(fields[1], []byte(":"))
		local, _ := hex.AppendDecode(nil, digits)
		for word := local; len(word) >= 4; word = word[4:] {
			binary.NativeEndian.PutUint32(word, binary.BigEndian.Uint32(word))
		}
		state, _ := strconv.ParseUint(string(fields[3]), 16, 8)
		port, _ := strconv.ParseUint(string(portDigits), 16, 16)
		c.add(t, uint8(state), local, uint16(port))
	}
	return c, lines.Err()
}
