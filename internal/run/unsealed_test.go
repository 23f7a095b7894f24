package run

import (
	"encoding/json"
	"errors"
	"testing"

	"dnslab/internal/lab"
	"dnslab/internal/plan"
)

func TestAnUnsealedClusterTakesOnlyHarmlessLines(t *testing.T) {
	for settings, refused := range map[string]bool{
		`{}`: false,
		`{"plugins": "# Ours\ncache 30 {\n  prefetch 10\n}\n", "forward": "expire 1ms"}`: false,
		`{"plugins": "forward example.org 192.0.2.1"}`:                                   true,
		`{"plugins": "log\nimport /run/dnslab/*.conf"}`:                                  true,
		`{"plugins": "}\nexample.org {\n  grpc . 192.0.2.1"}`:                            true,
		`{"forward": "expire 1s } forward example.org 192.0.2.1 {"}`:                     true,
	} {
		err := refuseWaysOut(plan.Scenario{Servers: map[string]json.RawMessage{"coredns": []byte(settings)}})
		if errors.Is(err, lab.ErrUnsealed) != refused || !refused && err != nil {
			t.Errorf("%s: %v", settings, err)
		}
	}
	if err := refuseWaysOut(plan.Scenario{}); err != nil {
		t.Errorf("without CoreDNS: %v", err)
	}
}
