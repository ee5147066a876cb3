package slot

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf/cache/mount"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/shell"
	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/sandbox"
	"github.com/gitshelf/gitshelf/internal/sandbox/export"
)

// Verb is the helper's command that Serve answers.
const Verb = "slot"

const (
	remoteCommand = "remote"
	lfsCommand    = "lfs"
	// These two are for the clones that are no slot.
	readCommand    = "read"
	readLFSCommand = "read-lfs"
	// specFlag may come before each.
	specFlag = "--spec="
)

// origin is a slot's upstream, as the slot's config describes it.
type origin struct {
	mount              mount.Mount
	sandbox, slot, url string
	// spec and declared are zero where the spec cannot be read, as in a copy of the slot. A fetch needs neither.
	spec     sandbox.Spec
	declared sandbox.Slot
}

func (o *origin) readSpec(file string) {
	spec, _ := sandbox.LoadFrom(file)
	if at := slices.IndexFunc(spec.Slots, func(s sandbox.Slot) bool { return s.Name == o.slot }); at >= 0 && spec.Name == o.sandbox {
		o.spec, o.declared = spec, spec.Slots[at]
	}
}

// Serve is git's remote helper and git-lfs's transfer agent for a slot. They
// run it with the arguments that Attach put in the slot's config.
func Serve(ctx context.Context, args []string, stdin, stdout *os.File, stderr io.Writer) error {
	var specFile string
	if len(args) > 0 && strings.HasPrefix(args[0], specFlag) {
		specFile, args = strings.TrimPrefix(args[0], specFlag), args[1:]
	}
	if len(args) > 0 && (args[0] == readLFSCommand || args[0] == readCommand && len(args) == 3) {
		spec, err := sandbox.LoadFrom(specFile)
		switch {
		case err != nil:
			return err
		case args[0] == readLFSCommand:
			return anyClone{spec}.lfs().serve(ctx, stdin, stdout)
		}
		return anyClone{spec}.serveGit(ctx, args[1], args[2], stdin, stdout, stderr)
	}
	if len(args) >= 5 {
		o := origin{mount: mount.Mount(args[1]), sandbox: args[2], slot: args[3], url: args[4]}
		o.readSpec(specFile)
		switch {
		case args[0] == lfsCommand:
			return o.lfs().serve(ctx, stdin, stdout)
		case args[0] == remoteCommand && len(args) == 7 && args[6] != o.url && o.isRepointed(ctx, args[5]):
			return refusal.Invalid("%s is fetched through the cache of %s, so its URL cannot change", args[5], o.url).
				Fix("git remote set-url %s %s", shell.Quote(args[5]), shell.Quote(o.url))
		case args[0] == remoteCommand:
			return o.serveGit(ctx, stdin, stdout, stderr)
		}
	}
	return refusal.Invalid("this command is for git to run").Fix("in a slot, run: git fetch")
}

// isRepointed tells a changed URL from one that an insteadOf rule has rewritten.
func (o origin) isRepointed(ctx context.Context, remote string) bool {
	url, _ := callersGit(ctx, "config", "--get", "remote."+remote+".url")
	return url != o.url
}

// callersGit keeps the caller's folder and GIT_DIR, so that it finds the same repository.
func callersGit(ctx context.Context, args ...string) (string, error) {
	var output strings.Builder
	err := git.Command{GitDir: os.Getenv("GIT_DIR"), Args: args, Stdout: &output}.RunAsUser(ctx)
	return strings.TrimSuffix(output.String(), "\n"), err
}

// serveGit speaks gitremote-helpers(7). A fetch connects git to the cache. A push falls
// back on the helper's own commands, which let it report upstream's ids and branch.
func (o origin) serveGit(ctx context.Context, stdin, stdout *os.File, stderr io.Writer) error {
	push := &pushing{origin: o, stdout: stdout, stderr: stderr}
	var refspecs []string
	for {
		line, err := readLine(stdin)
		switch command, argument, _ := strings.Cut(line, " "); {
		case errors.Is(err, io.EOF) || err == nil && line == "" && refspecs == nil:
			push.finish(ctx)
			return nil
		case err != nil:
			return err
		case line == "capabilities":
			fmt.Fprint(stdout, "connect\npush\noption\n\n")
		case command == "option":
			fmt.Fprintln(stdout, push.option(argument))
		case line == "connect git-upload-pack":
			o.refresh(ctx, stderr)
			o.adopt(ctx, push.notices())
			push.warn(errors.Join(o.followDefaultBranch(ctx, push.notices()), o.clearRenamed(ctx)))
			fmt.Fprintln(stdout)
			return o.uploadPack(ctx, stdin, stdout, stderr)
		case line == "connect git-receive-pack" && !o.declared.AgentPushes:
			return o.pushRefusal()
		case line == "connect git-receive-pack":
			fmt.Fprintln(stdout, "fallback")
		case line == "list for-push":
			err = push.list(ctx)
		case command == "push":
			refspecs = append(refspecs, argument)
		case line == "":
			refspecs, err = nil, push.push(ctx, refspecs)
		default:
			err = fmt.Errorf("a slot's origin can only be fetched from and pushed to, and git asked for %q", line)
		}
		if err != nil {
			return err
		}
	}
}

// adopt lets the slot's branches build on the signed or squashed copies of their commits.
func (o origin) adopt(ctx context.Context, notices io.Writer) {
	if o.declared.Name == "" {
		return
	}
	adopted, err := export.Adopt(ctx, o.spec, o.declared)
	for _, a := range adopted {
		fmt.Fprintf(notices, "note: %s now has upstream's ids for its published commits (%.7s is %.7s); no file changed\n", a.Branch, a.Old, a.New)
	}
	if err != nil {
		fmt.Fprintln(notices, "warning: the slot still has its own ids for commits that are published:", oneLine(err.Error()))
	}
}

// readLine reads no further than the line, since what follows is for upload-pack.
func readLine(r io.Reader) (string, error) {
	var line []byte
	for next := make([]byte, 1); ; line = append(line, next[0]) {
		if _, err := io.ReadFull(r, next); err != nil || next[0] == '\n' {
			return string(line), err
		}
	}
}

func (o origin) pushRefusal() error {
	outside := shell.Command("gitshelf", "workspace", "push", o.sandbox, "--slot", o.slot)
	fix := "commit your work and leave it there. A person publishes it, outside the sandbox, with: " + outside
	if o.spec.Shelf != nil {
		fix += "\nto tell them that it is ready:\n  " + noteCommand("Ready to be published, with: "+outside)
	}
	lack := "its workspace does not give pushes." + o.slot + " agent: true"
	if o.spec.Applied {
		lack = "its Sandbox does not give the slot " + o.slot + " push: {agent: true}"
	}
	return refusal.Invalid("a sandbox holds no credential for %s, and %s", o.url, lack).Fix("%s", fix)
}

// refresh warns, on one line, if the cache cannot be brought up to date.
func (o origin) refresh(ctx context.Context, stderr io.Writer) {
	err := o.mount.Ask(ctx, mount.Request{Verb: mount.Refresh})
	if err == nil {
		// Upstream may have a new submodule. Where git then cannot read it, it says so.
		_ = learnRoutes(ctx, o.spec, mount.Reader{Socket: o.spec.Reader})
		return
	}
	cause, freshness := oneLine(err.Error()), o.mount.Freshness()
	if errors.Is(err, mount.ErrUnreachable) && freshness.Error != "" {
		cause += "; its last fetch failed: " + oneLine(freshness.Error)
	}
	age := "of unknown age"
	if !freshness.FetchedAt.IsZero() {
		age = "fetched " + max(time.Since(freshness.FetchedAt), 0).Round(time.Second).String() + " ago"
	}
	fmt.Fprintf(stderr, "warning: serving a stale cache of %s, %s: %s\n", o.url, age, cause)
}

// oneLine drops the fix, which is for whoever runs the cache.
func oneLine(message string) string {
	message, _ = refusal.Split(message)
	return strings.ReplaceAll(message, "\n", "; ")
}

func (o origin) uploadPack(ctx context.Context, stdin, stdout *os.File, stderr io.Writer) error {
	return o.mount.UploadPack(ctx, mount.Fetcher{Requests: stdin, Answers: stdout, Stderr: stderr, WantsChange: func(ref string) {
		if err := o.mount.Ask(ctx, mount.Request{Verb: mount.Refresh, Change: ref}); err != nil {
			fmt.Fprintf(stderr, "warning: %s of %s could not be fetched: %s\n", ref, o.url, oneLine(err.Error()))
		}
	}})
}
