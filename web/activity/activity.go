// Package activity shows what happened and what needs a person: the timeline,
// demands, lessons and attention items.
package activity

import (
	"embed"

	"github.com/gitshelf/gitshelf/web/frame"
)

//go:embed templates assets
var files embed.FS

// Register adds the pages to the site.
func Register(site *frame.Site) {
	group := site.Group(files, nil)
	registerTimeline(site, group)
	registerDemands(site, group)
	registerLessons(site, group)
	registerAttention(site, group)
}

// cut returns the first of a list, and how many it left out.
func cut[T any](all []T, most int) (shown []T, more int) {
	shown = all[:min(len(all), most)]
	return shown, len(all) - len(shown)
}
