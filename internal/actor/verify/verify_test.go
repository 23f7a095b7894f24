package verify

import (
	"strings"
	"testing"

	"dnslab/internal/metric"
	"dnslab/internal/record/acted"
)

func TestFollow(t *testing.T) {
	for progress, want := range map[string]float64{
		"+DTP:456:sign:Ed448:1\n+R10:1034:456:Ed448:0.33\n+DTP:456:verify:Ed448:1\n+R11:800:456:Ed448:0.32\n":                                    2500,
		"+DTP:1024:private:rsa sign:1\n+R1:3743:1024:0.47\n+DTP:1024:public:rsa verify:1\n+R2:56000:1024:0.50\n+DTP:1024:public:rsa encrypt:1\n": 112_000,
	} {
		skipped := 0
		r, err := follow(strings.NewReader(progress), func() { skipped++ })
		if err != nil || r.PerSecond() != want || skipped != 1 {
			t.Errorf("%q: got %+v, %v after %d skips; want %v a second after one", progress, r, err, skipped, want)
		}
	}
	for progress, want := range map[string]string{
		"speed: Unknown algorithm ed448\n":                                 "Unknown algorithm",
		"+DTP:256:verify:ecdsa:1\nECDSA verify failure\n+R8:-1:256:0.00\n": "verify failure",
	} {
		if _, err := follow(strings.NewReader(progress), func() {}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", progress, err, want)
		}
	}
}

func TestValuesNeedEnoughCPUTime(t *testing.T) {
	values, err := metric.Actors[acted.VerifyKind](acted.Record{Own: []byte(`{"verifications": 500, "cpu_seconds": 0.25}`)})
	if err != nil || values["core_verifications_per_second"] != 2000 {
		t.Errorf("got %v, %v", values, err)
	}
	if values, err := metric.Actors[acted.VerifyKind](acted.Record{Own: []byte(`{"verifications": 5, "cpu_seconds": 0.01}`)}); err == nil {
		t.Errorf("one tick of the clock gave %v", values)
	}
}
