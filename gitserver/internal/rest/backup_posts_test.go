package rest_test

import (
	"testing"

	"github.com/gitshelf/gitshelf/internal/testkit/servertest"
)

func backupPosts(*testing.T, *servertest.Server) map[string]post { return nil }
