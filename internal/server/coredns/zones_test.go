package coredns

import (
	"context"
	"errors"
	"testing"

	"dnslab/internal/server"
)

// The lab's own build of CoreDNS lacks these plugins, which the official image has.
func TestZonesOfPlugins(t *testing.T) {
	const secondary, auto = "secondary a.example {\n transfer from 127.0.0.1\n}", "auto {\n directory /zones\n}"
	for _, c := range []struct {
		plugins, log   string
		loaded, failed bool
	}{
		{"", ".:53\nCoreDNS-1.14.7\n", true, false},
		{"file a.zone", `[WARNING] plugin/file: Failed to open "open a.zone: no such file or directory"`, false, true},
		{auto, "[WARNING] plugin/auto: Directory does not exist: /zones", false, true},
		{auto, "", false, false},
		{auto, "[INFO] plugin/auto: Inserting zone `a.example.' from: /zones/db.a.example", true, false},
		{secondary, "", false, false},
		{secondary, "[WARNING] plugin/secondary: All 'a.example.' masters failed to transfer", false, true},
		{secondary, "[INFO] plugin/file: Transferred: a.example. from 127.0.0.1:53", true, false},
	} {
		get := func(context.Context, string) ([]byte, error) { return []byte(c.log), nil }
		err := Zones(c.plugins).Check(t.Context(), get)
		if (err == nil) != c.loaded || errors.Is(err, server.ErrZone) != c.failed {
			t.Errorf("%q with the log %q: %v", c.plugins, c.log, err)
		}
	}
}
