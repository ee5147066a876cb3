package gitshelf

// LessonSource is code that a lesson cites.
type LessonSource struct {
	Repository string `json:"repository" doc:"Its host and path, or any spelling of its URL"`
	Path       string `json:"path" doc:"A file or folder, from the repository's root"`
	Version    string `json:"version,omitempty" doc:"The git id of the content that the lesson saw, or of a commit that has it"`
	Commit     string `json:"commit,omitempty" doc:"The published commit on which the writer's work stood"`
}

// SourceState says how a checkout's code compares with what a lesson saw. It is empty when that is unknown.
type SourceState string

// The states. SourceElsewhere is for a checkout that never had what the lesson
// saw, since it is older or on another branch.
const (
	SourceCurrent   SourceState = "current"
	SourceChanged   SourceState = "changed"
	SourceGone      SourceState = "gone"
	SourceElsewhere SourceState = "elsewhere"
)

// IsStale reports whether the code has moved on since the lesson saw it.
func (s SourceState) IsStale() bool { return s == SourceChanged || s == SourceGone }
