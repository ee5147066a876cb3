package journaltest

import (
	"errors"
	"fmt"
	"sync"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

var settingsTests = map[string]func(fixture){
	"SwapSetting":        swapSetting,
	"SwapSetting_racing": swapSettingRacing,
	"Journal_oddLookups": oddLookups,
	"Journal_byteOrder":  byteOrder,
}

func swapSetting(f fixture) {
	ctx := f.Context()
	equal(f, "before", read(f.j.Setting(ctx, "home")).must(f), "")
	f.fails("from a value that it lacks", f.j.SwapSetting(ctx, "home", "a", "b"), journal.ErrMoved)
	f.ok(f.j.SwapSetting(ctx, "home", "", "a"))
	f.fails("from nothing again", f.j.SwapSetting(ctx, "home", "", "c"), journal.ErrMoved)
	f.ok(f.j.SwapSetting(ctx, "home", "a", "b"))
	equal(f, "after", read(f.j.Setting(ctx, "home")).must(f), "b")
	equal(f, "another", read(f.j.Setting(ctx, "other")).must(f), "")
}

func swapSettingRacing(f fixture) {
	errs := make([]error, 6)
	var racing sync.WaitGroup
	for i := range errs {
		racing.Go(func() { errs[i] = f.j.SwapSetting(f.Context(), "home", "", fmt.Sprint(i)) })
	}
	racing.Wait()
	winner := read(f.j.Setting(f.Context(), "home")).must(f)
	for i, err := range errs {
		if won := fmt.Sprint(i) == winner; won && err != nil || !won && !errors.Is(err, journal.ErrMoved) {
			f.Errorf("%s won, and %d got %v", winner, i, err)
		}
	}
}

// oddLookups asks with what a URL or a claim can hold, and a text column cannot.
func oddLookups(f fixture) {
	ctx, uid := f.Context(), f.create("acme/app").UID
	for _, odd := range []string{"acme/app\x00", "\xff\xfe"} {
		f.fails("LiveProject", read(f.j.LiveProject(ctx, odd)).err, journal.ErrNotFound)
		f.fails("Token", read(f.j.Token(ctx, odd)).err, journal.ErrNotFound)
		f.fails("Demand", read(f.j.Demand(ctx, uid, odd)).err, journal.ErrNotFound)
		f.fails("Mirror", read(f.j.Mirror(ctx, uid, odd)).err, journal.ErrNotFound)
		f.ok(read(f.j.Projects(ctx, journal.ProjectQuery{AfterName: odd})).err)
		f.ok(read(f.j.Members(ctx, journal.MemberQuery{Principals: []journal.Principal{{Group: odd}}})).err)
		events, _ := f.events(uid, journal.EventQuery{Type: gitshelf.EventType(odd), Demand: odd})
		equal(f, "events", len(events), 0)

		change := journal.Change{ID: odd, Accounts: make([]journal.Account, 1)}
		change.Event.Seq = read(f.j.DirectorySeq(ctx)).must(f) + 1
		change.Accounts[0].ID, change.Accounts[0].Subject = fmt.Sprint("person", change.Event.Seq), odd
		f.ok(f.j.Record(ctx, change))
		found := read(f.j.FindAccounts(ctx, odd, "")).must(f)
		equal(f, "subjects", pluck(found, func(account journal.Account) string { return account.Subject }), []string{odd})
	}
}

// byteOrder uses names that a language's rules sort otherwise.
func byteOrder(f fixture) {
	names := []string{"acme-x/a", "acme/a-b", "acme/a.b", "acme/a0", "acme/a_b", "acme/ab", "acme0/a", "acme_x/a"}
	for _, name := range names {
		f.create(name)
	}
	list := func(query journal.ProjectQuery) []string {
		return pluck(read(f.j.Projects(f.Context(), query)).must(f), func(project journal.Project) string { return project.Name })
	}
	equal(f, "all", list(journal.ProjectQuery{}), names)
	equal(f, "of one organisation", list(journal.ProjectQuery{Org: "acme"}), names[1:6])
}
