// Package telemetry reports runs to OpenTelemetry, following its conventions for
// generative AI: a span for each run, request and tool call, and metrics for
// tokens and time.
package telemetry

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"github.com/toolpost/toolpost"
)

const scope = "github.com/toolpost/toolpost"

// Options set up an [Observer]. The zero value uses the global providers.
type Options struct {
	Traces  trace.TracerProvider
	Metrics metric.MeterProvider
	// Payloads adds prompts, replies, arguments, results and error texts to the spans.
	Payloads bool
}

// Observer turns the records of runs into spans and metrics.
type Observer struct {
	tracer   trace.Tracer
	tokens   metric.Int64Histogram
	duration metric.Float64Histogram
	payloads bool
	runs     sync.Map // of *log, by id
}

// New returns an observer.
func New(opts Options) (*Observer, error) {
	meter := cmp.Or(opts.Metrics, otel.GetMeterProvider()).Meter(scope)
	tokens, tokensErr := meter.Int64Histogram("gen_ai.client.token.usage", metric.WithUnit("{token}"),
		metric.WithExplicitBucketBoundaries(1, 4, 16, 64, 256, 1024, 4096, 16384, 65536, 262144, 1048576))
	duration, durationErr := meter.Float64Histogram("gen_ai.client.operation.duration", metric.WithUnit("s"),
		metric.WithExplicitBucketBoundaries(0.01, 0.02, 0.04, 0.08, 0.16, 0.32, 0.64, 1.28, 2.56, 5.12, 10.24, 20.48, 40.96, 81.92))
	tracer := cmp.Or(opts.Traces, otel.GetTracerProvider()).Tracer(scope)
	return &Observer{tracer: tracer, tokens: tokens, duration: duration, payloads: opts.Payloads}, errors.Join(tokensErr, durationErr)
}

// Instrument makes the agent report its runs. Call it once the agent is set up.
func (o *Observer) Instrument(agent *toolpost.Agent) {
	agent.Journal, agent.Policy.Wrap = o.Journal(agent.Journal), o.Wrap(agent.Policy.Wrap)
}

// Journal returns a journal that reports what it keeps. Given nil, it keeps nothing.
func (o *Observer) Journal(inner toolpost.Journal) toolpost.Journal {
	if inner == nil {
		return journal{&toolpost.MemoryJournal{}, o, true}
	}
	return journal{inner, o, false}
}

// Wrap returns a [toolpost.Policy.Wrap] that puts each call's span in its handler's
// context, so that the handler's own spans nest under it. inner may be nil.
func (o *Observer) Wrap(inner func(toolpost.Handler) toolpost.Handler) func(toolpost.Handler) toolpost.Handler {
	return func(next toolpost.Handler) toolpost.Handler {
		if inner != nil {
			next = inner(next)
		}
		return func(ctx context.Context, call toolpost.Call) (toolpost.Output, error) {
			if l, ok := o.runs.Load(toolpost.ScopeOf(ctx).Run()); ok {
				ctx = trace.ContextWithSpan(ctx, l.(*log).span(call.ID))
			}
			return next(ctx, call)
		}
	}
}

type journal struct {
	toolpost.Journal
	observer *Observer
	discard  bool
}

func (j journal) Open(ctx context.Context, run string) (toolpost.Log, []toolpost.Record, error) {
	inner, records, err := j.Journal.Open(ctx, run)
	if err != nil {
		return nil, nil, err
	}
	l := &log{Log: inner, Observer: j.observer, run: run, discard: j.discard, calls: map[string]trace.Span{}}
	_, l.root = l.tracer.Start(ctx, "invoke_agent", trace.WithAttributes(operation("invoke_agent"), attribute.String("gen_ai.conversation.id", run)))
	l.runs.Store(run, l)
	return l, records, nil
}

type log struct {
	toolpost.Log
	*Observer
	run     string
	discard bool
	root    trace.Span
	input   *toolpost.Message // what the next request adds

	mu    sync.Mutex
	calls map[string]trace.Span
	early []string
}

func operation(name string) attribute.KeyValue {
	return attribute.String("gen_ai.operation.name", name)
}

func (l *log) span(call string) trace.Span {
	l.mu.Lock()
	defer l.mu.Unlock()
	return cmp.Or(l.calls[call], l.root)
}

func (l *log) Append(ctx context.Context, r toolpost.Record) error {
	if !l.discard {
		if err := l.Log.Append(ctx, r); err != nil {
			l.fail(l.root, "journal", err.Error())
			return err
		}
	}
	ctx = trace.ContextWithSpan(ctx, l.span(r.Parent))
	l.mu.Lock()
	defer l.mu.Unlock()
	switch r.Kind {
	case toolpost.KindPrompt, toolpost.KindNudge:
		l.input = r.Message
	case toolpost.KindReply:
		l.reply(ctx, r)
	case toolpost.KindStarted:
		l.startCall(ctx, r.Call.ID, r.Call.Name, r.Time).SetAttributes(l.payload("gen_ai.tool.call.arguments", string(r.Call.Arguments))...)
		if r.Start.Early {
			l.early = append(l.early, r.Call.ID)
		}
	case toolpost.KindResult:
		l.result(ctx, r)
	case toolpost.KindDiscard:
		for _, id := range l.early {
			l.abandon(id)
		}
	case toolpost.KindPending:
		l.root.AddEvent("toolpost.pending", trace.WithAttributes(attribute.String("gen_ai.tool.call.id", r.Pending.ID), attribute.String("toolpost.reason", string(r.Pending.Reason))))
	case toolpost.KindDecision:
		l.root.AddEvent("toolpost.decision", trace.WithAttributes(attribute.String("gen_ai.tool.call.id", r.Decision.Call), attribute.String("toolpost.verdict", string(r.Decision.Verdict))))
	case toolpost.KindEnd:
		if l.root.SetAttributes(attribute.String("toolpost.status", string(r.Status))); r.Status != toolpost.StatusDone && r.Status != toolpost.StatusPaused {
			l.fail(l.root, string(r.Status), r.Text)
		}
	}
	return nil
}

func (l *log) reply(ctx context.Context, r toolpost.Record) {
	provider, model, _ := strings.Cut(r.Model, "/")
	provider = cmp.Or(map[string]string{"openai-chat": "openai", "gemini": "gcp.gemini", "vertex": "gcp.vertex_ai", "bedrock": "aws.bedrock",
		"azure": "azure.ai.openai", "mistral": "mistral_ai", "xai": "x_ai"}[provider], provider)
	common := []attribute.KeyValue{operation("chat"), attribute.String("gen_ai.provider.name", provider), attribute.String("gen_ai.request.model", model)}
	_, span := l.tracer.Start(ctx, "chat "+model, trace.WithSpanKind(trace.SpanKindClient), trace.WithTimestamp(r.Time.Add(-r.Duration)), trace.WithAttributes(common...))
	span.SetAttributes(attribute.String("gen_ai.conversation.id", l.run), attribute.StringSlice("gen_ai.response.finish_reasons", []string{string(r.Stop)}),
		attribute.Int("gen_ai.usage.input_tokens", r.Usage.InputTokens), attribute.Int("gen_ai.usage.output_tokens", r.Usage.OutputTokens),
		attribute.Int("gen_ai.usage.cache_read.input_tokens", r.Usage.CachedTokens), attribute.Int("gen_ai.usage.cache_creation.input_tokens", r.Usage.CacheWriteTokens))
	if r.Usage.Cost != nil {
		span.SetAttributes(attribute.Float64("gen_ai.usage.cost", *r.Usage.Cost))
	}
	if l.payloads {
		span.SetAttributes(attribute.String("gen_ai.input.messages", messages(l.input, "")), attribute.String("gen_ai.output.messages", messages(r.Message, r.Stop)))
	}
	span.End(trace.WithTimestamp(r.Time))
	l.input, l.early = nil, nil
	l.duration.Record(ctx, r.Duration.Seconds(), metric.WithAttributes(common...))
	for kind, count := range map[string]int{"input": r.Usage.InputTokens, "output": r.Usage.OutputTokens} {
		l.tokens.Record(ctx, int64(count), metric.WithAttributes(append(common, attribute.String("gen_ai.token.type", kind))...))
	}
}

func (l *log) startCall(ctx context.Context, id, name string, at time.Time) trace.Span {
	l.abandon(id)
	_, l.calls[id] = l.tracer.Start(ctx, "execute_tool "+name, trace.WithTimestamp(at), trace.WithAttributes(operation("execute_tool"),
		attribute.String("gen_ai.tool.name", name), attribute.String("gen_ai.tool.call.id", id), attribute.String("gen_ai.tool.type", "function")))
	return l.calls[id]
}

func (l *log) result(ctx context.Context, r toolpost.Record) {
	result, span, failure := r.Result, l.calls[r.Result.CallID], "tool_error"
	if span == nil { // The gate settled it without the handler.
		span, failure = l.startCall(ctx, result.CallID, result.Name, r.Time), "not_run"
	} else {
		l.duration.Record(ctx, r.Duration.Seconds(), metric.WithAttributes(operation("execute_tool"), attribute.String("gen_ai.tool.name", result.Name)))
	}
	if span.SetAttributes(l.payload("gen_ai.tool.call.result", result.Text)...); result.IsError {
		l.fail(span, failure, result.Text)
	}
	span.End(trace.WithTimestamp(r.Time))
	delete(l.calls, result.CallID)
	if l.payloads {
		l.input = cmp.Or(l.input, &toolpost.Message{Role: toolpost.RoleTool})
		l.input = &toolpost.Message{Role: l.input.Role, Text: l.input.Text, Results: append(l.input.Results[max(len(l.input.Results)-100, 0):], *result)}
	}
}

// abandon ends the span of a call that will have no result in this process.
func (l *log) abandon(id string) {
	if span := l.calls[id]; span != nil {
		span.SetAttributes(attribute.Bool("toolpost.unfinished", true))
		span.End()
		delete(l.calls, id)
	}
}

func (l *log) fail(span trace.Span, kind, text string) {
	if span.SetAttributes(attribute.String("error.type", kind)); !l.payloads {
		text = kind
	}
	span.SetStatus(codes.Error, clip(text))
}

func (l *log) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for id := range l.calls {
		l.abandon(id)
	}
	l.root.End()
	l.runs.CompareAndDelete(l.run, l)
	return l.Log.Close()
}
