// Package pod is the helper's work in a Kubernetes pod, where no executor runs its commands.
// The node writes the spec once the pod is bound and its caches are fetched. The pod then
// attaches by itself, and tells the node how that went through its mailbox.
package pod

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"syscall"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/cache/mailbox"
	"github.com/gitshelf/gitshelf/internal/base/durable"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/timing"
	"github.com/gitshelf/gitshelf/internal/sandbox"
	"github.com/gitshelf/gitshelf/internal/sandbox/api"
	"github.com/gitshelf/gitshelf/internal/sandbox/pid1"
	"github.com/gitshelf/gitshelf/internal/sandbox/saving"
)

// EnterUsage is the command line of Enter.
const EnterUsage = sandbox.EnterCommand + " COMMAND [ARGUMENT...]"

const (
	pollInterval   = 25 * time.Millisecond
	reportInterval = 500 * time.Millisecond
	// serverPatience sits out a restart of the server, as during an upgrade.
	serverPatience = 2 * time.Minute
)

var reportFile = filepath.Join(mailbox.Dir, sandbox.ReportFile)

// Attacher attaches the slots and the shelf. It can be repeated.
type Attacher func(ctx context.Context, spec sandbox.Spec, progress io.Writer) (sandbox.Attached, error)

// Run attaches, and then is the sandbox's first process. After a failure it only
// waits, since a kubelet would start it again, and saves nothing over earlier work.
func Run(ctx context.Context, attach Attacher) error {
	spec, err := awaitSpec(ctx)
	if ctx.Err() != nil {
		return nil
	}
	if err != nil {
		return err
	}
	report := readReport()
	if !pid1.IsAttached(spec) {
		report = attachPatiently(ctx, spec, attach)
	} else if report.Attached == nil { // The node has restarted, and the mailbox with it.
		report.Attached = &sandbox.Attached{}
	}
	if ctx.Err() != nil && report.Attached == nil {
		return nil
	}
	// At once, as a Job's command may be over before the first tick.
	_ = writeReport(report)
	go keepReporting(ctx, spec, report)
	if report.Attached == nil {
		fmt.Fprintln(os.Stderr, "gitshelf-sandbox:", report.Failure)
		<-ctx.Done()
		return nil
	}
	return pid1.Run(ctx, spec)
}

// awaitSpec also sets the sandbox's variables, in a container that was made without them.
func awaitSpec(ctx context.Context) (sandbox.Spec, error) {
	if _, err := os.Stat(mailbox.Dir); err != nil {
		return sandbox.Spec{}, refusal.Failure("this container has no mailbox: %w", err).Fix("give it all the volumeMounts of docs/own-pods.md")
	}
	for {
		if _, err := os.Stat(sandbox.SpecFile); err == nil {
			break
		}
		if err := timing.Sleep(ctx, pollInterval); err != nil {
			return sandbox.Spec{}, err
		}
	}
	spec, err := sandbox.LoadFrom(sandbox.SpecFile)
	if err != nil || os.Getenv(sandbox.SpecVariable) != "" {
		return spec, err
	}
	for _, pair := range append(spec.Env(sandbox.SpecFile), "HOME="+spec.Home) {
		name, value, _ := strings.Cut(pair, "=")
		err = errors.Join(err, os.Setenv(name, value))
	}
	return spec, err
}

func attachPatiently(ctx context.Context, spec sandbox.Spec, attach Attacher) sandbox.PodReport {
	var said notices
	attached, err := attach(ctx, spec, &said)
	if err != nil && spec.Shelf != nil && awaitServer(ctx, spec) {
		said = notices{}
		attached, err = attach(ctx, spec, &said)
	}
	if err != nil {
		return sandbox.PodReport{Failure: err.Error()}
	}
	return sandbox.PodReport{Attached: &attached, Notices: said.String()}
}

// awaitServer reports whether the server answers in time. A refusal is an answer.
func awaitServer(ctx context.Context, spec sandbox.Spec) bool {
	project, err := api.OfSandbox(spec)
	project.Patience = 5 * time.Second
	for began := time.Now(); err == nil && time.Since(began) < serverPatience; err = timing.Sleep(ctx, time.Second) {
		_, failure := api.Call[gitshelf.Identity](ctx, project, api.Request{Method: "GET", Path: "/whoami", OfServer: true})
		if !errors.Is(failure, gitshelf.ErrUnavailable) {
			return true
		}
	}
	return false
}

// keepReporting stops with ctx, so a command that ends because its pod does has no status.
// It tries again after a failure, which must not stop the saves: the agent can fill the mailbox.
func keepReporting(ctx context.Context, spec sandbox.Spec, report sandbox.PodReport) {
	var sent sandbox.PodReport
	for timing.Sleep(ctx, reportInterval) == nil {
		report.ExitStatus, report.SaveFailure = pid1.ExitStatus(spec.Scratch, spec.Start), saving.Status(spec.Scratch).Failure
		if !reflect.DeepEqual(report, sent) && writeReport(report) == nil {
			sent = report
		}
	}
}

func readReport() (report sandbox.PodReport) {
	if text, err := mailbox.Read(reportFile, sandbox.MaxReportBytes); err == nil {
		_ = json.Unmarshal(text, &report) // One that the agent has spoilt is none.
	}
	return report
}

func writeReport(report sandbox.PodReport) error {
	text, _ := json.Marshal(report) // plain data cannot fail
	return durable.WriteFile(reportFile, text, 0o644)
}

// Enter waits for the sidecar's attach, and becomes the command, in the work folder and with the sandbox's variables.
func Enter(ctx context.Context, command []string) error {
	if len(command) > 0 && command[0] == "--" {
		command = command[1:]
	}
	if len(command) == 0 || strings.HasPrefix(command[0], "-") {
		return refusal.Invalid("%s needs a command", sandbox.EnterCommand).Fix("run it as: gitshelf-sandbox %s", EnterUsage)
	}
	spec, err := awaitSpec(ctx)
	for ; err == nil && !pid1.IsAttached(spec); err = timing.Sleep(ctx, pollInterval) {
		if failure := readReport().Failure; failure != "" {
			return errors.New(failure)
		}
	}
	if err == nil {
		err = os.Chdir(spec.Work)
	}
	if err != nil {
		return err
	}
	if os.Getpid() == 1 {
		os.Exit(pid1.Oversee(ctx, command))
	}
	program, err := exec.LookPath(command[0])
	if err != nil {
		return err
	}
	return syscall.Exec(program, command, os.Environ())
}
