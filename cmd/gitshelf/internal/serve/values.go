package serve

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"
)

// positive is a flag whose value is above zero. Zero is refused because the
// server would take it for the default, and the user perhaps for "no limit".
type positive[Number ~int | ~int64] struct {
	target        *Number
	kind, example string
	parse         func(string) (Number, error)
	format        func(Number) string
}

func (p positive[Number]) Type() string   { return p.kind }
func (p positive[Number]) String() string { return p.format(*p.target) }

func (p positive[Number]) Set(text string) error {
	value, err := p.parse(text)
	if err != nil || value <= 0 {
		return fmt.Errorf("give a %s above zero, such as %s", p.kind, p.example)
	}
	*p.target = value
	return nil
}

func count(target *int) pflag.Value {
	return positive[int]{target: target, kind: "number", example: "100", parse: strconv.Atoi, format: strconv.Itoa}
}

func duration(target *time.Duration) pflag.Value {
	return positive[time.Duration]{target: target, kind: "duration", example: "30s", parse: time.ParseDuration, format: time.Duration.String}
}

func size(target *int64) pflag.Value {
	return positive[int64]{target: target, kind: "size", example: "5MiB", parse: parseSize, format: formatSize}
}

func parseSize(text string) (int64, error) {
	bytes, err := humanize.ParseBytes(text)
	// The headroom lets code that enforces a limit add to it.
	return int64(min(bytes, math.MaxInt64/2)), err
}

func formatSize(bytes int64) string {
	return strings.NewReplacer(".0 ", "", " ", "").Replace(humanize.IBytes(uint64(bytes)))
}

type logFormat string

const (
	logText logFormat = "text"
	logJSON logFormat = "json"
)

func (f *logFormat) Type() string   { return "format" }
func (f *logFormat) String() string { return string(*f) }

func (f *logFormat) Set(text string) error {
	if format := logFormat(text); format == logText || format == logJSON {
		*f = format
		return nil
	}
	return errors.New("give text or json")
}
