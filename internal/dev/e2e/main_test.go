//go:build linux && cgo

// Package e2e tests the real binary on the stand-in driver.
package e2e

import (
	"flag"
	"path"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/devtop/devtop/internal/dev/testrig"
)

// quick is what -short runs, unless -run names others: a few tests of each part, which wait for nothing.
var quick = []func(*testing.T){
	TestSelectionCommands,
	TestSnapshotJSONHasTheDocumentedFields,
	TestDoctorFindsNoFaultInASoundMachine,
	TestSeveralVendorsOnOneMachine,
	TestEnvFollowsTheDefaultAndLeases,
	TestRunTakesAllOrNothing,
	TestRunEndsAsItsCommandDoes,
	TestTheLockOutlivesAKilledKeeper,
	TestARenewalSaysWhatItChanges,
	TestQueueShowsIDsOwnCommandsAndEstimates,
	TestAJobKeepsItsSubmissionAndOnlyItsUserCanReadIt,
	TestAfterRetriesAndLimits,
	TestMonitorPicksExcludesAndLocks,
	TestMonitorManagesSubmittedJobs,
	TestRecordPrintsFiveLines,
	TestServeForgetsAFinishedJob,
	TestWhyRefusesWhatItCannotAnswer,
	TestListOfHosts,
	TestSSHRunKeepsArgumentsAndExitCode,
}

func TestMain(m *testing.M) {
	if flag.Parse(); testing.Short() {
		var names []string
		for _, test := range quick {
			name := runtime.FuncForPC(reflect.ValueOf(test).Pointer()).Name()
			names = append(names, strings.TrimPrefix(path.Ext(name), "."))
		}
		testrig.DefaultFlag("test.run", "^("+strings.Join(names, "|")+")$")
	}
	testrig.Main(m)
}
