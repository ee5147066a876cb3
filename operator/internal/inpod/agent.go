package inpod

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/gitshelf/gitshelf/internal/sandbox/publish"
	"github.com/gitshelf/gitshelf/internal/sandbox/verbs"
)

// Socket is where the agent's container reaches the publisher's. Its folder is not
// under /var/run/gitshelf, since nothing can be mounted inside a read-only volume.
const Socket = "/var/run/gitshelf-publisher/publisher.sock"

// The operator's commands that run ServeAgent and PrintRecords.
const (
	ServeAgentCommand = "serve-agent"
	RecordsCommand    = "push-records"
)

// RecordVariable holds the record of the pushes that an earlier pod made for the
// slot at this index of the Orders. Each has its own, as a variable's size is limited.
func RecordVariable(index int) string { return fmt.Sprint("GITSHELF_PUSH_RECORD_", index) }

// ServeAgent answers the agent's requests, if it may make any, and delivers events until ctx ends.
func ServeAgent(ctx context.Context) error {
	orders, err := readOrders()
	if err != nil {
		return err
	}
	for i, slot := range orders.Slots {
		if err := publish.AdoptRecord(slot.dir(), []byte(os.Getenv(RecordVariable(i)))); err != nil {
			return err
		}
	}
	go keepDelivering(ctx)
	if !slices.ContainsFunc(orders.Slots, func(slot PushedSlot) bool { return slot.Agent || slot.PullRequest != nil }) {
		<-ctx.Done()
		return nil
	}
	server, err := verbs.Listen(Socket, orders)
	if err == nil {
		server.Serve(ctx)
	}
	return err
}

// Job implements verbs.Executor.
func (o Orders) Job(name string) (publish.Job, error) {
	slot, err := o.slot(name)
	if err != nil {
		return publish.Job{}, err
	}
	return o.job(slot, slot.URL, SecretsDir)
}

// Published implements verbs.Executor.
func (o Orders) Published(ctx context.Context, name string, _ publish.Result) {
	if slot, err := o.slot(name); err == nil {
		slot.refresh(ctx)
	}
}

// Records maps a slot's name to the record of its pushes.
type Records map[string][]byte

// PrintRecords writes the Records, for the executor to keep, as the pod has no access to its Sandbox.
func PrintRecords(w io.Writer) error {
	orders, err := readOrders()
	if err != nil {
		return err
	}
	records := Records{}
	for _, slot := range orders.Slots {
		if record, err := publish.ReadRecord(slot.dir()); err == nil {
			records[slot.Name] = record
		}
	}
	return json.NewEncoder(w).Encode(records)
}
