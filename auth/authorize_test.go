package auth

import (
	"errors"
	"slices"
	"testing"

	"github.com/gitshelf/gitshelf"
)

func demandCaller(access gitshelf.Access, paths []string) Caller {
	return Caller{ProjectUID: "uid", Identity: gitshelf.Identity{
		Actor: gitshelf.Actor{Demand: "d1", Token: "t1"}, Access: access, Project: "acme/app", Paths: paths,
	}}
}

func TestAuthorize_table(t *testing.T) {
	actions := []Action{0, ReadProject, WriteProject, ManageProject, CreateProject, ManageServer}
	own := Target{Name: "acme/app", UID: "uid"}
	others := []Target{{Name: "acme/other", UID: "other"}, {Name: "acme/none"}, {Name: "acme/app", UID: "successor"}, {}}
	for name, test := range map[string]struct {
		caller          Caller
		onOwn, onOthers []Action
		refusal         gitshelf.Code
	}{
		"admin":                 {caller: Admin(), onOwn: actions, onOthers: actions},
		"reader":                {demandCaller(gitshelf.AccessRead, nil), []Action{ReadProject}, nil, gitshelf.ErrForbidden},
		"writer":                {demandCaller(gitshelf.AccessWrite, nil), []Action{ReadProject, WriteProject}, nil, gitshelf.ErrForbidden},
		"demand claiming admin": {demandCaller(gitshelf.AccessAdmin, nil), []Action{ReadProject}, nil, gitshelf.ErrForbidden},
		"nobody":                {refusal: gitshelf.ErrUnauthenticated},
	} {
		expect := func(action Action, target Target, allowed []Action) {
			err := Authorize(test.caller, action, target)
			if want := slices.Contains(allowed, action); want && err != nil || !want && !errors.Is(err, test.refusal) {
				t.Errorf("%s, action %d on %+v: got %v, want allowed = %v", name, action, target, err, want)
			}
		}
		for _, action := range actions {
			expect(action, own, test.onOwn)
			for _, other := range others {
				expect(action, other, test.onOthers)
			}
		}
	}
}

func TestAuthorize_hidesWhichProjectsExist(t *testing.T) {
	caller := demandCaller(gitshelf.AccessWrite, nil)
	for _, action := range []Action{ReadProject, WriteProject, ManageProject, CreateProject} {
		present := Authorize(caller, action, Target{Name: "acme/other", UID: "other"})
		absent := Authorize(caller, action, Target{Name: "acme/none"})
		if present.Error() != absent.Error() {
			t.Errorf("action %d: %q differs from %q", action, present, absent)
		}
	}
}

func TestAuthorize_namesTheTokenToGet(t *testing.T) {
	err := Authorize(demandCaller(gitshelf.AccessRead, nil), WriteProject, Target{Name: "acme/app", UID: "uid"})
	expectRefusal(t, err, gitshelf.ErrForbidden, "only read", "gitshelf token create acme/app --demand d1 --access write")
}

func TestCaller_MayWrite(t *testing.T) {
	for name, test := range map[string]struct {
		caller          Caller
		allowed, denied []string
	}{
		"admin": {caller: Admin(), allowed: []string{"demand/d2/plan.md"}},
		"by default": {
			demandCaller(gitshelf.AccessWrite, nil),
			[]string{"README.md", "demand/README.md", "demand/d1/a/b.md", "memory/demand/d2/a.md"},
			[]string{"demand/d2/a.md", "demand/d10/a.md", "demand/D1/a.md"},
		},
		"named paths": {
			demandCaller(gitshelf.AccessWrite, []string{"memory/", "rules/go", "index/a.md", "demand/d2/"}),
			[]string{"memory/a/b.md", "rules/go/a.md", "index/a.md", "demand/d2/a.md"},
			[]string{"memory", "memory2/a.md", "rules/golang.md", "index/a.md.bak", "demand/d1/a.md"},
		},
		"no paths": {caller: demandCaller(gitshelf.AccessWrite, []string{}), denied: []string{"memory/a.md"}},
		"reader":   {caller: demandCaller(gitshelf.AccessRead, nil), denied: []string{"memory/a.md"}},
		"nobody":   {denied: []string{"memory/a.md"}},
	} {
		for _, path := range slices.Concat(test.allowed, test.denied) {
			if got := test.caller.MayWrite(path); got != slices.Contains(test.allowed, path) {
				t.Errorf("%s: MayWrite(%q) = %v", name, path, got)
			}
		}
	}
}

func TestCaller_Owner(t *testing.T) {
	for want, caller := range map[string]Caller{"admin": Admin(), "demand:d1": demandCaller(gitshelf.AccessWrite, nil)} {
		if got := caller.Owner(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
