// Package otlp exports telemetry over OTLP/HTTP, as the standard OTEL_ variables say.
package otlp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetrichttp"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/resource"
	"go.opentelemetry.io/otel/sdk/trace"

	"github.com/toolpost/toolpost/telemetry"
)

// FromEnv returns an observer that exports to the endpoints in the environment,
// or nil if there are none. Call flush before the program ends.
//
// OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=true turns on payloads.
func FromEnv(ctx context.Context) (observer *telemetry.Observer, flush func(context.Context) error, err error) {
	traces, tracesErr := wanted("TRACES")
	metrics, metricsErr := wanted("METRICS")
	if err := cmp.Or(tracesErr, metricsErr); err != nil || !traces && !metrics {
		return nil, func(context.Context) error { return nil }, err
	}
	service, err := resource.New(ctx, resource.WithAttributes(attribute.String("service.name", "toolpost")), resource.WithFromEnv())
	if err != nil {
		return nil, nil, err
	}
	traceOptions, metricOptions := []trace.TracerProviderOption{trace.WithResource(service)}, []metric.Option{metric.WithResource(service)}
	if traces {
		exporter, err := otlptracehttp.New(ctx)
		if err != nil {
			return nil, nil, err
		}
		traceOptions = append(traceOptions, trace.WithBatcher(exporter))
	}
	if metrics {
		exporter, err := otlpmetrichttp.New(ctx)
		if err != nil {
			return nil, nil, err
		}
		metricOptions = append(metricOptions, metric.WithReader(metric.NewPeriodicReader(exporter)))
	}
	tracer, meter := trace.NewTracerProvider(traceOptions...), metric.NewMeterProvider(metricOptions...)
	observer, err = telemetry.New(telemetry.Options{Traces: tracer, Metrics: meter, Payloads: isTrue("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT")})
	return observer, func(ctx context.Context) error { return errors.Join(tracer.Shutdown(ctx), meter.Shutdown(ctx)) }, err
}

func isTrue(name string) bool { return strings.EqualFold(os.Getenv(name), "true") }

func wanted(signal string) (bool, error) {
	setting := func(name string) string {
		return cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_"+signal+"_"+name), os.Getenv("OTEL_EXPORTER_OTLP_"+name))
	}
	if setting("ENDPOINT") == "" || isTrue("OTEL_SDK_DISABLED") || os.Getenv("OTEL_"+signal+"_EXPORTER") == "none" {
		return false, nil
	} else if setting("PROTOCOL") == "grpc" {
		return false, fmt.Errorf("telemetry is exported over HTTP, not gRPC: set OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf and the collector's HTTP endpoint")
	}
	return true, nil
}
