// Package activity shows what happened and what needs a person.
package activity

import "github.com/gitshelf/gitshelf/gitserver/internal/web/frame"

// Register adds the pages to the site.
func Register(site *frame.Site) {}
