package sandbox

// The helper's commands in a pod.
const (
	// PodCommand is the first process of the agent's container, or of a sidecar beside it.
	PodCommand = "pod"
	// EnterCommand runs a command in a container that has such a sidecar.
	EnterCommand = "enter"
)

// ReportFile, in a pod's mailbox, holds its PodReport.
const ReportFile = "report.json"

// MaxReportBytes is the most of it that is read.
const MaxReportBytes = 256 << 10

// PodReport is what a pod tells its node. The agent can write anything there.
type PodReport struct {
	// Attached is nil until the attach has worked. Failure says why it never will.
	Attached *Attached `json:"attached,omitempty"`
	Failure  string    `json:"failure,omitempty"`
	// Notices are the attach's warnings.
	Notices    string `json:"notices,omitempty"`
	ExitStatus *int   `json:"exitStatus,omitempty"`
	// SaveFailure is that of its last save.
	SaveFailure string `json:"saveFailure,omitempty"`
}
