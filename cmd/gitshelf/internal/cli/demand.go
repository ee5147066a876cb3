package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/gitshelf/gitshelf"
)

func demandCommand() *cobra.Command {
	return group(&cobra.Command{
		Use:   "demand",
		Short: "List, show and close demands",
		Long:  "A demand is one unit of work on a project. It opens with its first token.",
		Example: `  gitshelf demand list acme/app
  gitshelf demand close acme/app fix-login`,
	}, demandList(), demandShow(), demandClose())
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
		header := row{"ID", "STATE", "PERSON", "PUSHES", "LESSON", "OPENED"}
		return printList(s.printer, "demands", demands, header, func(d gitshelf.Demand) row {
			return row{d.ID, string(d.State), formatPerson(d.Person), strconv.Itoa(d.PushCount), formatLesson(d), formatTime(d.OpenedAt)}
		})
	})
}

func formatLesson(demand gitshelf.Demand) string {
	if demand.LeftLesson {
		return "yes"
	}
	return "no"
}

func demandShow() *cobra.Command {
	return onServer(&cobra.Command{
		Use:               "show ORG/NAME ID",
		Short:             "Show a demand with its latest pushes and lessons",
		Example:           "  gitshelf demand show acme/app fix-login",
		ValidArgsFunction: completeArgs(liveProjects, demandIDs),
	}, func(ctx context.Context, s session, args []string) error {
		view, err := s.server.Demand(ctx, args[0], args[1])
		if err != nil {
			return err
		}
		err = s.result(view,
			row{"id", view.ID},
			row{"state", string(view.State)},
			row{"person", formatPerson(view.Person)},
			row{"pushes", strconv.Itoa(view.PushCount)},
			row{"lesson", formatLesson(view.Demand)},
			row{"opened", formatTime(view.OpenedAt)},
			row{"closed", formatTime(view.ClosedAt)},
		)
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
		demand, err := s.server.CloseDemand(ctx, args[0], args[1])
		if err != nil {
			return err
		}
		s.notice("Closed demand %s and revoked its tokens.", demand.ID)
		return s.result(demand)
	})
}
