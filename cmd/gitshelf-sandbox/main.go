// Command gitshelf-sandbox is the helper inside a sandbox. It is mounted into
// any image, so it is small and static.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/version"
	"github.com/gitshelf/gitshelf/internal/git/credential"
	"github.com/gitshelf/gitshelf/internal/sandbox"
	"github.com/gitshelf/gitshelf/internal/sandbox/container"
	"github.com/gitshelf/gitshelf/internal/sandbox/pid1"
	"github.com/gitshelf/gitshelf/internal/sandbox/pod"
	"github.com/gitshelf/gitshelf/internal/sandbox/pr"
	"github.com/gitshelf/gitshelf/internal/sandbox/shelf"
	"github.com/gitshelf/gitshelf/internal/sandbox/slot"
)

const usage = `Usage:
  gitshelf-sandbox ` + shelf.BriefUsage + `
  gitshelf-sandbox ` + shelf.SearchUsage + `
  gitshelf-sandbox ` + shelf.RememberUsage + `
  gitshelf-sandbox ` + shelf.LessonUsage + `
  gitshelf-sandbox ` + shelf.SyncUsage + `
  gitshelf-sandbox ` + shelf.NoteUsage + `
  gitshelf-sandbox ` + shelf.ProposalsUsage + `
  gitshelf-sandbox ` + shelf.UnparkUsage + `
  gitshelf-sandbox ` + shelf.SetupUsage + `
  gitshelf-sandbox ` + shelf.MCPUsage + `
  gitshelf-sandbox ` + pr.Usage + `
  gitshelf-sandbox ` + credential.Usage + `
  gitshelf-sandbox ` + pod.EnterUsage + `
  gitshelf-sandbox version

pr works on a slot's pull request, and those above it on the shelf. Each has --help.
enter waits until a pod is bound and attached, and then runs the command in /work.
The other commands that it knows are for the executor and for git.

credential is a git credential helper. It reads the token file at every use and
answers only for the server at URL.

  --url URL          default $` + credential.URLVariable + `
  --token-file FILE  default $` + credential.TokenFileVariable + `, else ` + credential.DefaultTokenFile + `

Example:
  git config credential.https://git.example.helper \
    '!gitshelf-sandbox credential --url https://git.example'
`

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	err := container.RestoreCarried()
	if err == nil {
		err = run(ctx, os.Args[1:])
	}
	switch {
	case errors.Is(err, flag.ErrHelp):
		fmt.Print(usage)
	case err != nil && refusal.AsksForJSON(os.Args[1:]):
		_ = json.NewEncoder(os.Stderr).Encode(refusal.Describe(err)) // there is nowhere else to say so
		os.Exit(1)
	case err != nil:
		fail(err, 1)
	}
}

func fail(err error, status int) {
	fmt.Fprintln(os.Stderr, "gitshelf-sandbox:", err)
	os.Exit(status)
}

func run(ctx context.Context, args []string) error {
	if len(args) == 0 {
		return flag.ErrHelp
	}
	switch command, args := args[0], args[1:]; command {
	case "brief":
		return shelf.Brief(ctx, args, os.Stdout, os.Stderr)
	case "search":
		return shelf.Search(ctx, args, os.Stdout, os.Stderr)
	case "remember":
		return shelf.Remember(ctx, args, os.Stdin, os.Stdout, os.Stderr)
	case "lesson":
		return shelf.Lesson(ctx, args, os.Stdin, os.Stdout, os.Stderr)
	case "setup":
		return shelf.Setup(ctx, args, os.Stdout, os.Stderr)
	case "mcp":
		return shelf.MCP(ctx, args, os.Stdin, os.Stdout, os.Stderr)
	case "sync":
		return shelf.Sync(ctx, args, os.Stdout, os.Stderr)
	case "note":
		return shelf.Note(ctx, args, os.Stdout, os.Stderr)
	case "proposals":
		return shelf.Proposals(ctx, args, os.Stdout, os.Stderr)
	case "unpark":
		return shelf.Unpark(ctx, args, os.Stdout, os.Stderr)
	case "pr":
		return pr.Run(ctx, args, os.Stdin, os.Stdout)
	case "credential":
		return credential.Run(args, os.Stdin, os.Stdout)
	case slot.Verb:
		return slot.Serve(ctx, args, os.Stdin, os.Stdout, os.Stderr)
	case sandbox.PodCommand:
		return pod.Run(ctx, attach)
	case sandbox.EnterCommand:
		return pod.Enter(ctx, args)
	case "idle":
		return pid1.Idle(ctx, args)
	case "hold":
		return pid1.Hold(args)
	case pid1.ReportExitCommand:
		return pid1.ReportExit(ctx, args)
	case "supervise":
		if status, err := container.Supervise(args); err != nil {
			fail(err, status)
		}
		return nil
	case "own":
		return container.Own(args)
	case "version", "--version":
		fmt.Println("gitshelf-sandbox", version.String())
		return nil
	case "help", "--help", "-h":
		return flag.ErrHelp
	}
	if command, ok := executorCommands[args[0]]; ok {
		return withSpec(ctx, command)
	}
	return refusal.Failure("unknown command %q", args[0]).Fix("see gitshelf-sandbox --help")
}
