// Package projects lists and creates projects.
package projects

import "github.com/gitshelf/gitshelf/gitserver/internal/web/frame"

// Register adds the pages to the site.
func Register(site *frame.Site) {}
