package cli

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/sandbox/pr"
)

func workspacePR() *cobra.Command {
	return group(&cobra.Command{
		Use:   "pr",
		Short: "Open, read and comment on the pull request of a slot's branch",
		Long: `These spend the slot's push credential, on GitHub, GitLab, Gitea or Forgejo. None of
them merges or approves.`,
		Example: `  gitshelf workspace pr open fix-login --title "Mend the login"
  gitshelf workspace pr show fix-login`,
	}, workspacePROpen(), workspacePRShow(), workspacePRComment())
}

func slotFlag(cmd *cobra.Command, slot *string) {
	cmd.Flags().StringVar(slot, "slot", "", "the `SLOT`; needed when the workspace pushes several")
}

// bodyFlags returns the function that reads what they give.
func bodyFlags(cmd *cobra.Command) func() (string, error) {
	body := cmd.Flags().String("body", "", "the `TEXT`, in Markdown")
	file := cmd.Flags().String("body-file", "", "read the text from `FILE`, or from stdin for -")
	return func() (string, error) { return pr.ReadBody(*body, *file, cmd.InOrStdin()) }
}

func workspacePROpen() *cobra.Command {
	var text gitshelf.PullRequestText
	var readBody func() (string, error)
	cmd := onSandboxes(&cobra.Command{
		Use:     "open NAME",
		Short:   "Open the pull request of a published branch, or update its title and body",
		Example: `  gitshelf workspace pr open fix-login --title "Mend the login" --body-file notes.md`,
	}, func(ctx context.Context, m managed, args []string) (err error) {
		if text.Body, err = readBody(); err != nil {
			return err
		}
		opened, err := m.manager.OpenPullRequest(ctx, args[0], text)
		if err != nil {
			return err
		}
		return m.result(opened, row{pr.Opened(opened.PullRequest, opened.Change)})
	})
	slotFlag(cmd, &text.Slot)
	cmd.Flags().StringVar(&text.Title, "title", "", "its `TITLE`; at first, the subject of the last commit")
	readBody = bodyFlags(cmd)
	return cmd
}

func workspacePRShow() *cobra.Command {
	var slot string
	cmd := onSandboxes(&cobra.Command{
		Use:     "show NAME",
		Short:   "Show the pull request's state, checks and comments",
		Example: "  gitshelf workspace pr show fix-login",
	}, func(ctx context.Context, m managed, args []string) error {
		view, err := m.manager.PullRequest(ctx, args[0], slot)
		switch {
		case err != nil:
		case m.json:
			err = m.printJSON(view)
		default:
			_, err = io.WriteString(m.stdout, pr.Describe(view))
		}
		return err
	})
	slotFlag(cmd, &slot)
	return cmd
}

func workspacePRComment() *cobra.Command {
	var reply gitshelf.PullRequestReply
	var readBody func() (string, error)
	cmd := onSandboxes(&cobra.Command{
		Use:     "comment NAME",
		Short:   "Comment on the pull request, or reply to one of its comments",
		Example: `  gitshelf workspace pr comment fix-login --reply-to l12 --body "Done in the last push."`,
	}, func(ctx context.Context, m managed, args []string) (err error) {
		if reply.Body, err = readBody(); err != nil {
			return err
		}
		added, err := m.manager.CommentOnPullRequest(ctx, args[0], reply)
		if err != nil {
			return err
		}
		return m.result(added, row{pr.Commented(added)})
	})
	slotFlag(cmd, &reply.Slot)
	cmd.Flags().StringVar(&reply.ReplyTo, "reply-to", "", "the `ID` of the comment to answer, as show prints it")
	readBody = bodyFlags(cmd)
	return cmd
}
