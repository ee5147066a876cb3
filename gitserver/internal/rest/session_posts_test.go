package rest_test

import (
	"testing"

	"github.com/gitshelf/gitshelf/gitserver/internal/servertest"
)

func sessionPosts(*testing.T, *servertest.Server) map[string]post {
	return map[string]post{"/cockpit-links": {}}
}
