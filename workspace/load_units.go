package workspace

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf/workspace/internal/yamlfile"
)

var (
	quantityPattern = regexp.MustCompile(`^([0-9]*\.?[0-9]+)([A-Za-z]*)$`)
	cpuUnits        = map[string]float64{"": 1000, "m": 1}
	dayUnits        = map[string]float64{"d": float64(24 * time.Hour)}
	memoryUnits     = map[string]float64{"": 1, "k": 1e3, "M": 1e6, "G": 1e9, "T": 1e12, "Ki": 1 << 10, "Mi": 1 << 20, "Gi": 1 << 30, "Ti": 1 << 40}
)

// quantity returns a number times its unit, or 0.
func quantity(text string, units map[string]float64) int64 {
	parts := quantityPattern.FindStringSubmatch(text)
	if parts == nil {
		return 0
	}
	number, err := strconv.ParseFloat(parts[1], 64)
	number *= units[parts[2]]
	if err != nil || number >= math.MaxInt64 {
		return 0
	}
	return int64(math.Round(number))
}

func readMilliCPU(node yamlfile.Node) int64 {
	milli := quantity(node.Text(), cpuUnits)
	if milli == 0 && !node.Empty() {
		node.Expected("a number of cores above zero", "2, 0.5 or 500m")
	}
	return milli
}

func readBytes(node yamlfile.Node) int64 {
	bytes := quantity(node.Text(), memoryUnits)
	if bytes < 1e6 && !node.Empty() { // less is a unit forgotten
		node.Expected("a size of at least 1M", "512Mi or 4Gi")
	}
	return bytes
}

func readDuration(node yamlfile.Node) time.Duration {
	duration, _ := time.ParseDuration(node.Text())
	if strings.HasSuffix(node.Text(), "d") {
		duration = time.Duration(quantity(node.Text(), dayUnits))
	}
	if duration <= 0 && !node.Empty() {
		node.Expected("a length of time above zero, with its unit", "90s, 15m, 1h30m or 7d")
	}
	return duration
}

func readID(node yamlfile.Node) *int {
	if node.Empty() {
		return nil
	}
	id, err := strconv.Atoi(node.Text())
	if err != nil {
		node.Expected("a numeric id", "1000")
	}
	return &id
}
