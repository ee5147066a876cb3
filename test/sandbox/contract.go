// Package sandbox holds every executor to one contract, through the public API.
package sandbox

import (
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf/internal/forgetest"
	"github.com/gitshelf/gitshelf/test/testbed"
	"github.com/gitshelf/gitshelf/workspace"
)

// Target is an executor under test.
type Target struct {
	Executor, Image string
	// Contained is set if a sandbox cannot see the host's files and processes.
	Contained bool
	// StartServer and StartForge run ones that its sandboxes and caches can reach.
	StartServer func(testing.TB) *testbed.Server
	StartForge  func(testing.TB) *forgetest.Forge
	// Adapt changes what each case starts from. It may be nil.
	Adapt func(*testing.T, *workspace.Config, *workspace.Options)
	// Vanish ends a sandbox behind the executor's back.
	Vanish func(t *testing.T, options workspace.Options, name string)
}

// contract is what every executor must do.
var contract = []func(*world){
	shelfIsSharedAcrossDemands, shelfIsFencedPerProject, tokenGrantsWhatTheDefinitionSays,
	tokenIsRenewedThroughAnOutage, revokedTokenIsShownAndReplaced, closedDemandKeepsItsWork,

	slotsAttach, reviewCommitIsCheckedOut, fetchSeesUpstreamAndGoesStale, coldCloneFailsAndCanBeRunAgain,
	borrowerSurvivesAForcePush, sshSlotNeedsItsKey, largeFilesTravelBothWays, cachesAreProbedAndEvicted,

	branchIsPublished, pushesAreSignedWithSSH, pushesAreSignedWithGPG, pushIsOnlyForPushedSlots, agentHoldsNoForgeCredential,

	execPassesStreamsAndStatus, execGivesATerminal, execEndsWithItsContext, commandRunsOnceAttached,
	definitionReachesTheSandbox, noProjectNeedsNoServer, namesAreTaken,

	suspendParksAndResumeRestores, failedResumeLosesNothing, unpublishedWorkStopsADeparture, workCannotSlipPastTheCheck,
	eventsOutlastAnOutage, lostSandboxKeepsItsWork, interruptedCreateLeavesNothing,
}

// Run runs each clause as a parallel subtest. The caller's TestMain is testbed.Main.
func Run(t *testing.T, on Target) {
	server := on.StartServer(t)
	for _, clause := range contract {
		name := runtime.FuncForPC(reflect.ValueOf(clause).Pointer()).Name()
		t.Run(name[strings.LastIndex(name, ".")+1:], func(t *testing.T) {
			t.Parallel()
			clause(newWorld(t, on, server))
		})
	}
}
