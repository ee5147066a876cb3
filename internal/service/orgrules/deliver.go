package orgrules

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/rule"
	"github.com/gitshelf/gitshelf/internal/git/lfspointer"
	"github.com/gitshelf/gitshelf/internal/push"
	"github.com/gitshelf/gitshelf/internal/push/policy"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/service/write"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// The owners of this package's attention items. Only the first's are resolved by the server.
const (
	missingOwner = "org-rules"
	noticeOwner  = "org-rules-notice"
)

// errOutdated means that the rules or the shelf's setting changed during a delivery.
var errOutdated = errors.New("the organisation's rules changed meanwhile")

// retryAfter is how long a refusal is taken to stand while its terms are the same.
const retryAfter = 5 * time.Minute

// refusedTry is a shelf's last delivery that was refused.
type refusedTry struct {
	terms string
	at    time.Time
}

// termsOf is what people change to mend a refusal. A busy shelf's pushes are not among it.
func termsOf(version string, project journal.Project) string {
	return fmt.Sprintf("%s %d %d %s %q %q", version, project.Epoch, project.Quota, project.SecretScan, project.SecretPaths, project.Inherited.Problem)
}

func (r refusedTry) stands(version string, project journal.Project, now time.Time) bool {
	return now.Sub(r.at) < retryAfter && r.terms == termsOf(version, project)
}

// delivery brings one shelf level with one edition.
type delivery struct {
	*Service
	rules edition
	// project is the row as it was found, and version what that calls for.
	project journal.Project
	version string
	files   []push.OrgFile
	// purged are the paths that are left out, since a purge of the shelf erased their content.
	purged []string
}

// deliver returns nil also when the shelf refuses the rules, once a person has been told.
func (s *Service) deliver(ctx context.Context, rules edition, project journal.Project) error {
	d := &delivery{Service: s, rules: rules, project: project, version: rules.versionFor(project)}
	err := d.gather(ctx)
	if err == nil {
		s.Writes.WarmCopy(ctx, project)
		_, err = s.Writes.Commit(ctx, write.Request{Project: project, Decide: func(a *write.Attempt) error { return d.land(ctx, a) }})
	}
	if isLasting(err) {
		return d.report(ctx, err)
	}
	return err
}

// gather chooses the files, and copies their LFS objects before the shelf's other writers have to wait.
func (d *delivery) gather(ctx context.Context) error {
	if d.version == "" {
		return nil
	}
	if d.rules.problem != nil {
		return d.rules.problem
	}
	past, err := d.Pasts.Of(ctx, d.Journal, d.project)
	if err != nil {
		return err
	}
	for _, file := range d.rules.files {
		pointer, inLFS := d.rules.pointers[file.Path]
		if past.Took(file.ID) || inLFS && past.TookLFS(pointer.OID) {
			d.purged = append(d.purged, rule.Folder+file.Path)
			continue
		}
		d.files = append(d.files, file)
		if inLFS {
			if err := d.copyObject(ctx, pointer); err != nil {
				return err
			}
		}
	}
	return nil
}

// copyObject gives the shelf an object of its own, since an oid opens nothing in another project.
func (d *delivery) copyObject(ctx context.Context, pointer lfspointer.Pointer) error {
	if has, err := d.LFS.Keep(ctx, d.project.UID, pointer); has || err != nil {
		return err
	}
	content, err := d.LFS.Open(ctx, d.rules.SourceUID, pointer)
	if err != nil {
		return err
	}
	defer func() { _ = content.Close() }() // It was only read.
	return d.LFS.Put(ctx, d.project.UID, pointer, content)
}

// isStillDue judges the attempt's row. It fails with errOutdated if that calls for something else by now.
func (d *delivery) isStillDue(ctx context.Context, a *write.Attempt) (bool, error) {
	now, err := d.currentGoal(ctx, access.OrgOf(a.Project.Name))
	switch {
	case err != nil || !now.isDue(a.Project):
		return false, err
	case now.Org != d.rules.Org || now.versionFor(a.Project) != d.version || a.Project.Epoch != d.project.Epoch:
		return false, errOutdated
	}
	return true, nil
}

func (d *delivery) land(ctx context.Context, a *write.Attempt) error {
	if due, err := d.isStillDue(ctx, a); err != nil || !due {
		return err
	}
	had := a.Project.Inherited
	change := push.Inheritance{Held: had.Org, Message: "Remove the rules of " + had.Org + "\n"}
	var cursor journal.Inherited
	if d.version != "" {
		change.Org, change.Files = d.rules.Org, d.files
		change.Message = fmt.Sprintf("Take the rules of %s\n\nThey are those of %s at %s.\n", change.Org, d.rules.name(), d.rules.commit)
		cursor = journal.Inherited{Org: change.Org, Version: d.version, At: a.Now}
	}
	var displaced []push.Displaced
	err := d.Pushes.ComposeIn(ctx, a, func(a *write.Attempt, p *push.Push) (_ push.Purpose, err error) {
		displaced, err = p.Inherit(ctx, a.Snapshot, change, a.Now)
		return push.Purpose{}, err
	})
	if err != nil {
		return err
	}
	return d.advance(ctx, a, cursor, displaced)
}

// advance moves the cursor, and tells a person what the landing did not do as asked.
func (d *delivery) advance(ctx context.Context, a *write.Attempt, cursor journal.Inherited, displaced []push.Displaced) error {
	for _, moved := range displaced {
		a.OpenAttention(notice(a, gitshelf.AttentionItem{
			Kind: gitshelf.AttentionOrgRulesMoved, Paths: []string{moved.To},
			Message: fmt.Sprintf("%s now holds the rules of %s. What this shelf had at %q is now at %q, and still applies.",
				rule.OrgFolder(cursor.Org), d.rules.name(), moved.From, moved.To),
			Fix: "delete from it what the organisation's rules now say, and dismiss this item",
		}))
	}
	var alerts []write.Alert
	if len(d.purged) > 0 {
		cursor.Problem = problemName(d.version, strings.Join(d.purged, "\x00"))
		alerts = missing(
			fmt.Sprintf("This shelf lacks %s of %s, since a purge here erased that content for good.", policy.ListPaths(d.purged), d.rules.name()),
			fmt.Sprintf("if it is a leak, purge it from %s too; otherwise any change to the file there brings it back", d.rules.name()))
	}
	return setCursor(ctx, a, cursor, alerts)
}

// report leaves the shelf with the rules that it has, and says why.
func (d *delivery) report(ctx context.Context, cause error) error {
	refused, _ := refusal.Public(cause)
	message := fmt.Sprintf("This shelf could not take the rules of %s: %s", d.rules.name(), refused.Message)
	fix := refused.Fix + "\nThe server tries again when those rules or this project's settings change, and every few minutes."
	if d.version == "" {
		message = "The organisation's rules could not be taken out of this shelf: " + refused.Message
	} else {
		fix += fmt.Sprintf("\nA file in %s/ is changed in %s of %s. To do without them all: gitshelf project update %s --org-rules off",
			rule.OrgFolder(d.rules.Org), rule.Folder, d.rules.name(), d.project.Name)
	}
	// By its code, since the numbers in a refusal, such as a quota's, change with every write.
	problem, alerts := problemName(d.version, string(refused.Code)), missing(message, fix)
	_, err := d.Writes.Commit(ctx, write.Request{Project: d.project, OnDeleted: true, Decide: func(a *write.Attempt) error {
		if due, err := d.isStillDue(ctx, a); err != nil || !due || !a.Project.DeletedAt.IsZero() || a.Project.Inherited.Problem == problem {
			return err
		}
		cursor := a.Project.Inherited
		cursor.Problem = problem
		return setCursor(ctx, a, cursor, alerts)
	}})
	if err == nil {
		d.project.Inherited.Problem = problem
		d.refused.set(d.project.UID, refusedTry{terms: termsOf(d.version, d.project), at: d.Now()})
	}
	return err
}

func missing(message, fix string) []write.Alert {
	return []write.Alert{{Item: gitshelf.AttentionItem{Kind: gitshelf.AttentionOrgRulesMissing, Message: message, Fix: fix}}}
}

// problemName starts with the version that the problem is about, and is short, as every request reads the row.
func problemName(version, cause string) string {
	return fmt.Sprintf("%s %.4x", version, sha256.Sum256([]byte(cause)))
}

// setCursor raises no item again that a person has dismissed, unless the problem is a new one.
func setCursor(ctx context.Context, a *write.Attempt, cursor journal.Inherited, alerts []write.Alert) error {
	if cursor.Problem != a.Project.Inherited.Problem {
		if err := a.SetAlerts(ctx, missingOwner, alerts); err != nil {
			return err
		}
	}
	a.Project.Inherited = cursor
	// A row is stored only with an event. There is none yet if the folder was right already.
	if len(a.Events) == 0 {
		a.EmitProject(gitshelf.EventProjectUpdated)
	}
	return nil
}

// notice is an item that stays until a person dismisses it.
func notice(a *write.Attempt, item gitshelf.AttentionItem) journal.AttentionItem {
	item.ID, item.CreatedAt = write.NewID(), a.Now
	return journal.AttentionItem{Owner: noticeOwner, AttentionItem: item}
}
