package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/gitshelf/gitshelf"
)

func orgNamespace() *cobra.Command {
	return group(&cobra.Command{
		Use:   "namespace",
		Short: "Say which Kubernetes namespaces may act for an organisation",
		Long: `Say which namespaces of the cluster that the server trusts may act for an
organisation. Their sandboxes then need no service token.`,
		Example: "  gitshelf org namespace add acme agents",
	}, namespaceAdd(), namespaceList(), namespaceRemove())
}

func namespaceAdd() *cobra.Command {
	return onServer(&cobra.Command{
		Use:     "add ORG NAMESPACE",
		Short:   "Let a namespace's sandboxes open the organisation's projects",
		Example: "  gitshelf org namespace add acme agents",
	}, func(ctx context.Context, s session, args []string) error {
		added, err := s.server.AddNamespace(ctx, args[0], args[1])
		if err != nil {
			return err
		}
		s.notice("Whoever can create a Sandbox in %s can now open any project of %s.", added.Name, added.Org)
		return s.result(added)
	})
}

func namespaceList() *cobra.Command {
	return onServer(&cobra.Command{
		Use:     "list ORG",
		Short:   "List the namespaces that act for an organisation",
		Example: "  gitshelf org namespace list acme",
	}, func(ctx context.Context, s session, args []string) error {
		namespaces, err := s.server.ListNamespaces(ctx, args[0])
		if err != nil {
			return err
		}
		return printList(s.printer, "namespaces", namespaces, row{"NAMESPACE"}, func(n gitshelf.Namespace) row { return row{n.Name} })
	})
}

func namespaceRemove() *cobra.Command {
	return onServer(&cobra.Command{
		Use:     "remove ORG NAMESPACE",
		Short:   "Stop a namespace from acting for an organisation, and end its grants",
		Example: "  gitshelf org namespace remove acme agents",
	}, func(ctx context.Context, s session, args []string) error {
		if err := s.server.RemoveNamespace(ctx, args[0], args[1]); err != nil {
			return err
		}
		s.notice("Removed %s. The grants that it made, and those of its pods, have ended.", args[1])
		return s.result(struct {
			Removed string `json:"removed"`
		}{args[1]})
	})
}
