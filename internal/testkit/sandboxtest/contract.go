// Package sandboxtest holds every executor to one contract, through the public API.
package sandboxtest

import (
	"flag"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf/internal/testkit/forgetest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
	"github.com/gitshelf/gitshelf/workspace"
)

// Target is an executor under test.
type Target struct {
	Executor, Image string
	// Isolation is the config's. Unless it is none, a sandbox cannot see the host's files and processes.
	Isolation string
	// StartServer and StartForge run ones that its sandboxes and caches can reach.
	StartServer func(testing.TB) *testbed.Server
	StartForge  func(testing.TB) *forgetest.Forge
	// Adapt changes what each case starts from. It may be nil.
	Adapt func(*testing.T, *workspace.Config, *workspace.Options)
	// Vanish ends a sandbox behind the executor's back. A cluster needs none.
	Vanish func(t *testing.T, options workspace.Options, name string)
}

var everyClause = flag.Bool("every-clause", false, "hold the confined local and Docker executors to outsideTheSandbox too")

// contract is what every executor must do.
var contract = []func(*world){
	shelfIsSharedAcrossDemands, shelfIsFencedPerProject, revokedTokenIsShownAndReplaced,

	slotsAttach, reviewCommitIsCheckedOut, fetchSeesUpstreamAndGoesStale, largeFilesTravelBothWays, otherRepositoriesComeThroughTheCache,

	branchIsPublished, agentHoldsNoForgeCredential, agentPushesAndPulls, agentSeesItsPullRequestThrough,

	execPassesStreamsAndStatus, execGivesATerminal, execEndsWithItsContext, commandRunsOnceAttached,
	definitionReachesTheSandbox, noProjectNeedsNoServer,

	suspendParksAndResumeRestores, failedResumeLosesNothing, unpublishedWorkStopsADeparture, allWorkComesBack,
}

// outsideTheSandbox is the rest of what every executor must do. The local and Docker executors
// share the code for it, and differ only in how they start processes, so the quickest one stands for both.
var outsideTheSandbox = []func(*world){
	tokenGrantsWhatTheDefinitionSays, closedDemandKeepsItsWork, namesAreTaken,

	coldCloneFailsAndCanBeRunAgain, borrowerSurvivesAForcePush, sshSlotNeedsItsKey, cachesAreProbedAndEvicted,

	pushesAreSignedWithSSH, pushesAreSignedWithGPG, pushIsOnlyForPushedSlots, credentialsAreNotPublished, droppingWorkNeedsForce,
	workElsewhereFailsThePush, upstreamsLFSStoreIsUsed, unpublishableIsRefusedAtCreation, renamedUpstreamGetsTheWork, githubAppFetchesAndPushes,

	fileThatSeemsChangedIsNoWork, whatCannotBeSavedIsNamed,
}

// onThisMachine is more, for the executors that keep a sandbox's folders after
// its processes, and whose server a case can stop.
var onThisMachine = []func(*world){
	tokenIsRenewedThroughAnOutage, workCannotSlipPastTheCheck, eventsOutlastAnOutage, lostSandboxKeepsItsWork, interruptedCreateLeavesNothing,
	stateFolderKeepsWorkOfNoProject, lastSaveOutlastsAnOutage,
}

// ofTheHelper is work in which the executor has no part, so the quickest one runs it.
var ofTheHelper = []func(*world){
	publishedWorkIsNotSaved, filesOutliveTheirHistory, fullQuotaKeepsWhatWasSafe, unusualClonesComeBack, unreadableSlotKeepsItsLastSave,
	largeFilesAreSavedWithTheirBytes, largeFilesOfOtherRepositories, sparseWorkComesBack,
}

func (t Target) isConfined() bool { return t.Isolation != workspace.IsolationNone }

// onCluster is set when up stores the secrets, and the operator has the server.
func (t Target) onCluster() bool { return t.Executor == "kubernetes" }

// Run runs each clause as a parallel subtest. The caller's TestMain is testbed.Main.
func Run(t *testing.T, on Target) {
	server := on.StartServer(t)
	clauses := contract
	if !on.onCluster() {
		clauses = slices.Concat(contract, onThisMachine)
	}
	if on.onCluster() || !on.isConfined() || *everyClause {
		clauses = slices.Concat(clauses, outsideTheSandbox)
	}
	if on.isConfined() {
		clauses = append(slices.Clone(clauses), noCredentialIsWithinReach, ticketIsFinishedFromInside)
	} else {
		clauses = slices.Concat(clauses, ofTheHelper)
	}
	for _, clause := range clauses {
		name := runtime.FuncForPC(reflect.ValueOf(clause).Pointer()).Name()
		t.Run(name[strings.LastIndex(name, ".")+1:], func(t *testing.T) {
			t.Parallel()
			clause(newWorld(t, on, server))
		})
	}
}
