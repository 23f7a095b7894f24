package trial

import (
	"testing"
	"time"

	"dnslab/internal/load"
)

func TestAWholeCaptureIsSampledEachSecond(t *testing.T) {
	at := moments(load.Spec{Shape: load.Shape{Warmup: ms(1000), Replay: &load.Replay{}}}, nil)
	for second := range 3600 {
		if len(at) <= second || at[second].at != time.Duration(second)*time.Second {
			t.Fatalf("of %d samples, none is at %d s", len(at), second)
		}
	}
}
