package rest_test

import (
	"testing"

	"github.com/gitshelf/gitshelf/internal/testkit/servertest"
)

func upkeepPosts(*testing.T, *servertest.Server) map[string]post {
	return map[string]post{"/sweep": {}, "/verify": {body: `{"project": "` + servertest.Project + `"}`}}
}
