package rest_test

import (
	"testing"

	"github.com/gitshelf/gitshelf/gitserver/internal/servertest"
)

func purgePosts(*testing.T, *servertest.Server) map[string]post { return nil }
