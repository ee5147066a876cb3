package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gitshelf/gitshelf"
)

func demandCommand() *cobra.Command {
	return group(&cobra.Command{
		Use:   "demand",
		Short: "List, show, brief, close and revert demands",
		Long:  "A demand is one unit of work on a project. It opens with its first token.",
		Example: `  gitshelf demand list acme/app
  gitshelf demand close acme/app fix-login`,
	}, demandList(), demandShow(), demandBrief(), demandClose(), demandRevert())
}

func demandList() *cobra.Command {
	return onServer(&cobra.Command{
		Use:     "list ORG/NAME",
		Short:   "List a project's demands",
		Example: "  gitshelf demand list acme/app",
	}, func(ctx context.Context, s session, args []string) error {
		demands, err := s.server.ListDemands(ctx, args[0])
		if err != nil {
			return err
		}
		header := row{"ID", "STATE", "PERSON", "PUSHES", "LESSON", "OPENED", "TITLE"}
		return printList(s.printer, "demands", demands, header, func(d gitshelf.Demand) row {
			return row{d.ID, string(d.State), formatPerson(d.Person), strconv.Itoa(d.PushCount), yesOrNo(d.LeftLesson), formatTime(d.OpenedAt), d.Title}
		})
	})
}

func yesOrNo(yes bool) string {
	if yes {
		return "yes"
	}
	return "no"
}

func demandShow() *cobra.Command {
	return onServer(&cobra.Command{
		Use:               "show ORG/NAME ID",
		Short:             "Show a demand with its branches, pull requests, pushes and lessons",
		Example:           "  gitshelf demand show acme/app fix-login",
		ValidArgsFunction: completeArgs(liveProjects, demandIDs),
	}, func(ctx context.Context, s session, args []string) error {
		view, err := s.server.Demand(ctx, args[0], args[1])
		if err != nil {
			return err
		}
		err = s.result(view, slices.Concat([]row{
			{"id", view.ID},
			{"title", view.Title},
			{"description", strings.Join(strings.Fields(view.Description), " ")},
			{"state", string(view.State)},
			{"person", formatPerson(view.Person)},
			{"pushes", strconv.Itoa(view.PushCount)},
			{"lesson", yesOrNo(view.LeftLesson)},
			{"opened", formatTime(view.OpenedAt)},
			{"closed", formatTime(view.ClosedAt)},
		}, each(view.Parked, func(ref gitshelf.Ref) row { return row{"parked", ref.Name} }),
			each(view.Branches, func(b gitshelf.PublishedBranch) row { return row{"branch", describeBranch(b)} }),
			each(view.PullRequests, func(p gitshelf.PullRequest) row { return row{"pull request", describePullRequest(p)} }))...)
		if view.Unverified && !s.json {
			s.warn("its agent could have reported those branches and pull requests, so check them on the forge")
		}
		events := slices.Concat(view.Pushes, view.Lessons)
		if err != nil || s.json || len(events) == 0 {
			return err
		}
		slices.SortFunc(events, func(a, b gitshelf.Event) int { return cmp.Compare(a.Seq, b.Seq) })
		fmt.Fprintln(s.stdout)
		return s.printEvents(events...)
	})
}

func demandClose() *cobra.Command {
	return onServer(&cobra.Command{
		Use:               "close ORG/NAME ID",
		Short:             "Close a demand for good, and revoke its tokens",
		Example:           "  gitshelf demand close acme/app fix-login",
		ValidArgsFunction: completeArgs(liveProjects, demandIDs),
	}, func(ctx context.Context, s session, args []string) error {
		demand, err := s.server.CloseDemandAndList(ctx, args[0], args[1])
		if err != nil {
			return err
		}
		s.notice("Closed demand %s and revoked its tokens.", demand.ID)
		if len(demand.Sandboxes) > 0 {
			s.notice("These sandboxes still run, and may save their work once more: %s", strings.Join(demand.Sandboxes, ", "))
		}
		return s.result(demand)
	})
}

func demandRevert() *cobra.Command {
	var request gitshelf.RevertRequest
	cmd := onServer(&cobra.Command{
		Use:   "revert ORG/NAME ID",
		Short: "Undo all that a demand landed, in one new commit",
		Long: `Undo all that a demand landed on a shelf's main, in one new commit. A file that
others changed since is listed as skipped, and stays as it is, as does one that
the demand moved its text to or from. Renames by others are followed.`,
		Example: `  gitshelf demand revert acme/app fix-login --dry-run
  gitshelf demand revert acme/app fix-login`,
		ValidArgsFunction: completeArgs(liveProjects, demandIDs),
	}, func(ctx context.Context, s session, args []string) error {
		revert, err := s.server.RevertDemand(ctx, args[0], args[1], request)
		if err != nil {
			return err
		}
		switch files := formatCount(len(revert.Paths), "file"); {
		case len(revert.Paths) == 0:
			s.notice("Nothing of demand %s can be undone, so main stays as it is.", revert.Demand)
		case request.DryRun:
			s.notice("A revert of demand %s would change %s.", revert.Demand, files)
		default:
			s.notice("Reverted demand %s in %.12s, which changes %s.", revert.Demand, revert.Landing, files)
		}
		return s.result(revert, append(changeRows(revert.Paths),
			each(revert.Skipped, func(path string) row {
				return row{"skipped", path, "others changed it since, or text that moved with it"}
			})...)...)
	})
	cmd.Flags().BoolVar(&request.DryRun, "dry-run", false, "only say what would change")
	return cmd
}

func changeRows(changes []gitshelf.PathChange) []row {
	return each(changes, func(change gitshelf.PathChange) row { return row{string(change.Change), change.Path} })
}
