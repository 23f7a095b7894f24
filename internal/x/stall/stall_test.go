package stall

import (
	"testing"
	"time"
)

func TestOnlyStandingStillIsAPause(t *testing.T) {
	const s = time.Second
	for name, c := range map[string]struct {
		now  reading
		want time.Duration
	}{
		"a beat":             {reading{beat, beat, 0}, 0},
		"a late beat":        {reading{s, s, 0}, 0},
		"asleep":             {reading{time.Hour, beat, beat}, time.Hour},
		"stopped":            {reading{5 * s, 5 * s, beat}, 5 * s},
		"busy":               {reading{5 * s, 5 * s, 2 * s}, 0},
		"the clock set back": {reading{-time.Hour, beat, 0}, 0},
	} {
		if got := between(reading{}, c.now); got != c.want {
			t.Errorf("%s: %v, want %v", name, got, c.want)
		}
	}
}
