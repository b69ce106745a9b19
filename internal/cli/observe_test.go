package cli_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	metrics "go.opentelemetry.io/proto/otlp/collector/metrics/v1"
	traces "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/toolpost/toolpost/internal/cli/clitest"
	"github.com/toolpost/toolpost/internal/fakeapi"
	"github.com/toolpost/toolpost/internal/testenv"
)

func TestSpansArriveOverOTLP(t *testing.T) {
	t.Parallel()
	for _, payloads := range []string{"false", "true"} {
		var mu sync.Mutex
		var gotTraces traces.ExportTraceServiceRequest
		var gotMetrics metrics.ExportMetricsServiceRequest
		receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			mu.Lock()
			defer mu.Unlock()
			body, _ := io.ReadAll(r.Body)
			if err := (proto.UnmarshalOptions{Merge: true}).Unmarshal(body, map[string]proto.Message{"/v1/traces": &gotTraces, "/v1/metrics": &gotMetrics}[r.URL.Path]); err != nil {
				t.Error(err)
			}
		}))
		u, api := readsNote(t)
		u.Env = []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + receiver.URL, "OPENAI_API_KEY=sk-test-0123456789", "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=" + payloads}
		u.Run(0, api.Run("-T", "files", "Where?")...)
		receiver.Close()

		var names []string
		for _, resource := range gotTraces.ResourceSpans {
			for _, span := range resource.ScopeSpans[0].Spans {
				if names = append(names, span.Name); (len(span.ParentSpanId) == 0) != (span.Name == "invoke_agent") {
					t.Errorf("%s has parent %x", span.Name, span.ParentSpanId)
				}
			}
		}
		slices.Sort(names)
		all := gotTraces.String() + gotMetrics.String()
		if strings.Join(names, ",") != "chat fake,chat fake,execute_tool read_file,invoke_agent" || !strings.Contains(all, "gen_ai.client.token.usage") ||
			strings.Contains(all, "sk-test") || strings.Contains(all, "Lisbon") != (payloads == "true") {
			t.Errorf("payloads %s: %v\n%s", payloads, names, all)
		}
	}
}

func TestPageKeepsTextAsText(t *testing.T) {
	t.Parallel()
	const markup = `</pre><script>document.title='taken'</script><img src=x onerror="document.title='taken'">`
	u := clitest.New(t)
	u.Write("page.txt", markup)
	api := fakeapi.Start(t, fakeapi.Calls("read_file", `{"path":"page.txt"}`, markup, "{}"), fakeapi.Say(markup))
	u.Run(0, api.Run("-T", "files", "--id", "r", markup)...)
	u.Write("run.html", u.Run(0, "logs", "r", "--html").Stdout)

	args := []string{"--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--host-resolver-rules=MAP * ~NOTFOUND", "--user-data-dir=" + t.TempDir(), "--dump-dom", "file://" + filepath.Join(u.Dir, "run.html")}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	dom, err := exec.CommandContext(t.Context(), testenv.Program(t, "chromium"), args...).Output()
	page := string(dom)
	if err != nil || !strings.Contains(page, "<title>Run r</title>") || strings.Contains(page, "<script") || strings.Contains(page, "<img") ||
		strings.Count(page, "&lt;script&gt;") < 4 || strings.Count(page, `<details class="model"`) != 2 || strings.Contains(page, "ZgotmplZ") {
		t.Errorf("%v\n%s", err, page)
	}
}
