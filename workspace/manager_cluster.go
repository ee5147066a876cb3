package workspace

import (
	"context"
	"slices"

	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/sandbox/executor"
	"github.com/gitshelf/gitshelf/internal/sandbox/plan"
)

// Cluster leads to a Kubernetes cluster. Only package operator/kubernetes makes one.
// The zero value leads to none.
type Cluster executor.Connector

func (m *Manager) connect(cluster Cluster) (err error) {
	connector := executor.Connector(cluster)
	if connector.IsZero() {
		return refusal.Invalid("the executor is kubernetes, and the manager was given no cluster").
			Fix("set Options.Cluster to kubernetes.Cluster(kubernetes.Options{})")
	}
	m.cluster, err = connector.Connect(executor.Settings{FetchInterval: m.config.Cache.Interval, CacheTTL: m.config.Cache.TTL})
	m.executor = m.cluster
	return err
}

func (m *Manager) plan(request Request) (plan.Plan, error) {
	if m.cluster == nil {
		planned, err := m.config.plan(request, m.secrets)
		if err == nil {
			planned.Confinement, err = m.config.confinement(planned.Workspace, m.private)
		}
		return planned, err
	}
	planned, err := m.config.resolve(request, m.tokens())
	// The operator's default is longer, since a kubelet can be slow to show a new token.
	planned.Token.TTL = m.config.Workspaces[request.Definition].Token.TTL
	return planned, err
}

// tokens finds the variables that the push rule wants set. Whoever uses a cluster
// need have no secret: the cluster knows which it was given.
func (m *Manager) tokens() func(name string) string {
	if m.cluster == nil {
		return m.secrets.Getenv
	}
	return func(string) string { return "in the cluster" }
}

// reachableSecrets are this machine's, and behind those the cluster's.
func (m *Manager) reachableSecrets(ctx context.Context) plan.Secrets {
	secrets := m.secrets
	if m.cluster == nil {
		return secrets
	}
	read := map[string]map[string][]byte{}
	secrets.Elsewhere = func(name string) (files map[string][]byte, err error) {
		files, known := read[name]
		if !known {
			if files, err = m.cluster.ReadSecret(ctx, name); err == nil {
				read[name] = files
			}
		}
		return files, err
	}
	return secrets
}

func (m *Manager) storeSecrets(ctx context.Context, secrets plan.Secrets, report *Report) error {
	entries, err := m.config.validate()
	if err != nil {
		return err
	}
	var needs executor.Needs
	for _, e := range entries {
		needs.Entries = append(needs.Entries, executor.Entry{Match: e.Match, Clone: e.Clone, Push: e.Push, Sign: e.Sign, Signer: e.Signer, Committer: e.Committer, API: e.API})
	}
	for _, d := range m.config.Workspaces {
		needs.Pushes = needs.Pushes || len(d.Pushes) > 0
		for _, file := range d.Secrets {
			needs.Files = append(needs.Files, file.Secret)
		}
	}
	warnings, err := m.cluster.StoreSecrets(ctx, needs, secrets)
	report.Warnings = slices.Concat(report.Warnings, warnings)
	return err
}
