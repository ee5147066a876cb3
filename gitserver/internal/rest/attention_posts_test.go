package rest_test

import (
	"testing"

	"github.com/gitshelf/gitshelf/gitserver/internal/servertest"
)

func attentionPosts(*testing.T, *servertest.Server) map[string]post { return nil }
