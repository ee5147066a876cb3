package wire

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/gitshelf/gitshelf"
)

// EpochHeader gives the epoch of the event that a live stream starts after.
const EpochHeader = "Gitshelf-Epoch"

// LeastRestoredEpoch parts the epochs. Those below it are a first server's: 1,
// and one more for each purge. A restore's is the time in Unix milliseconds,
// which the lost server cannot have counted up to.
const LeastRestoredEpoch = 1 << 40

// SameHistory reports whether two events with one number and these epochs are
// the same event. Only a restore gives a number out twice.
func SameHistory(epoch, other int64) bool {
	return epoch == other || max(epoch, other) < LeastRestoredEpoch
}

// EventID is an event's id in a live stream.
func EventID(seq, epoch int64) string {
	if epoch < LeastRestoredEpoch {
		return strconv.FormatInt(seq, 10)
	}
	return fmt.Sprintf("%d-%d", seq, epoch)
}

// ParseEventID reads what EventID made.
func ParseEventID(id string) (seq, epoch int64, ok bool) {
	seqText, epochText, hasEpoch := strings.Cut(id, "-")
	if !hasEpoch {
		epochText = "1"
	}
	parsedSeq, seqErr := strconv.ParseUint(seqText, 10, 63)
	parsedEpoch, epochErr := strconv.ParseUint(epochText, 10, 63)
	return int64(parsedSeq), int64(parsedEpoch), seqErr == nil && epochErr == nil
}

// MirrorList is a project's mirrors, by name.
type MirrorList struct {
	Mirrors []gitshelf.MirrorStatus `json:"mirrors"`
}

// MirrorSyncReceipt says when a sync that was asked for is over.
type MirrorSyncReceipt struct {
	Seq int64 `json:"seq" doc:"The try has ended once the mirror's triedSeq is at least this"`
}

// CredentialList is an organisation's shared credentials, by name.
type CredentialList struct {
	Credentials []gitshelf.Credential `json:"credentials"`
}

// WebhookList is the webhooks of one organisation or project, by name.
type WebhookList struct {
	Webhooks []gitshelf.WebhookStatus `json:"webhooks"`
}

// WebhookRotation asks for a new signing secret.
type WebhookRotation struct {
	Secret string `json:"secret,omitempty" doc:"The server makes one when absent"`
}

// WebhookDeliveryList is one page of a webhook's delivery log, newest first.
type WebhookDeliveryList struct {
	Deliveries []gitshelf.WebhookDelivery `json:"deliveries"`
	Next       string                     `json:"next,omitempty" doc:"Pass as after to read on; absent on the last page"`
}
