package cli

import (
	"context"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
)

// interruptedStatus is what a shell reports for a command that Ctrl-C ended.
const interruptedStatus = 128 + exitStatus(syscall.SIGINT)

func workspaceExec() *cobra.Command {
	var process gitshelf.Process
	var tty bool
	cmd := onSandboxes(&cobra.Command{
		Use:   "exec NAME [flags] -- COMMAND",
		Short: "Run a command in a sandbox",
		Long: `Run a command in a sandbox, in its work folder. It gets this command's input
and gives it its output and exit status. It has a TTY when both are terminals.`,
		Example: `  gitshelf workspace exec fix-login -- sh
  gitshelf workspace exec fix-login --agent planner -- gitshelf-sandbox sync -m 'Plan the fix'`,
	}, func(ctx context.Context, m managed, args []string) error {
		process.Args, process.Stdin, process.Stdout, process.Stderr = args[1:], os.Stdin, m.stdout, m.stderr
		if err := checkAssignments(process.Env); err != nil {
			return err
		}
		if tty {
			restore, err := lendTerminal(ctx, &process)
			if err != nil {
				return err
			}
			defer restore()
		}
		status, err := m.manager.Exec(ctx, args[0], process)
		switch {
		case ctx.Err() != nil:
			return interruptedStatus
		case err == nil && status != 0:
			return exitStatus(status)
		}
		return err
	})
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if len(args) < 2 || cmd.ArgsLenAtDash() > 1 || cmd.ArgsLenAtDash() == 0 {
			return usageError(cmd, "it takes one sandbox, then -- and a command")
		}
		if !cmd.Flags().Changed("tty") {
			tty = term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stdout.Fd()))
		}
		return nil
	}
	flags := cmd.Flags()
	flags.StringVar(&process.Agent, "agent", "", "the agent `THREAD`, which becomes the committer")
	flags.StringArrayVarP(&process.Env, "env", "e", nil, "add a variable, as `NAME=VALUE`; repeatable")
	flags.BoolVarP(&tty, "tty", "t", false, "give it a TTY in any case, or with --tty=false never")
	return cmd
}

func checkAssignments(pairs []string) error {
	for _, pair := range pairs {
		if strings.Index(pair, "=") < 1 {
			return refusal.Invalid("an --env has no name or no =").Fix("write it as --env NAME=VALUE")
		}
	}
	return nil
}

// lendTerminal gives the process a TTY that follows this one's size. This one is
// raw meanwhile, so that Ctrl-C and the like act in the sandbox.
func lendTerminal(ctx context.Context, process *gitshelf.Process) (restore func(), err error) {
	input := int(os.Stdin.Fd())
	var cooked *term.State
	if term.IsTerminal(input) {
		if cooked, err = term.MakeRaw(input); err != nil {
			return nil, err
		}
	}
	ctx, stop := context.WithCancel(ctx)
	resized := resizes(ctx)
	process.Terminal = &gitshelf.Terminal{Size: terminalSize(), Resized: resized}
	if name := os.Getenv("TERM"); name != "" {
		process.Env = append([]string{"TERM=" + name}, process.Env...)
	}
	return func() {
		stop()
		if cooked != nil {
			_ = term.Restore(input, cooked)
		}
	}, nil
}

func resizes(ctx context.Context) <-chan gitshelf.TerminalSize {
	signals, sizes := make(chan os.Signal, 1), make(chan gitshelf.TerminalSize)
	signal.Notify(signals, syscall.SIGWINCH)
	go func() {
		defer signal.Stop(signals)
		for ctx.Err() == nil {
			select {
			case <-ctx.Done():
			case <-signals:
				select {
				case <-ctx.Done():
				case sizes <- terminalSize():
				}
			}
		}
	}()
	return sizes
}

func terminalSize() gitshelf.TerminalSize {
	columns, rows, err := term.GetSize(int(os.Stdout.Fd()))
	if err != nil || rows == 0 {
		return gitshelf.TerminalSize{Rows: 24, Columns: 80}
	}
	return gitshelf.TerminalSize{Rows: uint16(rows), Columns: uint16(columns)}
}
