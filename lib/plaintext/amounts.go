package plaintext

import (
	"fmt"
	"strings"
	"time"
)

// Ago says how long before now a time in Unix milliseconds was.
func Ago(unixMS int64) string {
	const day = 24 * time.Hour
	then := time.UnixMilli(unixMS)
	switch age := time.Since(then); {
	case age < time.Minute:
		return "just now"
	case age < time.Hour:
		return fmt.Sprintf("%d min ago", age/time.Minute)
	case age < 2*day:
		return fmt.Sprintf("%d h ago", age/time.Hour)
	case age < 30*day:
		return fmt.Sprintf("%d days ago", age/day)
	}
	return then.Format(time.DateOnly)
}

// Dollars writes a cost. One above zero never shows as nothing.
func Dollars(amount float64) string {
	if 0 < amount && amount < 0.1 {
		return fmt.Sprintf("$%.3f", max(amount, 0.001))
	}
	return fmt.Sprintf("$%.2f", amount)
}

// Tokens writes a count in a few characters.
func Tokens(n int) string {
	short := func(unit float64) string { return strings.TrimSuffix(fmt.Sprintf("%.1f", float64(n)/unit), ".0") }
	switch {
	case n >= 999_950_000:
		return short(1e9) + "G"
	case n >= 999_500:
		return short(1e6) + "M"
	case n >= 10_000:
		return fmt.Sprint((n+500)/1000, "k")
	case n >= 1000:
		return short(1e3) + "k"
	}
	return fmt.Sprint(n)
}
