package activity

import (
	"slices"
	"time"

	"github.com/gitshelf/gitshelf/web/frame"
)

// The chart's size in its own units, as in timeline.html.
const (
	barCount  = 48
	barPitch  = 5
	barHeight = 28
)

const day = 24 * time.Hour

type window struct {
	length time.Duration
	name   string
}

var windows = []window{{time.Hour, "hour"}, {day, "24 hours"}, {7 * day, "7 days"}, {30 * day, "30 days"}}

type sparkline struct {
	Bars    []bar
	Caption string
}

type bar struct{ X, Y, Height, Count int }

// newSparkline draws times, newest first, over the shortest window that holds
// them. With partial, earlier ones are unknown, and so it starts at the oldest.
func newSparkline(times []time.Time, partial bool, now time.Time) sparkline {
	var age time.Duration
	if len(times) > 0 {
		age = now.Sub(times[len(times)-1])
	}
	shown := windows[len(windows)-1]
	if at := slices.IndexFunc(windows, func(w window) bool { return age <= w.length }); at >= 0 {
		shown = windows[at]
	}
	atLeast := ""
	if partial && age < shown.length {
		shown.length, atLeast = max(age, time.Minute), "At least "
		shown.name = frame.Span(shown.length)
	}
	counts, total := make([]int, barCount), int64(0)
	for _, at := range times {
		if back := max(now.Sub(at), 0); back <= shown.length {
			counts[barCount-1-min(int(back*barCount/shown.length), barCount-1)]++
			total++
		}
	}
	chart := sparkline{Caption: atLeast + frame.Count(total, "event") + " in the last " + shown.name}
	highest := max(slices.Max(counts), 1)
	for i, count := range counts {
		height := 1
		if count > 0 {
			height = 3 + count*(barHeight-3)/highest
		}
		chart.Bars = append(chart.Bars, bar{X: i * barPitch, Y: barHeight - height, Height: height, Count: count})
	}
	return chart
}
