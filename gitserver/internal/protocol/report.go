package protocol

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"

	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/push"
)

const (
	keepAliveInterval = 5 * time.Second
	keepAlivePacket   = "0005\x01"
	// maxExplained is how many refs of one push get their refusal in full.
	maxExplained = 5
)

// report tells a client how its push went.
type report struct {
	request PushRequest
	out     io.Writer
	// banded says that the client can show messages.
	banded bool
}

func newReport(request PushRequest, out io.Writer) report {
	return report{request: request, out: out, banded: request.wants("side-band-64k")}
}

// keepAlive stops proxies from giving up while a large push is checked.
func (r report) keepAlive() (stop func()) {
	if !r.banded {
		return func() {}
	}
	done := make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() {
		ticker := time.NewTicker(keepAliveInterval)
		defer ticker.Stop()
		for {
			select {
			case <-done:
				return
			case <-ticker.C:
				_, _ = io.WriteString(r.out, keepAlivePacket) // the report will meet the same failure
			}
		}
	})
	return func() { close(done); running.Wait() }
}

// finish writes the report. A failure stands for every command.
func (r report) finish(results []push.Result, failure error) error {
	var messages strings.Builder
	if failure != nil {
		public, _ := refusal.Public(failure)
		messages.WriteString(Explain(public))
		results = make([]push.Result, len(r.request.Commands))
		for i, command := range r.request.Commands {
			results[i] = push.Result{Ref: command.Ref, Refusal: failure}
		}
	}
	status, explained, first := appendLine(nil, "unpack ok"), 0, failure
	for _, result := range results {
		for _, note := range result.Notes {
			messages.WriteString("gitshelf: " + note + "\n")
		}
		status = r.appendStatus(status, result)
		first = cmp.Or(first, result.Refusal)
		if failure == nil && result.Refusal != nil && explained < maxExplained {
			explained++
			public, _ := refusal.Public(result.Refusal)
			fmt.Fprintf(&messages, "gitshelf: refused %.200q: %s\n", result.Ref, public)
		}
	}
	status = append(status, flushPacket...)
	if !r.request.wants("report-status") && !r.request.wants("report-status-v2") {
		status = nil
	}
	return cmp.Or(first, r.send(messages.String(), status))
}

func (r report) appendStatus(status []byte, result push.Result) []byte {
	if result.Refusal == nil {
		status = appendLine(status, "ok "+result.Ref)
		// git then prints an ordinary update instead of "new branch". There is
		// no new-oid, because the client does not have the landing.
		if !result.Base.IsZero() && r.request.wants("report-status-v2") {
			status = appendLine(status, "option old-oid "+result.Base.String())
		}
		return status
	}
	public, _ := refusal.Public(result.Refusal)
	reason := public.Message
	if !r.banded {
		reason = strings.NewReplacer(":\n  ", ": ", "\n  ", "; ", "\n", "; ").Replace(public.Error())
	}
	return appendLine(status, "ng "+result.Ref+" "+reason)
}

func (r report) send(messages string, status []byte) error {
	if r.banded {
		var framed strings.Builder
		muxer := sideband.NewMuxer(sideband.Sideband64k, &framed)
		_, _ = muxer.WriteChannel(sideband.ProgressMessage, []byte(messages)) // a builder does not fail
		_, _ = muxer.Write(status)
		status = []byte(framed.String() + flushPacket)
	}
	_, err := r.out.Write(status)
	return err
}

// Refuse reports to the client that every command failed for one cause.
func (r PushRequest) Refuse(out io.Writer, cause error) error {
	return newReport(r, out).finish(nil, cause)
}
