package cli

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"net"
	"net/http"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	"go.temporal.io/sdk/log"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/cluster"
)

const defaultAgent = "default"

// dialTemporal connects as Temporal's own tools would: by its TEMPORAL_ variables and its config file.
func (a *app) dialTemporal(ctx context.Context) (client.Client, error) {
	options, err := envconfig.LoadDefaultClientOptions()
	if err != nil {
		return nil, usage("Temporal's settings: %w", err)
	}
	options.Logger = log.NewStructuredLogger(a.logger())
	temporal, err := client.DialContext(ctx, options)
	if err != nil {
		return nil, fmt.Errorf("cannot reach Temporal; set TEMPORAL_ADDRESS: %w", err)
	}
	a.onExit(func() error { temporal.Close(); return nil })
	return temporal, nil
}

// onCluster returns a turn that the workers carry out. seen is how many records the run has.
func (s *agentSetup) onCluster(ctx context.Context, journal toolpost.Journal, agent string, seen int) (turn, error) {
	var refusal error
	s.flags.Visit(func(flag *pflag.Flag) {
		// A rule or a budget that was silently dropped would be worse than an error.
		if flag.Annotations["transient"] == nil && len(valuesOf(flag)) > 0 || flag.Name == "no-log" || flag.Name == "record" || flag.Name == "replay" {
			refusal = usage("--%s does not apply on a cluster: the workers' own settings decide", flag.Name)
		}
	})
	if refusal != nil {
		return nil, refusal
	}
	temporal, err := s.dialTemporal(ctx)
	if err != nil {
		return nil, err
	}
	c := &cluster.Client{Temporal: temporal, Journal: journal, Secrets: providerKeys()}
	return func(ctx context.Context, prompt string, opts ...toolpost.Option) iter.Seq2[toolpost.Event, error] {
		return func(yield func(toolpost.Event, error) bool) {
			run, err := c.Start(ctx, agent, prompt, opts...)
			if err != nil {
				yield(toolpost.Event{Record: toolpost.Record{Kind: toolpost.KindEnd}, Outcome: &toolpost.Result{Run: run, Status: toolpost.StatusFailed, Error: err.Error()}}, err)
				return
			}
			s.note("Run %s is queued for the agent %s. It goes on if you leave.", run, agent)
			for event, err := range c.Events(ctx, run, seen) {
				if seen = max(seen, event.Seq); !yield(event, err) {
					return
				}
			}
		}
	}, nil
}

func workerCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "worker",
		Short: "Carry out runs for a cluster",
		Long: `Takes runs from Temporal and carries them out with the model, tools and rules of
its flags or toolpost.yaml. Workers and clients share one --journal. Temporal is set
up by TEMPORAL_ADDRESS, TEMPORAL_NAMESPACE, TEMPORAL_API_KEY and TEMPORAL_TLS_*.`,
		Example: "  toolpost worker -f toolpost.yaml --journal postgres://db/toolpost --health :8081",
		Args:    cobra.NoArgs,
	}
	name := cmd.Flags().String("agent", defaultAgent, "the `name` under which clients ask for this agent")
	health := cmd.Flags().String("health", "", "answer GET /health on this `address`")
	concurrency := cmd.Flags().Int("runs", 200, "most runs at once")
	transient(cmd.Flags(), "agent", "health", "runs")
	s := a.withAgent(cmd)
	s.quietTerminal = true
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx := cmd.Context()
		journal, err := a.openJournal(ctx)
		if err != nil {
			return err
		}
		// The tools have to outlast the signal to stop, until the runs are handed over.
		agent, err := s.agent(context.WithoutCancel(ctx), journal)
		if err != nil {
			return err
		}
		temporal, err := a.dialTemporal(ctx)
		if err != nil {
			return err
		}
		if *health != "" {
			if err := a.serveHealth(ctx, *health, temporal, journal); err != nil {
				return err
			}
		}
		a.note("Taking runs for the agent %s.", *name)
		worker := cluster.Worker{Temporal: temporal, Agents: map[string]*toolpost.Agent{*name: agent}, Concurrency: *concurrency}
		return worker.Run(ctx)
	}
	return cmd
}

// serveHealth answers 200 while the worker takes runs and reaches both services.
func (a *app) serveHealth(serving context.Context, address string, temporal client.Client, journal toolpost.Journal) error {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return usage("--health: %w", err)
	}
	server := &http.Server{ReadHeaderTimeout: 5 * time.Second, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), 3*time.Second)
		defer cancel()
		if _, err := journal.Read(ctx, "", 0); !errors.Is(err, toolpost.ErrNoRun) {
			http.Error(w, "the journal is down", http.StatusServiceUnavailable)
		} else if _, err := temporal.CheckHealth(ctx, nil); err != nil {
			http.Error(w, "Temporal is down", http.StatusServiceUnavailable)
		} else if serving.Err() != nil {
			http.Error(w, "stopping", http.StatusServiceUnavailable)
		} else {
			fmt.Fprintln(w, "ok")
		}
	})}
	a.onExit(server.Close)
	go server.Serve(listener) //nolint:errcheck // It ends when it is closed.
	return nil
}
