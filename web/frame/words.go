package frame

import (
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

func relative(t, now time.Time) string {
	switch distance := now.Sub(t); {
	case distance.Abs() > 30*day:
		return t.Format("2 Jan 2006")
	case distance >= time.Minute:
		return Span(distance) + " ago"
	case distance < -5*time.Second: // Replicas' clocks differ a little.
		return "in " + Span(-distance)
	}
	return "just now"
}

const day = 24 * time.Hour

// Span is a duration in its largest unit, such as "3 hours".
func Span(d time.Duration) string {
	switch {
	case d >= day:
		return Count(int64(d.Round(day)/day), "day")
	case d >= time.Hour:
		return Count(int64(d.Round(time.Hour)/time.Hour), "hour")
	case d >= time.Minute:
		return Count(int64(d/time.Minute), "minute")
	}
	return Count(int64(d/time.Second), "second")
}

// Count is a number with its noun, whose plural ends in s.
func Count(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(n) + " " + noun
}

// Bytes is a size such as "1.5 MiB".
func Bytes(n int64) string {
	if n < 1024 {
		return fmt.Sprintf("%d B", n)
	}
	size, unit := float64(n)/1024, 0
	for ; size >= 1024; size /= 1024 {
		unit++
	}
	return fmt.Sprintf("%s %ciB", strings.TrimSuffix(fmt.Sprintf("%.1f", size), ".0"), "KMGTPE"[unit])
}

// sentence capitalises a refusal, unless it starts with a name such as acme/app.
func sentence(text string) string {
	first, _, _ := strings.Cut(text, " ")
	if first == "" || first == "git" || first == "gitshelf" || strings.ContainsFunc(first, func(r rune) bool { return r < 'a' || r > 'z' }) {
		return text
	}
	return strings.ToUpper(text[:1]) + text[1:]
}
