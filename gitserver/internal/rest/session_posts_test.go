package rest_test

import (
	"testing"

	"github.com/gitshelf/gitshelf/internal/testkit/servertest"
)

func sessionPosts(*testing.T, *servertest.Server) map[string]post {
	return map[string]post{"/cockpit-links": {}}
}
