// Package operator is the program gitshelf-operator: the controller of Repo and
// Sandbox resources, each node's cache agent, and their part in a sandbox's pod.
// The resources are in package v1alpha1.
package operator

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/gitshelf/gitshelf/internal/base/version"
	"github.com/gitshelf/gitshelf/operator/internal/inpod"
)

// Main runs the command in os.Args and returns its exit code.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	logger := slog.New(slog.NewJSONHandler(os.Stderr, nil))
	slog.SetDefault(logger)
	klog.SetSlogLogger(logger)
	ctrl.SetLogger(logr.FromSlogHandler(logger.Handler()))

	root := &cobra.Command{
		Use: "gitshelf-operator", Short: "Run gitshelf's sandboxes on Kubernetes", Version: version.String(),
		SilenceErrors: true, SilenceUsage: true, CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
	}
	root.AddCommand(controllerCommand(), cacheCommand(), gcCommand(),
		&cobra.Command{Use: "attach", Hidden: true, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
			return inpod.Attach(cmd.Context(), os.Stderr)
		}},
		&cobra.Command{Use: "publish", Hidden: true, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
			return inpod.Publish(cmd.Context(), os.Stdin, os.Stdout, os.Stderr)
		}})
	if err := root.ExecuteContext(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "gitshelf-operator:", err)
		return 1
	}
	return 0
}
