package instance

import (
	"encoding/json"
	"errors"
	"testing"

	"dnslab/internal/plan"
)

func TestAnUnsealedClusterTakesOnlyHarmlessLines(t *testing.T) {
	servers, _ := New(&Site{Unsealed: true})
	for settings, refused := range map[string]bool{
		`{}`: false,
		`{"plugins": "# Ours\ncache 30 {\n  prefetch 10\n}\n", "forward": "expire 1ms"}`: false,
		`{"plugins": "forward example.org 192.0.2.1"}`:                                   true,
		`{"plugins": "log\nimport /run/dnslab/*.conf"}`:                                  true,
		`{"plugins": "}\nexample.org {\n  grpc . 192.0.2.1"}`:                            true,
		`{"forward": "expire 1s } forward example.org 192.0.2.1 {"}`:                     true,
	} {
		err := servers.Admit(t.Context(), plan.Scenario{Hops: []string{"coredns"}, Servers: map[string]json.RawMessage{"coredns": []byte(settings)}})
		if errors.Is(err, ErrUnsealed) != refused || !refused && err != nil {
			t.Errorf("%s: %v", settings, err)
		}
	}
}
