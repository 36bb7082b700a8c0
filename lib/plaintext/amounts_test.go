package plaintext

import (
	"testing"
	"time"
)

func TestAmounts(t *testing.T) {
	ago := func(age time.Duration) string { return Ago(time.Now().Add(-age).UnixMilli()) }
	for _, c := range [][2]string{
		{Dollars(0), "$0.00"}, {Dollars(1e-7), "$0.001"}, {Dollars(0.042), "$0.042"}, {Dollars(12.5), "$12.50"},
		{Tokens(999), "999"}, {Tokens(1500), "1.5k"}, {Tokens(999_499), "999k"}, {Tokens(999_500), "1M"}, {Tokens(2_500_000_000), "2.5G"},
		{ago(-time.Hour), "just now"}, {ago(25 * time.Hour), "25 h ago"}, {ago(72 * time.Hour), "3 days ago"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %s, want %s", c[0], c[1])
		}
	}
}
