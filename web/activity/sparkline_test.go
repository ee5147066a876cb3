package activity

import (
	"maps"
	"testing"
	"time"
)

func TestNewSparkline(t *testing.T) {
	now := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	for _, test := range []struct {
		ages    []time.Duration
		partial bool
		caption string
		counts  map[int]int
	}{
		{nil, false, "0 events in the last hour", nil},
		{[]time.Duration{-time.Second, 0, 12*time.Hour + time.Minute}, false, "3 events in the last 24 hours", map[int]int{47: 2, 23: 1}},
		{[]time.Duration{0, 90 * day}, true, "1 event in the last 30 days", map[int]int{47: 1}},
		{[]time.Duration{0, 3 * time.Hour}, true, "At least 2 events in the last 3 hours", map[int]int{47: 1, 0: 1}},
	} {
		var times []time.Time
		for _, age := range test.ages {
			times = append(times, now.Add(-age))
		}
		chart, counts := newSparkline(times, test.partial, now), map[int]int{}
		for i, bar := range chart.Bars {
			if bar.Count > 0 {
				counts[i] = bar.Count
			}
		}
		if chart.Caption != test.caption || !maps.Equal(counts, test.counts) {
			t.Errorf("%v gives %q and %v", test.ages, chart.Caption, counts)
		}
	}
}
