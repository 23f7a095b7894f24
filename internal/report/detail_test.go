package report

import (
	"strings"
	"testing"

	"dnslab/internal/metric"
)

func TestSplitWordsSayWhatIsUnknown(t *testing.T) {
	for want, split := range map[string]*metric.Split{
		"10% | 25% | 15%":                        {UserCores: 0.2, KernelCores: 0.5, SoftIRQCores: new(0.3)},
		"10% | 40%, with softirqs | " + absent:   {UserCores: 0.2, KernelCores: 0.8},
		"10% | 40% | not charged to it":          {UserCores: 0.2, KernelCores: 0.8},
		absent + " | " + absent + " | " + absent: nil,
	} {
		user, kernel, softIRQ := splitWords(metric.CPU{Cores: 2, UsedCores: 1, Percent: 50, Split: split, SoftIRQLeftOut: strings.HasSuffix(want, "to it")})
		if got := user + " | " + kernel + " | " + softIRQ; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
