package instance

import (
	"maps"
	"testing"
)

func TestPerfsStacksAreFoldedFromTheOutermost(t *testing.T) {
	const sample = `
	ffffffff81fef36f __x64_sys_sendmmsg ([kernel.kallsyms])
	    7f4d7aa265ae [unknown] (/usr/lib/x86_64-linux-gnu/libc.so.6)
	    7f4d7aa1b227 [unknown] (/usr/lib/x86_64-linux-gnu/libc.so.6)
	    7f4d7aa9df5b Sender::send(int, char) (/usr/sbin/server)

`
	want := map[string]int{"Sender::send(int, char);[libc.so.6];__x64_sys_sendmmsg_[k]": 2}
	if got := foldPerf(sample + sample).Stacks; !maps.Equal(got, want) {
		t.Error(got)
	}
}
