// Package shelf shows a project's files and their history, and edits them.
package shelf

import "github.com/gitshelf/gitshelf/gitserver/internal/web/frame"

// Register adds the pages to the site.
func Register(site *frame.Site) {}
