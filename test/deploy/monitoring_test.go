package deploy

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/gitshelf/gitshelf/internal/testkit/clustertest"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func TestAlerts_fireWhenTheyShould(t *testing.T) {
	promtool := testbed.Need(t, "promtool")
	clustertest.Must(t, exec.Command(promtool, "check", "rules", "--lint=all", "--lint-fatal", clustertest.Path("deploy/chart/files/alerts.yaml")))
	clustertest.Must(t, exec.Command(promtool, "test", "rules", "testdata/alerts_test.yaml"))
	for _, alert := range regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(readFile(t, "deploy/chart/files/alerts.yaml"), -1) {
		contains(t, readFile(t, "test/deploy/testdata/alerts_test.yaml"), alert[1])
		contains(t, readFile(t, "docs/monitoring.md"), alert[1])
	}
}

func TestDashboard_hasValidQueries(t *testing.T) {
	promtool := testbed.Need(t, "promtool")
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	if err := json.Unmarshal([]byte(readFile(t, "deploy/chart/files/dashboard.json")), &dashboard); err != nil || len(dashboard.Panels) == 0 {
		t.Fatalf("it has no panel: %v", err)
	}
	// promtool parses a query only as part of a rule.
	rules := "groups:\n- name: panels\n  rules:\n"
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			rules += fmt.Sprintf("  - {record: query%d, expr: %q}\n", len(rules), target.Expr)
		}
	}
	file := filepath.Join(t.TempDir(), "rules.yaml")
	expect.NoError(t, os.WriteFile(file, []byte(rules), 0o600))
	clustertest.Must(t, exec.Command(promtool, "check", "rules", file))
}
