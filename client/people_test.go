package client_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/client"
)

func TestClient_asksTokenFuncAtEachRequest(t *testing.T) {
	server, calls, ended := serve(t, answer(gitshelf.Identity{})), 0, errors.New("the login has ended")
	c := newClient(t, client.Config{URL: server.URL, TokenFunc: func(context.Context) (string, error) {
		if calls++; calls > 2 {
			return "", ended
		}
		return fmt.Sprint("token", calls), nil
	}})
	for _, want := range []error{nil, nil, ended} {
		if _, err := c.Whoami(t.Context()); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
	if got := server.seen("Authorization"); !slices.Equal(got, []string{"Bearer token1", "Bearer token2"}) {
		t.Errorf("the server saw %q", got)
	}
}

func TestClient_Person_keepsATokenOutOfTheURL(t *testing.T) {
	server := serve(t, answer(gitshelf.Account{}))
	_, err := server.client(t).Person(t.Context(), gitshelf.PersonalTokenPrefix+secret)
	_ = wantRefusal(t, err, gitshelf.ErrInvalid, "not a person")
	if server.count() != 0 {
		t.Error("a request was sent")
	}
}

func TestClient_CreateCockpitLink_isOneThatABrowserCanOpen(t *testing.T) {
	const path = "/-/sign-in/link#a-b_c"
	for public, kept := range map[string]bool{"": false, "https://git.example/git": true} {
		server := serve(t, answer(gitshelf.CockpitLink{URL: public + path}))
		want := server.URL + path
		if kept {
			want = public + path
		}
		if link, err := server.client(t).CreateCockpitLink(t.Context()); err != nil || link.URL != want {
			t.Errorf("got %q and %v, want %q", link.URL, err, want)
		}
	}
}
