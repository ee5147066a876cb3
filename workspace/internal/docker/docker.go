// Package docker runs each sandbox in a container, through the docker command,
// which knows the user's contexts and registry logins.
package docker

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/durable"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/sandbox"
	"github.com/gitshelf/gitshelf/internal/sandbox/plan"
	"github.com/gitshelf/gitshelf/workspace/internal/host"
)

const (
	scratchDir = "/var/lib/gitshelf"
	homeDir    = "/home/sandbox"
	helperFile = "/usr/local/bin/gitshelf-sandbox"

	// nameLabel lets people find a sandbox's container.
	nameLabel = "gitshelf.dev/sandbox"

	// stopSeconds outlasts the time that the first process gives the command.
	stopSeconds = "7"

	// defaultProcesses is room for a parallel build, and far below what a fork bomb needs to stop a machine.
	defaultProcesses = 4096
)

// Runtime is a host.Runtime.
type Runtime struct{}

var _ host.Runtime = (*Runtime)(nil)

// New returns a Runtime. It reaches the engine only when it is used.
func New() *Runtime { return &Runtime{} }

func containerName(box host.Box) string { return "gitshelf-" + box.ID }

// Check implements host.Runtime.
func (*Runtime) Check(ctx context.Context, p plan.Plan) error {
	if p.Image == "" {
		return refusal.Invalid("workspace %s has no image, which the docker executor needs", p.Workspace).
			Fix("add image: NAME to it, with an image that has git and git-lfs")
	}
	_, err := current.output(ctx, "version", "--format", "{{.Server.Version}}")
	if failed, ok := errors.AsType[*engineError](err); ok {
		return refusal.New(gitshelf.ErrUnavailable, "the Docker engine does not answer: %s", failed.stderr).
			Fix("start it, or point DOCKER_HOST at one on this machine; docker version must work")
	}
	return err
}

// View implements host.Runtime.
func (*Runtime) View(box host.Box) host.Mounts {
	view := host.Mounts{Work: sandbox.WorkDir, Scratch: scratchDir, Home: homeDir, Run: sandbox.RunDir, Helper: helperFile}
	if box.Mounts.Project != "" {
		view.Project = sandbox.ProjectDir
	}
	for _, cache := range box.Mounts.Caches {
		view.Caches = append(view.Caches, path.Join(sandbox.ReposDir, filepath.Base(cache)))
	}
	for _, secret := range box.Plan.Secrets {
		view.Secrets = append(view.Secrets, secret.Path)
	}
	return view
}

// SharesLoopback implements host.Runtime.
func (*Runtime) SharesLoopback() bool { return false }

// Start implements host.Runtime.
func (r *Runtime) Start(ctx context.Context, box host.Box, progress io.Writer) error {
	if err := pinEngine(ctx, box); err != nil {
		return err
	}
	imageUser, err := engineOf(box).obtainImage(ctx, box.Plan.Image, progress)
	if err != nil {
		return err
	}
	user, err := r.handOver(ctx, box, imageUser)
	if err != nil {
		return err
	}
	variables := newVariables(nil, box.Env)
	cmd := exec.CommandContext(ctx, "docker", engineOf(box).args(r.runArgs(box, user, variables)...)...)
	release, err := variables.giveTo(cmd)
	if err != nil {
		return err
	}
	defer release()
	err = complete(ctx, cmd, "run", nil)
	if failed, ok := errors.AsType[*engineError](err); ok {
		return refusal.New(gitshelf.ErrUnavailable, "the container did not start: %s", failed.stderr).
			Fix("check the workspace's image, user and resources. The engine must run on this machine, since it mounts the state folder")
	}
	return err
}

// obtainImage pulls an image that the engine lacks, and returns its USER.
func (e engine) obtainImage(ctx context.Context, image string, progress io.Writer) (user string, err error) {
	inspect := []string{"image", "inspect", "--format", "{{json .Config}}", "--", image}
	config, err := e.output(ctx, inspect...)
	if isMissing(err) {
		if err = e.run(ctx, progress, "pull", "--", image); err == nil {
			config, err = e.output(ctx, inspect...)
		}
	}
	if failed, ok := errors.AsType[*engineError](err); ok {
		return "", refusal.New(gitshelf.ErrNotFound, "the image %q could not be had: %s", image, failed.stderr).
			Fix("check its name, then build it, load it, or sign in to its registry with docker login")
	}
	var parsed struct{ User string }
	if err == nil {
		err = json.Unmarshal([]byte(config), &parsed)
	}
	return parsed.User, err
}

func (r *Runtime) runArgs(box host.Box, user string, variables variables) []string {
	args := []string{
		"run", "--detach", "--name", containerName(box), "--label", nameLabel + "=" + box.Plan.Name,
		"--user", user, "--workdir", sandbox.WorkDir, "--entrypoint", helperFile, "--no-healthcheck", "--stop-signal", "SIGTERM",
		"--security-opt", "no-new-privileges", "--cap-drop", "NET_RAW", "--cap-drop", "MKNOD",
		"--pids-limit", strconv.Itoa(cmp.Or(box.Plan.Resources.Processes, defaultProcesses)),
	}
	if group := box.Plan.WorkGroup; group != nil {
		args = append(args, "--group-add", strconv.Itoa(*group))
	}
	if milli := box.Plan.Resources.MilliCPU; milli > 0 {
		args = append(args, "--cpus", fmt.Sprintf("%d.%03d", milli/1000, milli%1000))
	}
	if limit := box.Plan.Resources.MemoryBytes; limit > 0 {
		args = append(args, "--memory", strconv.FormatInt(limit, 10))
	}
	view := r.View(box)
	return slices.Concat(args, variables.args(),
		mountArgs(box.Mounts.Writable(), view.Writable(), false), mountArgs(box.Mounts.ReadOnly(), view.ReadOnly(), true),
		[]string{"--", box.Plan.Image, "run"})
}

// Running implements host.Runtime.
func (*Runtime) Running(ctx context.Context, box host.Box) (bool, error) {
	running, err := engineOf(box).output(ctx, "container", "inspect", "--format", "{{.State.Running}}", containerName(box))
	if isMissing(err) {
		return false, nil
	}
	return running == "true", err
}

// Logs implements host.Runtime.
func (*Runtime) Logs(ctx context.Context, box host.Box, w io.Writer) error {
	cmd := exec.CommandContext(ctx, "docker", engineOf(box).args("logs", containerName(box))...)
	cmd.Stdout, cmd.Stderr = w, w
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("read the log of sandbox %s: docker logs: %w", box.Plan.Name, err)
	}
	return nil
}

// Remove implements host.Runtime.
func (r *Runtime) Remove(ctx context.Context, box host.Box) error {
	// The command gets its time to end, and to write what it holds. rm reports any failure.
	_, _ = engineOf(box).output(ctx, "stop", "-t", stopSeconds, containerName(box))
	if _, err := engineOf(box).output(ctx, "rm", "--force", "--volumes", containerName(box)); err != nil && !isMissing(err) {
		return err
	}
	return nil
}

// Reclaim implements host.Runtime.
func (r *Runtime) Reclaim(ctx context.Context, box host.Box) error { return r.takeBack(ctx, box) }

// engine is the path of an engine's socket, or current.
type engine string

// current is the one that the user's context or DOCKER_HOST names now.
const current engine = ""

const socketScheme = "unix://"

func engineFile(box host.Box) string { return filepath.Join(box.Dir, "engine") }

// engineOf returns the one that started the box, unless its socket is gone.
// Any other would say that a running container is missing.
func engineOf(box host.Box) engine {
	socket, _ := os.ReadFile(engineFile(box)) // absent until the first start
	if _, err := os.Stat(string(socket)); err != nil {
		return current
	}
	return engine(socket)
}

// pinEngine ties a box that has no engine to the current one.
func pinEngine(ctx context.Context, box host.Box) error {
	if engineOf(box) != current {
		return nil
	}
	// Another program that stands in for docker may have no contexts.
	address, _ := current.output(ctx, "context", "inspect", "--format", "{{.Endpoints.docker.Host}}")
	socket, ok := strings.CutPrefix(address, socketScheme)
	if !ok {
		return ctx.Err()
	}
	return durable.WriteFile(engineFile(box), []byte(socket), 0o600)
}

// args returns the arguments that aim docker at the engine.
func (e engine) args(args ...string) []string {
	if e == current {
		return args
	}
	return append([]string{"--host", socketScheme + string(e)}, args...)
}
