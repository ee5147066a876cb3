// Package search finds text on a shelf.
package search

import "github.com/gitshelf/gitshelf/gitserver/internal/web/frame"

// Register adds the pages to the site.
func Register(site *frame.Site) {}
