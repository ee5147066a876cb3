package host

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/timing"
	"github.com/gitshelf/gitshelf/internal/sandbox/plan"
)

// keeperPatience bounds the wait for a keeper that was told to go.
const keeperPatience = 30 * time.Second

// Handover is all that a keeper in another process needs, but for the server.
type Handover struct {
	Dir    string `json:"dir"`
	Name   string `json:"name"`
	CAFile string `json:"caFile,omitempty"`
	// Variables holds the sandbox's clone tokens, the push tokens of what its agent may publish, and no other secret.
	Variables map[string]string `json:"variables,omitempty"`
}

func (e *Executor) upkeep(r record) upkeep {
	u := upkeep{CAFile: e.CAFile, FetchInterval: e.FetchInterval}
	for _, name := range r.keptTokens() {
		if name != "" && e.Secrets.Getenv(name) != "" && !slices.Contains(u.Variables, name) {
			u.Variables = append(u.Variables, name)
		}
	}
	return u
}

// keptTokens names the variables that open the repositories and LFS stores that it reads. A
// keeper gets those that write only for a slot whose agent may ask for that.
func (r record) keptTokens() (names []string) {
	// Which entries those need is known only once they are read.
	if len(r.Plan.Reads) > 0 || slices.ContainsFunc(r.Slots, func(a attachment) bool { return a.HasSubmodules }) {
		for _, entry := range r.Plan.Entries() {
			names = append(names, entry.Clone.Token)
		}
	}
	for i, slot := range r.Plan.Slots {
		var entries []plan.Entry
		for _, entry := range slot.Fence {
			if i < len(r.Slots) && slices.Contains(r.Slots[i].StoreEntries, entry.Match) {
				entries = append(entries, entry)
			}
		}
		names = append(names, slot.Clone.Token)
		for _, entry := range entries {
			names = append(names, entry.Clone.Token)
		}
		if !slot.Push.ServesAgent() {
			continue
		}
		names = append(names, slot.Push.Credential.Token)
		if credential, _ := slot.API(); slot.Push.PullRequest != nil {
			names = append(names, credential.Token)
		}
		for _, entry := range entries {
			names = append(names, entry.Push.Token)
		}
	}
	return names
}

func (r record) onlyPushesWith(variable string) bool {
	return !slices.ContainsFunc(r.Plan.Slots, func(slot plan.Slot) bool { return slot.Clone.Token == variable }) &&
		!slices.ContainsFunc(r.Plan.Entries(), func(e plan.Entry) bool { return e.Clone.Token == variable })
}

// lacks says what a keeper from this process could not do for the sandbox, or "".
func (e *Executor) lacks(r record) string {
	if r.Plan.Project != "" && !e.reaches(r.Server) {
		return "its token is not being renewed; run any workspace command that reaches " + r.Server
	}
	for _, name := range r.Upkeep.Variables {
		switch {
		case e.Secrets.Getenv(name) != "":
		case r.onlyPushesWith(name):
			return fmt.Sprintf("its agent cannot push; run any workspace command with %s set", name)
		default:
			return fmt.Sprintf("its caches are not being fetched; run any workspace command with %s set", name)
		}
	}
	return ""
}

// adopt gives a sandbox a keeper if it has none, or only one that lacks something.
func (e *Executor) adopt(ctx context.Context, f folder) error {
	r, err := f.read()
	if err != nil {
		return err
	}
	if f.isKept() {
		if r.Upkeep.Lacks == "" || e.lacks(r) != "" {
			return nil
		}
		if err := dismissKeeper(ctx, f); err != nil {
			return err
		}
	}
	if r, err = e.current(ctx, f); err != nil || r.State != gitshelf.SandboxReady || r.Ending != nil {
		return err
	}
	return e.ensureKeeper(ctx, f, r)
}

// ensureKeeper returns once the sandbox is kept.
func (e *Executor) ensureKeeper(ctx context.Context, f folder, r record) error {
	if f.isKept() {
		return nil
	}
	if e.Detach != nil {
		handover := Handover{Dir: e.Dir, Name: f.name, CAFile: r.Upkeep.CAFile, Variables: map[string]string{}}
		for _, name := range r.Upkeep.Variables {
			handover.Variables[name] = e.Secrets.Getenv(name)
		}
		return e.Detach(ctx, handover)
	}
	outcome := make(chan error, 2)
	if !e.inBackground(func(life context.Context) { outcome <- e.keep(life, f, func() { outcome <- nil }) }) {
		return errors.New("the manager is closed")
	}
	select {
	case err := <-outcome:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// replaceKeeper does nothing if a keeper from this process would lack something.
func (e *Executor) replaceKeeper(ctx context.Context, f folder, r record) error {
	if e.lacks(r) != "" {
		return nil
	}
	err := dismissKeeper(ctx, f)
	if err == nil {
		r, err = f.update(func(r *record) { r.Upkeep.Variables = e.upkeep(*r).Variables })
	}
	if err != nil {
		return err
	}
	return e.ensureKeeper(ctx, f, r)
}

// dismissKeeper tells the keeper to exit, and waits until it has or another has replaced it.
func dismissKeeper(ctx context.Context, f folder) error {
	_, err := f.update(func(r *record) { r.Upkeep.Keeper, r.Upkeep.Lacks = "", "" })
	for began := time.Now(); err == nil && f.isKept() && time.Since(began) < keeperPatience; {
		if r, err := f.read(); err != nil || r.Upkeep.Keeper != "" {
			return err
		}
		err = timing.Sleep(ctx, lockRetry)
	}
	return err
}

// awaitKeeper waits for the keeper of a sandbox that has stopped. One that is slow
// to go does no harm, so the wait is bounded.
func awaitKeeper(ctx context.Context, f folder) {
	ctx, cancel := context.WithTimeout(ctx, keeperPatience)
	defer cancel()
	for f.isKept() && timing.Sleep(ctx, lockRetry) == nil {
	}
}
