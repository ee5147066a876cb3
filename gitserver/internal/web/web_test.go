package web_test

import (
	"net/http"
	"testing"

	"github.com/gitshelf/gitshelf/gitserver"
	"github.com/gitshelf/gitshelf/gitserver/internal/web/webtest"
)

func TestSite_unknownPage(t *testing.T) {
	s := webtest.Start(t, gitserver.Config{})
	s.Visitor().Get(s.URL.At("nothing")).Want(http.StatusOK).WantText("Sign in")
	s.SignIn(webtest.Admin).Get(s.URL.At("nothing")).Want(http.StatusNotFound).WantText("There is no page", "Fix: ")
}
