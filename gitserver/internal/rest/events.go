package rest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"mime"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/routes"
	"github.com/gitshelf/gitshelf/internal/base/timing"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/service/access"
)

func (a *API) eventRoutes() {
	handleWith(a, routes.ListEvents, huma.Operation{
		Responses: map[string]*huma.Response{"200": {
			Description: "The events, in sequence order. With Accept: text/event-stream, a live stream of them",
			Content:     map[string]*huma.MediaType{jsonType: {Schema: schemaOf[gitshelf.EventPage](a)}},
			Extensions:  alsoStreams[gitshelf.Event](a),
		}},
	}, a.events)
	for _, parameter := range a.huma.OpenAPI().Paths[routes.ListEvents.Path].Get.Parameters {
		if parameter.Name == "type" {
			// Only the document says so: a filter may name a type that a later release has.
			parameter.Schema = &huma.Schema{Ref: schemaPrefix + "EventType"}
		}
	}
}

type eventsInput struct {
	ProjectParams
	After int64  `query:"after" minimum:"0" doc:"The sequence number of the last event already seen"`
	UID   string `query:"uid" doc:"That event's uid. If the journal has lost the event, the answer is 409"`
	Epoch int64  `query:"epoch" minimum:"0" doc:"That event's epoch"`
	LimitParam
	Type        string `query:"type" example:"push" doc:"Only events of this type"`
	Demand      string `query:"demand" doc:"Only events about this demand"`
	Accept      string `header:"Accept" hidden:"true"`
	LastEventID string `header:"Last-Event-ID" doc:"Resumes a live stream, in place of after"`
}

func (a *API) events(ctx context.Context, call access.Call, in *eventsInput) (*huma.StreamResponse, error) {
	query := gitshelf.EventQuery{
		After: in.After, UID: in.UID, Epoch: in.Epoch, Limit: in.Limit, Type: gitshelf.EventType(in.Type), Demand: in.Demand,
	}
	if !acceptsEventStream(in.Accept) {
		return a.eventPage(ctx, call, in.project(), query)
	}
	if in.LastEventID != "" {
		var ok bool
		query.UID = "" // It is that of after, which the header replaces.
		if query.After, query.Epoch, ok = wire.ParseEventID(in.LastEventID); !ok {
			return nil, refusal.Invalid("Last-Event-ID is not an event's id").
				Fix("send the id of the last event that the stream gave, or leave the header out")
		}
	}
	return a.eventStream(ctx, call, in.project(), query)
}

func (a *API) eventPage(ctx context.Context, call access.Call, project string, query gitshelf.EventQuery) (*huma.StreamResponse, error) {
	page, err := a.service.Events.List(ctx, call, project, query)
	page.Events = list(page.Events)
	return stream(func(w http.ResponseWriter, _ *http.Request) error {
		w.Header().Set("Content-Type", jsonType)
		return huma.DefaultJSONFormat.Marshal(w, page)
	}), err
}

func acceptsEventStream(accept string) bool {
	for offer := range strings.SplitSeq(accept, ",") {
		if media, params, _ := mime.ParseMediaType(offer); media == eventStreamType {
			quality, err := strconv.ParseFloat(params["q"], 64)
			return err != nil || quality > 0
		}
	}
	return false
}

const eventStreamType = "text/event-stream"

func (a *API) eventStream(ctx context.Context, call access.Call, project string, query gitshelf.EventQuery) (*huma.StreamResponse, error) {
	if a.config.Draining.Err() != nil {
		return nil, refusal.ErrStopping
	}
	epoch, err := a.service.Events.Epoch(ctx, call, project, query.After)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	events, err := a.service.Events.Watch(ctx, call, project, query)
	if err != nil {
		cancel()
		return nil, err
	}
	return stream(func(w http.ResponseWriter, r *http.Request) error {
		w.Header().Set(wire.EpochHeader, strconv.FormatInt(epoch, 10))
		return a.serveLive(ctx, cancel, w, r, func(live *liveStream) error { return live.relay(ctx, events) })
	}), nil
}

// serveLive runs a stream of server-sent events. It calls cancel, which ends ctx, once
// the client has gone or the server stops.
func (a *API) serveLive(ctx context.Context, cancel func(), w http.ResponseWriter, r *http.Request, send func(*liveStream) error) error {
	var heart sync.WaitGroup
	defer heart.Wait()
	defer cancel()
	defer context.AfterFunc(a.config.Draining, cancel)()

	w.Header().Set("Content-Type", eventStreamType)
	w.Header().Set("X-Accel-Buffering", "no") // or nginx holds events back
	if r.Method == http.MethodHead {
		return nil
	}
	live := &liveStream{w: w}
	if err := live.send(": connected\n\n"); err != nil {
		return err
	}
	heart.Go(func() {
		live.beat(ctx, a.config.Heartbeat)
		cancel()
	})
	return send(live)
}

// liveStream writes server-sent events.
type liveStream struct {
	mu sync.Mutex
	w  http.ResponseWriter
}

// relay sends events until the client or the server leaves, which is no error,
// or until a refusal, which it sends too.
func (s *liveStream) relay(ctx context.Context, events iter.Seq2[gitshelf.Event, error]) error {
	for event, err := range events {
		if ctx.Err() != nil {
			return nil
		}
		if err != nil {
			return errors.Join(err, s.sendProblem(err))
		}
		if err := s.sendJSON("id: "+wire.EventID(event.Seq, event.Epoch), event); err != nil {
			return err
		}
	}
	return nil
}

// beat keeps proxies from closing an idle stream, and returns once the client
// has gone.
func (s *liveStream) beat(ctx context.Context, every time.Duration) {
	for timing.Sleep(ctx, every) == nil {
		if s.send(": heartbeat\n\n") != nil {
			return
		}
	}
}

func (s *liveStream) sendProblem(err error) error {
	public, _ := refusal.Public(err)
	return s.sendJSON("event: error", newProblem(public))
}

func (s *liveStream) sendJSON(firstLine string, data any) error {
	text, err := json.Marshal(data)
	if err != nil {
		return err
	}
	return s.send(fmt.Sprintf("%s\ndata: %s\n\n", firstLine, text))
}

func (s *liveStream) send(frame string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, err := io.WriteString(s.w, frame); err != nil {
		return err
	}
	return http.NewResponseController(s.w).Flush()
}
