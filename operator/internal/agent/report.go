package agent

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"strings"

	"github.com/gitshelf/gitshelf/cache/mailbox"
	"github.com/gitshelf/gitshelf/internal/base/clip"
	"github.com/gitshelf/gitshelf/internal/sandbox"
)

const (
	maxProgressBytes = 200
	// maxReportBytes bounds each text of a pod's report.
	maxReportBytes = 8 << 10
)

// readReport takes what the pod says of itself into the status. The agent can write anything
// there, so the outcome of the attach is taken once, and an exit status is never taken back.
func (s *served) readReport() {
	var report sandbox.PodReport
	text, err := mailbox.Read(filepath.Join(s.mailboxDir, sandbox.ReportFile), sandbox.MaxReportBytes)
	if err != nil || json.Unmarshal(text, &report) != nil || !s.hasStarted() || s.status.Failure != "" {
		return
	}
	short := func(text string) string { return clip.Bytes(strings.ToValidUTF8(text, ""), maxReportBytes) }
	status := &s.status
	switch {
	case status.Attached:
	case report.Attached == nil:
		status.Failure = short(report.Failure)
		return
	default:
		status.Attached, status.Unrestored, status.Notices = true, short(report.Attached.Missing), short(status.Notices+report.Notices)
		for _, slot := range s.spec.Slots {
			if review := report.Attached.Reviews[slot.Name]; review != "" {
				if status.Reviews == nil {
					status.Reviews = map[string]string{}
				}
				status.Reviews[slot.Name] = short(review)
			}
		}
	}
	status.SaveFailure = short(report.SaveFailure)
	if report.ExitStatus != nil {
		status.ExitCode = cmp.Or(status.ExitCode, new(int32(*report.ExitStatus)))
	}
}
