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
	"syscall"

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

// dump asks for an inet_diag_msg for each socket, as sock_diag(7) describes.
func (t table) dump() (c census, err error) {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return c, err
	}
	defer unix.Close(fd)
	request, _ := binary.Append(nil, binary.NativeEndian, struct {
		unix.NlMsghdr
		Family, Protocol uint8
		_                [2]byte
		States           uint32
		_                [48]byte
	}{
		NlMsghdr: unix.NlMsghdr{Len: 72, Type: unix.SOCK_DIAG_BY_FAMILY, Flags: unix.NLM_F_REQUEST | unix.NLM_F_DUMP},
		Family:   t.family, Protocol: t.protocol, States: 1<<(len(tcpStates)+1) - 1,
	})
	if _, err := unix.Write(fd, request); err != nil {
		return c, err
	}
	addressBytes := 4
	if t.family == unix.AF_INET6 {
		addressBytes = 16
	}
	for buffer := make([]byte, 32<<10); ; {
		// The kernel makes each part as the last is read, so there is never a wait.
		n, _, err := unix.Recvfrom(fd, buffer, unix.MSG_DONTWAIT)
		if err != nil {
			return c, err
		}
		messages, err := syscall.ParseNetlinkMessage(buffer[:n])
		if err != nil {
			return c, err
		}
		for _, m := range messages {
			if m.Header.Type == unix.SOCK_DIAG_BY_FAMILY {
				c.add(t, m.Data[1], m.Data[8:][:addressBytes], binary.BigEndian.Uint16(m.Data[4:]))
			} else if code := int32(binary.NativeEndian.Uint32(m.Data)); code != 0 {
				return c, syscall.Errno(-code)
			} else {
				return c, nil
			}
		}
	}
}

// read goes through lines such as "0: 0100007F:0035 00000000:0000 0A ...".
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
