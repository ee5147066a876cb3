package cli

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/gitshelf/gitshelf/workspace"
)

// madeKey is the half of a new key that the forge needs.
type madeKey struct {
	Secret    string `json:"secret"`
	PublicKey string `json:"publicKey"`
}

func upCommand() *cobra.Command {
	var makeKeys bool
	cmd := onDefinitions(&cobra.Command{
		Use:   "up",
		Short: "Check every definition, and probe the repositories that they bind",
		Long: `Check every definition, and probe the repositories that they bind.

Nothing changes unless every definition is accepted, and nothing is cloned.
A probe that fails is a warning, which gitshelf status shows too.`,
		Example: "  gitshelf up\n  gitshelf up --make-keys",
	}, func(ctx context.Context, m managed, _ []string) error {
		report, err := m.manager.Up(ctx)
		if err != nil {
			return err
		}
		keys, err := m.offerKeys(ctx, report.MissingKeys, makeKeys)
		if err == nil && len(keys) > 0 {
			report, err = m.manager.Up(ctx)
		}
		if err != nil {
			return err
		}
		return m.printUp(report, keys)
	})
	cmd.Flags().BoolVar(&makeKeys, "make-keys", false, "make each SSH key that is absent, without asking")
	return cmd
}

func (m managed) offerKeys(ctx context.Context, secrets []string, unasked bool) (keys []madeKey, err error) {
	for _, secret := range secrets {
		if !unasked && !m.confirm(ctx, fmt.Sprintf("The Secret %s has no SSH key. Make one?", secret)) {
			continue
		}
		public, err := m.manager.MakeSSHKey(secret)
		if err != nil {
			return nil, err
		}
		if !m.json {
			m.notice("Made a key in the Secret %s. Give the forge its public half:", secret)
			fmt.Fprintln(m.stdout, public)
		}
		keys = append(keys, madeKey{secret, public})
	}
	return keys, ctx.Err()
}

// confirm asks a person at a terminal. With nobody there, the answer is no.
func (p printer) confirm(ctx context.Context, question string) bool {
	if ctx.Err() != nil || p.json || !term.IsTerminal(int(os.Stdin.Fd())) || !term.IsTerminal(int(os.Stderr.Fd())) {
		return false
	}
	fmt.Fprintf(p.stderr, "%s [y/N] ", question)
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n')
		answer <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case line := <-answer:
		return line == "y" || line == "yes"
	case <-ctx.Done():
		return false
	}
}

func (m managed) printUp(report workspace.UpReport, keys []madeKey) error {
	m.warn(report.Warnings...)
	m.warnOfFailures(report.Repositories)
	if m.json {
		return m.printJSON(struct {
			workspace.UpReport
			MadeKeys []madeKey `json:"madeKeys,omitempty"`
		}{report, keys})
	}
	rows := each(report.Pushes, func(push workspace.PushReport) row { return row{formatPushReport(push)} })
	for _, repository := range report.Repositories {
		if repository.Error == "" {
			rows = append(rows, row{repository.URL + " answers"})
		}
	}
	if err := m.result(nil, rows...); err != nil {
		return err
	}
	m.notice("The definitions are accepted.")
	return nil
}

func formatPushReport(push workspace.PushReport) string {
	line := fmt.Sprintf("workspace %s, slot %s: pushes", push.Workspace, push.Slot)
	if push.URL == "" {
		line += " with the entry that each run's URL matches"
	} else {
		line += fmt.Sprintf(" to %s with the entry %q (%s)", push.URL, push.Entry, push.Spends)
	}
	if push.Squash {
		line += ", squashed"
	}
	if push.Sign {
		line += ", signed"
	}
	if push.Agent {
		line += ", also by the agent"
	}
	if push.DefaultBranch {
		line += ", even to the default branch"
	}
	if push.PullRequest {
		line += "; the agent may open its pull request"
	}
	return line
}
