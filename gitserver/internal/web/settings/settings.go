// Package settings shows and changes who has access, and where pushes go on to.
package settings

import "github.com/gitshelf/gitshelf/gitserver/internal/web/frame"

// Register adds the pages to the site.
func Register(site *frame.Site) {}
