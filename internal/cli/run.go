package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"iter"
	"mime"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/cluster"
	"github.com/toolpost/toolpost/internal/userfile"
)

// maxInput is the most bytes that a prompt or an attachment may have.
const maxInput = 32 << 20

// conversation is the flags that say which run a prompt belongs to.
type conversation struct {
	*agentSetup
	last           bool
	run, id, actor string
	cluster        string
	attachments    []string
}

func (a *app) withConversation(cmd *cobra.Command) *conversation {
	c, flags := &conversation{agentSetup: a.withAgent(cmd)}, cmd.Flags()
	flags.BoolVarP(&c.last, "continue", "c", false, "go on with the last conversation")
	flags.StringVarP(&c.run, "run", "r", "", "go on with the conversation of this `id`")
	flags.StringVar(&c.id, "id", "", "choose the new run's `id`, so that starting twice starts once")
	flags.StringVar(&c.actor, "principal", "", "`who` the run acts for")
	flags.StringArrayVarP(&c.attachments, "attach", "a", nil, "add an image, a PDF or a text `file` to the prompt")
	flags.StringVar(&c.cluster, "cluster", "", "run on the cluster's workers; --cluster=`AGENT` names their agent")
	flags.Lookup("cluster").NoOptDefVal = defaultAgent
	transient(flags, "cluster", "continue", "run", "id", "principal", "attach")
	cmd.MarkFlagsMutuallyExclusive("continue", "run", "id")
	return c
}

// turn runs one prompt.
type turn func(ctx context.Context, prompt string, opts ...toolpost.Option) iter.Seq2[toolpost.Event, error]

// open returns what runs the conversation's turns, and the options of the first.
func (c *conversation) open(ctx context.Context) (turn, []toolpost.Option, error) {
	media, err := readAttachments(c.attachments)
	if err != nil {
		return nil, nil, err
	}
	opts := []toolpost.Option{toolpost.WithID(c.id), toolpost.Attach(media...)}
	if c.actor != "" {
		opts = append(opts, toolpost.As(c.actor))
	}
	journal, err := c.journal(ctx)
	if err != nil {
		return nil, nil, err
	}
	if c.last {
		if c.run, err = lastConversation(ctx, journal, c.actor); err != nil {
			return nil, nil, err
		}
	}
	var records []toolpost.Record
	if c.run != "" {
		if records, err = journal.Read(ctx, c.run, 0); err != nil {
			return nil, nil, err
		}
		opts = append(opts, toolpost.Continue(c.run))
	}
	// The flags to skip were said of the last prompt, not of this one.
	run, err := c.runner(ctx, journal, c.cluster, records, "yes", "dry-run", "tool-choice")
	return run, opts, err
}

// runner returns what goes on from records: the cluster if the run is there or
// remote names an agent, and otherwise an agent here, with the run's saved flags.
func (s *agentSetup) runner(ctx context.Context, journal toolpost.Journal, remote string, records []toolpost.Record, skip ...string) (turn, error) {
	if remote = cmp.Or(remote, cluster.AgentOf(records)); remote != "" {
		return s.onCluster(ctx, journal, remote, len(records))
	} else if err := s.restore(records, skip...); err != nil {
		return nil, err
	}
	agent, err := s.agent(ctx, journal)
	return func(ctx context.Context, prompt string, opts ...toolpost.Option) iter.Seq2[toolpost.Event, error] {
		return agent.Stream(ctx, prompt, append(opts, toolpost.WithMeta(s.meta))...)
	}, err
}

func lastConversation(ctx context.Context, journal toolpost.Journal, principal string) (string, error) {
	runs, err := journal.Runs(ctx, toolpost.RunFilter{Principal: principal, Limit: 1000})
	if i := slices.IndexFunc(runs, func(r toolpost.RunInfo) bool { return r.Prompt != "" }); i >= 0 {
		return runs[i].Run, nil
	} else if err != nil {
		return "", err
	}
	return "", usage("there is no conversation to go on with")
}

func runCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run [flags] [PROMPT]",
		Short: "Give a model a task and tools, and print its answer",
		Long: `Gives a model a task and tools. The answer goes to stdout, and progress to stderr.

Piped stdin is the prompt. With a PROMPT, a lone - adds stdin to it.
Exit codes: 0 done, 1 failed, 2 usage, 3 paused, 4 budget spent, 130 interrupted.`,
		Example: `  toolpost run -T files=. "Which file defines the HTTP routes?"
  git diff | toolpost run -m anthropic/claude-sonnet-5-5 "Review this" -
  toolpost run -m local/qwen3-0.6b -T calc --json "What is 17% of 2340?"`,
	}
	view := a.withView(cmd)
	c := a.withConversation(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		prompt, err := readPrompt(cmd.Context(), args)
		if err != nil {
			return err
		} else if strings.TrimSpace(prompt) == "" && len(c.attachments) == 0 {
			return usage("there is no prompt: give one as an argument, or pipe it in")
		}
		run, opts, err := c.open(cmd.Context())
		if err != nil {
			return err
		}
		view.resumable = !c.noLog
		_, err = view.follow(run(cmd.Context(), prompt, opts...))
		return err
	}
	return cmd
}

// readPrompt reads stdin only when asked to, since it may be a pipe that never closes.
func readPrompt(ctx context.Context, args []string) (string, error) {
	words := slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return arg == "-" })
	prompt := strings.Join(words, " ")
	if len(words) == len(args) && (len(args) > 0 || isTerminal(os.Stdin)) {
		return prompt, nil
	}
	piped, err := readStdin(ctx)
	return strings.TrimSpace(prompt + "\n\n" + piped), err
}

func readStdin(ctx context.Context) (string, error) {
	var text []byte
	read := make(chan error, 1)
	go func() {
		var err error
		text, err = io.ReadAll(io.LimitReader(transform.NewReader(os.Stdin, unicode.BOMOverride(transform.Nop)), maxInput+1))
		read <- err
	}()
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case err := <-read:
		if len(text) > maxInput {
			return "", usage("stdin is over the limit of %d MB; let the model read it with -T files", maxInput>>20)
		} else if !utf8.Valid(text) {
			return "", usage("stdin is not UTF-8 text; convert it, or attach an image or a PDF with -a")
		}
		return string(text), err
	}
}

func readAttachments(paths []string) (media []toolpost.Media, err error) {
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && info.Size() > maxInput {
			return nil, usage("-a %s: it is over the limit of %d MB", path, maxInput>>20)
		}
		m := toolpost.Media{Name: filepath.Base(path)}
		if m.Data, err = os.ReadFile(path); err != nil {
			return nil, usage("-a: %w", err)
		}
		if m.Type, _, _ = mime.ParseMediaType(http.DetectContentType(m.Data)); strings.HasPrefix(m.Type, "text/") {
			if m.Data, err = userfile.Read(path); err != nil {
				return nil, usage("-a: %w", err)
			}
		}
		media = append(media, m)
	}
	return media, nil
}

func chatCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "chat [flags]",
		Short:   "Talk with a model that has tools",
		Long:    "Talks with a model that has tools. Each line is a turn; Ctrl-D or /exit ends the chat.",
		Example: "  toolpost chat -T files=.\n  toolpost chat -c",
		Args:    cobra.NoArgs,
	}
	view := a.withView(cmd)
	c := a.withConversation(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx := cmd.Context()
		run, opts, err := c.open(ctx)
		if err != nil {
			return err
		}
		view.resumable = !c.noLog
		var last error
		for {
			line, err := a.readLine(ctx, "> ")
			switch {
			case errors.Is(err, io.EOF), line == "/exit":
				return last
			case err != nil:
				return exit{code: exitInterrupted}
			case line == "":
				continue
			}
			result, err := view.follow(run(ctx, line, opts...))
			if err != nil && (!a.interactive || ctx.Err() != nil || exitCode(err) == exitUsage) {
				return err
			} else if last = nil; err != nil {
				if last = (exit{code: exitCode(err)}); result.Error != "" {
					a.warn("%s", result.Error)
				}
			}
			opts = []toolpost.Option{toolpost.Continue(result.Run)}
		}
	}
	return cmd
}
