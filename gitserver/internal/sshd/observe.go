package sshd

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
)

// metrics has no label that takes its value from a client.
type metrics struct {
	connections prometheus.Gauge
	handshakes  *prometheus.CounterVec
	commands    *prometheus.CounterVec
	durations   *prometheus.HistogramVec
}

func newMetrics(registry prometheus.Registerer) *metrics {
	register := promauto.With(registry)
	return &metrics{
		connections: register.NewGauge(prometheus.GaugeOpts{
			Name: "gitshelf_ssh_connections", Help: "SSH connections that are open.",
		}),
		handshakes: register.NewCounterVec(prometheus.CounterOpts{
			Name: "gitshelf_ssh_handshakes_total", Help: "SSH handshakes that have ended.",
		}, []string{"result"}),
		commands: register.NewCounterVec(prometheus.CounterOpts{
			Name: "gitshelf_ssh_commands_total", Help: "SSH commands that have ended.",
		}, []string{"command", "result"}),
		durations: register.NewHistogramVec(prometheus.HistogramOpts{
			Name: "gitshelf_ssh_command_duration_seconds", Help: "Time from the start of an SSH command to its end.",
			Buckets: []float64{.001, .005, .025, .1, .25, 1, 2.5, 10, 60, 300},
		}, []string{"command"}),
	}
}

// recordFailedHandshake logs the keys that were refused, since the client is
// told only "Permission denied". Probes of the port are for debugging only.
func (s *Server) recordFailedHandshake(remote net.Addr, refusedKeys []string, cause error) {
	result, level := "abandoned", slog.LevelDebug
	switch {
	case len(refusedKeys) > 0:
		result, level = "unknown_key", slog.LevelInfo
	case errors.Is(cause, errIdle):
		result = "timeout"
	case errors.Is(cause, errCrowded):
		result = "crowded"
	}
	s.metrics.handshakes.WithLabelValues(result).Inc()
	s.Log.LogAttrs(context.Background(), level, "ssh handshake failed",
		slog.String("result", result), slog.String("remote", remote.String()), slog.String("keys", strings.Join(refusedKeys, " ")))
}

// recordCommand never logs the command line itself.
func (s *Server) recordCommand(done *session, err error, duration time.Duration) {
	verb := string(done.command.verb)
	result, level := judge(err)
	if done.command.verb == lfsTransfer {
		level = slog.LevelDebug // git-lfs asks before every transfer
	}
	s.metrics.commands.WithLabelValues(verb, result).Inc()
	s.metrics.durations.WithLabelValues(verb).Observe(duration.Seconds())

	attrs := []slog.Attr{
		slog.String("command", verb),
		slog.String("result", result),
		slog.Int64("bytes", done.written.Load()),
		slog.Duration("duration", duration),
		slog.String("remote", done.connection.socket.RemoteAddr().String()),
	}
	for _, attr := range []slog.Attr{
		slog.String("project", fmt.Sprintf("%.256s", s.Redact(done.command.project))),
		slog.String("person", done.actor.Person.ID),
		slog.String("token_id", done.actor.Token),
		slog.String("error", s.Redact(withoutFix(err))),
	} {
		if attr.Value.String() != "" {
			attrs = append(attrs, attr)
		}
	}
	s.Log.LogAttrs(context.Background(), level, "ssh command", attrs...)
}

// judge gives Error to the server's faults alone: neither a refusal nor a client
// that left is one.
func judge(err error) (result string, level slog.Level) {
	public, refused := refusal.Public(err)
	switch {
	case err == nil:
		return "ok", slog.LevelInfo
	case errors.Is(err, errHungUp), errors.Is(err, context.Canceled):
		return "cancelled", slog.LevelInfo
	case !refused:
		return string(public.Code), slog.LevelError
	case public.Code == gitshelf.ErrUnavailable:
		return string(public.Code), slog.LevelWarn
	}
	return string(public.Code), slog.LevelInfo
}

func withoutFix(err error) string {
	if err == nil {
		return ""
	}
	public, _ := refusal.Public(err)
	return strings.Replace(err.Error(), public.Error(), public.Message, 1)
}
