package unit

import (
	"math"
	"strconv"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

var english = message.NewPrinter(language.English)

// Number writes a figure with separators, whole from 100 up and with three significant digits below.
func Number(v float64) string {
	if v == 0 || math.Abs(v) >= 100 {
		return english.Sprintf("%.0f", v)
	}
	text := strconv.FormatFloat(v, 'f', min(6, 2-int(math.Floor(math.Log10(math.Abs(v))))), 64)
	return strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
}

// Fraction is part / whole, or zero of nothing.
func Fraction[N int64 | float64](part, whole N) float64 {
	if whole <= 0 {
		return 0
	}
	return float64(part) / float64(whole)
}
