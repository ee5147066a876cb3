package settings

import (
	"slices"
	"strconv"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/web/frame"
)

type webhooksView struct {
	place
	Webhooks []gitshelf.WebhookStatus
}

type deliveriesView struct {
	place
	Webhook    gitshelf.WebhookStatus
	Deliveries []gitshelf.WebhookDelivery
	Pager      frame.Pager
}

func registerWebhooks(site *frame.Site, group *frame.Group, route string, tab frame.Tab) {
	list := frame.NewPage(group, "webhooks.html", tab, loadWebhooks)
	// reveal answers with the list, below a webhook's new secret.
	reveal := func(r *frame.Request, issued gitshelf.IssuedWebhook, err error) (string, error) {
		if err != nil {
			return "", err
		}
		view, _ := loadWebhooks(r) // the secret matters more than the list
		view.Shown = &shown{What: "signing secret of " + issued.Name, Secret: issued.Secret}
		return "", list.Render(r, view)
	}
	site.Get(route+"/webhooks", list.Show)
	site.Post(route+"/webhooks", list.Form(func(r *frame.Request) (string, error) {
		issued, err := r.Service.Webhooks.Add(r.Context(), r.KeyedCall(), scopeOf(r), gitshelf.WebhookRequest{
			Name: r.Field("name"), URL: r.Field("url"), Types: commaList(r.Field("types")), Paths: commaList(r.Field("paths")),
		})
		return reveal(r, issued, err)
	}))

	one := frame.NewPage(group, "deliveries.html", tab, loadDeliveries)
	site.Get(route+"/webhooks/{webhook}", one.Show)
	site.Post(route+"/webhooks/{webhook}/replay", one.Form(replay))
	site.Post(route+"/webhooks/{webhook}/rotate", one.Form(func(r *frame.Request) (string, error) {
		issued, err := r.Service.Webhooks.RotateSecret(r.Context(), r.KeyedCall(), scopeOf(r), r.PathValue("webhook"), "")
		return reveal(r, issued, err)
	}))
	site.Post(route+"/webhooks/{webhook}/remove", one.Form(func(r *frame.Request) (string, error) {
		return done(r, r.Service.Webhooks.Remove(r.Context(), r.Call, scopeOf(r), r.PathValue("webhook")), "webhooks", "Removed the webhook.")
	}))
}

func loadWebhooks(r *frame.Request) (webhooksView, error) {
	webhooks, err := r.Service.Webhooks.List(r.Context(), r.Call, scopeOf(r))
	return webhooksView{place: placeOf(r, "webhooks"), Webhooks: webhooks}, err
}

func loadDeliveries(r *frame.Request) (deliveriesView, error) {
	name := strings.ToLower(r.PathValue("webhook"))
	deliveries, next, err := r.Service.Webhooks.Deliveries(r.Context(), r.Call, scopeOf(r), name, r.Paging(pageSize))
	if err != nil {
		return deliveriesView{}, err
	}
	all, err := loadWebhooks(r)
	view := deliveriesView{place: all.place, Deliveries: deliveries, Pager: r.Pager(next)}
	if at := slices.IndexFunc(all.Webhooks, func(webhook gitshelf.WebhookStatus) bool { return webhook.Name == name }); at >= 0 {
		view.Webhook = all.Webhooks[at]
	}
	return view, err
}

func replay(r *frame.Request) (string, error) {
	from, err := strconv.ParseInt(r.Field("from"), 10, 64)
	if err != nil {
		return "", refusal.Invalid("that is no event's number").Fix("give one such as 1, which replays all")
	}
	webhook, err := r.Service.Webhooks.Replay(r.Context(), r.Call, scopeOf(r), r.PathValue("webhook"),
		gitshelf.WebhookReplay{Project: r.Field("project"), From: from, Skip: r.Field("skip") != ""})
	return done(r, err, "webhooks/"+webhook.Name, "Replaying from event %d.", from)
}

func commaList(text string) (items []string) {
	for item := range strings.SplitSeq(text, ",") {
		item = strings.TrimSpace(item)
		if item != "" {
			items = append(items, item)
		}
	}
	return items
}
