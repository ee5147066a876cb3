package settings_test

import (
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/gitserver"
	"github.com/gitshelf/gitshelf/internal/testkit/webtest"
)

func TestTokens_showWhoMadeThem(t *testing.T) {
	s := webtest.Start(t, gitserver.Config{})
	ada := s.SignIn(s.Person("Ada", "acme", gitshelf.AccessAdmin))
	ada.Get(s.URL.Settings(webtest.Project, "tokens")).Submit("#add", "demand", "work").WantText("Issued by", "Ada")
	ada.Get(s.URL.Account("tokens")).WantText("Made by Admin", "Backs 1 demand token")
}
