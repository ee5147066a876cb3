package protocol

import "io"

// Refuse reports to the client that every command failed for one cause.
func (r PushRequest) Refuse(out io.Writer, cause error) error {
	return newReport(r, out).finish(nil, cause)
}
