package analysis

import (
	"fmt"
	"math"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"dnslab/internal/metric"
	"dnslab/internal/unit"
)

var english = message.NewPrinter(language.English)

// Number writes a figure with separators, whole from 100 up and with three significant digits below.
func Number(v float64) string { return unit.Number(v) }

func count[N int | int64](n N) string { return english.Sprintf("%d", n) }

// percent never rounds a part to all or to nothing.
func percent(share float64) string {
	switch p := 100 * share; {
	case p > 0 && p < 0.01:
		return "under 0.01%"
	case p > 99.9 && p < 100:
		return "over 99.9%"
	case p > 99 && p < 100:
		return fmt.Sprintf("%.1f%%", p)
	case p > 0 && p < 10:
		return fmt.Sprintf("%.2g%%", p)
	default:
		return fmt.Sprintf("%.0f%%", p)
	}
}

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return count(n) + " " + noun
}

// sentence ends a text with one full stop. It leaves the first letter, which may begin a name.
func sentence(text string) string { return strings.TrimRight(text, ". \n") + "." }

// unitOf is what follows a metric's number.
func unitOf(name string) string {
	unit := metric.Named(name).Unit
	if unit == "" || unit[0] == '%' {
		return unit
	}
	return " " + unit
}

// differenceUnit is what follows the difference of two figures.
func differenceUnit(name string) string {
	if metric.Named(name).Is(metric.Percent) {
		return " percentage points"
	}
	return unitOf(name)
}

func quantity(metric string, v float64) string { return Number(v) + unitOf(metric) }

// finite gives nil for what JSON cannot hold.
func finite(v float64) *float64 {
	if math.IsNaN(v) || math.IsInf(v, 0) {
		return nil
	}
	return &v
}
