package telemetry_test

import (
	"context"
	"log"
	"log/slog"
	"testing"

	"go.opentelemetry.io/otel/codes"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/telemetry"
	"github.com/toolpost/toolpost/toolposttest"
)

func ExampleObserver_Instrument() {
	agent := &toolpost.Agent{Model: toolposttest.Script(toolposttest.Say("Hello."))}

	observer, err := telemetry.New(telemetry.Options{})
	if err != nil {
		log.Fatal(err)
	}
	observer.Instrument(agent)

	if _, err := agent.Run(context.Background(), "Say hello."); err != nil {
		log.Fatal(err)
	}
	// Output:
}

func TestEverySpanClosesOnPanicAndCancel(t *testing.T) {
	spans := tracetest.NewSpanRecorder()
	observer, err := telemetry.New(telemetry.Options{Traces: sdk.NewTracerProvider(sdk.WithSpanProcessor(spans))})
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var inHandler trace.SpanID
	agent := &toolpost.Agent{Model: toolposttest.Script(toolposttest.Call("panics", ""), toolposttest.Call("cancels", "")), Logger: slog.New(slog.DiscardHandler), Tools: []toolpost.Toolset{
		toolpost.Func("panics", "", func(context.Context, struct{}) (string, error) { panic("private detail") }, toolpost.Mutating),
		toolpost.Func("cancels", "", func(ctx context.Context, _ struct{}) (string, error) {
			inHandler = trace.SpanContextFromContext(ctx).SpanID()
			cancel()
			return "", ctx.Err()
		}, toolpost.Delegating)}}
	observer.Instrument(agent)
	_, _ = agent.Run(ctx, "go")

	byName := map[string]sdk.ReadOnlySpan{}
	for _, span := range spans.Ended() {
		byName[span.Name()] = span
	}
	if len(spans.Started()) != 5 || len(spans.Ended()) != 5 {
		t.Fatalf("%d spans started and %d ended", len(spans.Started()), len(spans.Ended()))
	}
	if byName["execute_tool panics"].Status() != (sdk.Status{Code: codes.Error, Description: "tool_error"}) || byName["invoke_agent"].Status().Description != "interrupted" {
		t.Error("a failure is not marked, or its text was exported")
	}
	if byName["execute_tool cancels"].SpanContext().SpanID() != inHandler {
		t.Error("the handler's context lacks its span")
	}
}
