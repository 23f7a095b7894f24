package workload

import (
	"bytes"
	"errors"
)

// headBytes is enough of a file's start to tell its kind.
const headBytes = 512

// refuseBinary names the files of queries that are neither a capture nor text.
func refuseBinary(head []byte) error {
	const instead = `, which dnslab does not read: give a capture, or a list with lines such as "example.com A"`
	// Frame Streams starts with an escape of four zero bytes, and names its content in the first frame.
	if bytes.HasPrefix(head, []byte{0, 0, 0, 0}) && bytes.Contains(head, []byte("dnstap.Dnstap")) {
		return errors.New("this is a dnstap file" + instead)
	}
	if len(head) > 2 && questionEnd(head[2:min(len(head), 2+int(be.Uint16(head)))]) > 0 {
		return errors.New("this is a file of DNS messages, each after its length, as for dnsperf -B" + instead)
	}
	return nil
}
