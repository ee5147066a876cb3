package people

import (
	"context"
	"slices"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/service/input"
	"github.com/gitshelf/gitshelf/internal/service/write"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// Namespaces lists those of the trusted cluster that may act for an organisation.
func (s *Service) Namespaces(ctx context.Context, call access.Call, org string) (all []gitshelf.Namespace, _ error) {
	scope, err := s.Access.OpenScope(ctx, call, access.Scope{Org: org})
	if err != nil {
		return nil, err
	}
	names, err := s.Journal.Namespaces(ctx, scope.Key.Org)
	for _, name := range names {
		all = append(all, gitshelf.Namespace{Org: scope.Key.Org, Name: name})
	}
	return all, err
}

// AddNamespace lets one act for an organisation. Adding it again changes nothing.
func (s *Service) AddNamespace(ctx context.Context, call access.Call, org, name string) (gitshelf.Namespace, error) {
	return s.changeNamespace(ctx, call, org, name, func(c *journal.Change, namespace gitshelf.Namespace, listed bool) error {
		if !listed {
			c.AddedNamespaces, c.Event.Type, c.Event.Namespace = []gitshelf.Namespace{namespace}, gitshelf.EventNamespaceAdded, &namespace
		}
		return s.Authority.CheckCluster()
	})
}

// RemoveNamespace also ends the grants that it made, and those of its pods.
func (s *Service) RemoveNamespace(ctx context.Context, call access.Call, org, name string) error {
	_, err := s.changeNamespace(ctx, call, org, name, func(c *journal.Change, namespace gitshelf.Namespace, listed bool) error {
		if !listed {
			return refusal.New(gitshelf.ErrNotFound, "%s does not list the namespace %s", namespace.Org, name).
				Fix("see which it lists: gitshelf org namespace list %s", namespace.Org)
		}
		c.RemovedNamespaces, c.Event.Type, c.Event.Namespace = []gitshelf.Namespace{namespace}, gitshelf.EventNamespaceRemoved, &namespace
		return nil
	})
	if err == nil {
		s.Demands.RevokeUnbacked(ctx)
	}
	return err
}

type namespaceDecision func(c *journal.Change, namespace gitshelf.Namespace, listed bool) error

func (s *Service) changeNamespace(ctx context.Context, call access.Call, org, name string, decide namespaceDecision) (gitshelf.Namespace, error) {
	scope, err := s.Access.OpenScope(ctx, call, access.Scope{Org: org})
	if err == nil {
		err = input.CheckNamespace(name)
	}
	if err != nil {
		return gitshelf.Namespace{}, err
	}
	namespace := gitshelf.Namespace{Org: scope.Key.Org, Name: name}
	_, err = s.Writes.Record(ctx, write.DirectoryRequest{Call: call, Action: scope.Action, Target: scope.Target, Decide: func(c *journal.Change) error {
		listed, err := s.Journal.Namespaces(ctx, namespace.Org)
		if err != nil {
			return err
		}
		return decide(c, namespace, slices.Contains(listed, name))
	}})
	return namespace, err
}
