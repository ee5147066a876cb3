package cli

import (
	"cmp"
	"context"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/remote"
	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/sides"
	"github.com/gitshelf/gitshelf/internal/base/clip"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
)

func attentionCommand() *cobra.Command {
	return group(&cobra.Command{
		Use:     "attention",
		Short:   "See and resolve what a person must look at",
		Example: "  gitshelf attention list acme/app --state open",
	}, attentionList(), attentionShow(), attentionResolve(), attentionApprove(), attentionReject(), attentionRaise())
}

func attentionList() *cobra.Command {
	var state gitshelf.AttentionState
	cmd := onServer(&cobra.Command{
		Use:   "list ORG/NAME",
		Short: "List a project's attention items, such as conflicts and proposals",
		Example: `  gitshelf attention list acme/app
  gitshelf attention list acme/app --state open --json`,
	}, func(ctx context.Context, s session, args []string) error {
		items, err := s.server.ListAttention(ctx, args[0], client.AttentionFilter{State: state})
		if err != nil {
			return err
		}
		header := row{"ID", "KIND", "STATE", "DEMAND", "ABOUT", "CREATED"}
		return printList(s.printer, "attention items", items, header, func(item gitshelf.AttentionItem) row {
			return row{item.ID, string(item.Kind), string(item.State), item.Demand, summarize(item), formatTime(item.CreatedAt)}
		})
	})
	choiceFlag(cmd, &state, "state", "only items in this `STATE`: pending, open or resolved",
		gitshelf.AttentionPending, gitshelf.AttentionOpen, gitshelf.AttentionResolved)
	return cmd
}

// summarize says in a few words what an item is about.
func summarize(item gitshelf.AttentionItem) string {
	const most = 60
	line, _, _ := strings.Cut(item.Message, "\n")
	return cmp.Or(formatPaths(item.Paths), clip.Runes(line, most))
}

func attentionIDs(ctx context.Context, server *remote.Server, args []string) ([]string, error) {
	items, err := server.ListAttention(ctx, args[0], client.AttentionFilter{State: gitshelf.AttentionOpen})
	return each(items, func(item gitshelf.AttentionItem) string { return item.ID }), err
}

func attentionRaise() *cobra.Command {
	return onServer(&cobra.Command{
		Use:     "raise ORG/NAME MESSAGE",
		Short:   "Leave a note for a person",
		Example: "  gitshelf attention raise acme/app 'rules/style.md contradicts rules/review.md'",
	}, func(ctx context.Context, s session, args []string) error {
		item, err := s.server.RaiseAttention(ctx, args[0], args[1])
		if err != nil {
			return err
		}
		return s.result(item, row{item.ID})
	})
}

type resolveFlags struct {
	keep, files, deleted []string
	seen                 string
	dismiss              bool
}

func attentionResolve() *cobra.Command {
	var flags resolveFlags
	cmd := onServer(&cobra.Command{
		Use:   "resolve ORG/NAME ID",
		Short: "Keep a side of a conflict, supply merged files, or dismiss an item",
		Long: `Resolve a conflict with a push of your own, which also lands the kept commit's
other changes. A side decides only the lines that conflict, and both keeps main's
and then the kept commit's. It is refused if it would overwrite something that
has changed since you last ran show.`,
		Example: `  gitshelf attention resolve acme/app ID --keep kept
  gitshelf attention resolve acme/app ID --keep main --keep memory/ci.md=both
  gitshelf attention resolve acme/app ID --file memory/ci.md=merged.md
  gitshelf attention resolve acme/app ID --dismiss`,
		ValidArgsFunction: completeArgs(liveProjects, attentionIDs),
	}, func(ctx context.Context, s session, args []string) error {
		resolution, err := flags.resolution()
		if err != nil {
			return err
		}
		resolution.Seen = cmp.Or(flags.seen, sides.Seen(args[1]))
		item, err := s.server.ResolveAttention(ctx, args[0], args[1], resolution)
		if err != nil {
			return err
		}
		sides.Forget(item.ID)
		switch {
		case item.Proposal != "":
			s.notice("Resolved %s in %.12s. Its changes to instructions wait as a proposal:", item.ID, item.Landing)
			s.notice("  gitshelf attention show %s %s", args[0], item.Proposal)
		case !item.Dismissed:
			s.notice("Resolved %s in %.12s.", item.ID, item.Landing)
		case len(item.Landed) == 0:
			s.notice("Dismissed %s.", item.ID)
		default:
			s.notice("Dismissed %s. These changes of the same work had landed before it, and stay on main:", item.ID)
			return s.result(item, changeRows(item.Landed)...)
		}
		return s.result(item)
	})
	cmd.Flags().StringArrayVar(&flags.keep, "keep", nil, "keep `[PATH=]SIDE`: main, kept or both; without a path, wherever nothing else decides")
	cmd.Flags().StringArrayVar(&flags.files, "file", nil, "give a path the content of a local file, as `PATH=FILE`")
	cmd.Flags().StringArrayVar(&flags.deleted, "delete", nil, "leave `PATH` out")
	cmd.Flags().BoolVar(&flags.dismiss, "dismiss", false, "drop all that the kept commit changes, or close an item of another kind")
	cmd.Flags().StringVar(&flags.seen, "seen", "", "the `VERSION` that you chose on; by default the one that show last printed here")
	return cmd
}

func (f resolveFlags) resolution() (gitshelf.Resolution, error) {
	r := gitshelf.Resolution{Dismiss: f.dismiss}
	for _, choice := range f.keep {
		switch at := strings.LastIndex(choice, "="); {
		case at >= 0:
			r.Sides = append(r.Sides, gitshelf.PathSide{Path: choice[:at], Keep: gitshelf.Side(choice[at+1:])})
		case r.Keep != "":
			return r, refusal.Invalid("--keep is given twice without a path").Fix("name the path in all but one, as --keep PATH=SIDE")
		default:
			r.Keep = gitshelf.Side(choice)
		}
	}
	for _, pair := range f.files {
		edit, err := readMerged(pair)
		if err != nil {
			return r, err
		}
		r.Files = append(r.Files, edit)
	}
	for _, path := range f.deleted {
		r.Files = append(r.Files, gitshelf.FileEdit{Path: path, Delete: true})
	}
	if !r.Dismiss && r.Keep == "" && len(r.Sides)+len(r.Files) == 0 {
		return r, refusal.Invalid("say how to resolve it").Fix("add --keep main, --keep kept, --keep both, --file PATH=FILE or --dismiss")
	}
	return r, nil
}

// readMerged tries each "=", since both names may hold one.
func readMerged(pair string) (gitshelf.FileEdit, error) {
	problem := "it has no ="
	for at, c := range pair {
		if c != '=' {
			continue
		}
		content, err := os.ReadFile(pair[at+1:])
		if err == nil {
			return gitshelf.FileEdit{Path: pair[:at], Content: content}, nil
		}
		problem = err.Error()
	}
	return gitshelf.FileEdit{}, refusal.Invalid("cannot read --file %q: %s", pair, problem).
		Fix("give the path on the shelf and then your file, such as --file memory/ci.md=merged.md")
}
