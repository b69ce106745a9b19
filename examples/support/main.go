// Support is a web service: an agent answers customers, and a refund over 100
// waits until the staff approve it in a later request, even after a restart.
//
//	go run ./examples/support -m PROVIDER/MODEL
package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/examples/internal/examplemodel"
	"github.com/toolpost/toolpost/journal/sqlite"
)

// service knows customers and staff by their bearer tokens.
type service struct {
	agent     *toolpost.Agent
	customers map[string]string // names, by token
	staff     string
}

func newAgent(model toolpost.Model, journal toolpost.Journal, shop *shop) *toolpost.Agent {
	large := func(call toolpost.Call) bool {
		r, err := toolpost.Arguments[refund](call)
		return err != nil || shop.refundedSoFar(r.Order)+r.Amount > 100
	}
	return &toolpost.Agent{
		Model:   model,
		System:  "You help a shop's customers with their orders.",
		Tools:   []toolpost.Toolset{shop.tools()},
		Journal: journal,
		Policy: toolpost.Policy{Rules: []toolpost.Rule{
			{Action: toolpost.Ask, Tool: "refund_order", When: large, Reason: "Refunds over 100 need approval."},
		}},
	}
}

func (s *service) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /runs", s.asCustomer(func(r *http.Request, customer toolpost.Option) (*toolpost.Result, error) {
		return s.agent.Run(r.Context(), r.FormValue("message"), customer)
	}))
	mux.HandleFunc("POST /runs/{run}", s.asCustomer(func(r *http.Request, customer toolpost.Option) (*toolpost.Result, error) {
		return s.agent.Run(r.Context(), r.FormValue("message"), customer, toolpost.Continue(r.PathValue("run")))
	}))
	mux.HandleFunc("POST /runs/{run}/approve/{call}", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+s.staff {
			http.Error(w, "staff only", http.StatusForbidden)
			return
		}
		// The run goes on as the customer who began it.
		approval := toolpost.Decision{Call: r.PathValue("call"), Verdict: toolpost.Approved, By: "staff"}
		result, err := s.agent.Resume(r.Context(), r.PathValue("run"), toolpost.Decide(approval))
		respond(w, result, err)
	})
	return mux
}

func (s *service) asCustomer(handle func(*http.Request, toolpost.Option) (*toolpost.Result, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		customer, ok := s.customers[strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")]
		if !ok {
			http.Error(w, "unknown customer", http.StatusUnauthorized)
			return
		}
		result, err := handle(r, toolpost.As(customer))
		respond(w, result, err)
	}
}

type response struct {
	Run     string             `json:"run"`
	Text    string             `json:"text"`
	Pending []toolpost.Pending `json:"pending"`
}

func respond(w http.ResponseWriter, result *toolpost.Result, err error) {
	switch {
	case errors.Is(err, toolpost.ErrNoRun):
		http.Error(w, "no such run", http.StatusNotFound)
	case errors.Is(err, toolpost.ErrNotPending), errors.Is(err, toolpost.ErrRunBusy):
		http.Error(w, err.Error(), http.StatusConflict)
	case err != nil && result.Status != toolpost.StatusPaused:
		log.Print(err)
		http.Error(w, "the assistant failed", http.StatusBadGateway)
	default:
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(response{result.Run, result.Text, result.Pending})
	}
}

func main() {
	journal, err := sqlite.Open(filepath.Join(os.TempDir(), "toolpost-support", "journal.db"))
	if err != nil {
		log.Fatal(err)
	}
	defer journal.Close()
	model := examplemodel.Open(context.Background())
	defer model.Close()

	customer := rand.Text()
	s := &service{newAgent(model, journal, sampleShop()), map[string]string{customer: "customer-1"}, rand.Text()}
	fmt.Printf("curl -H 'Authorization: Bearer %s' -d 'message=Refund all of A-1001' localhost:8700/runs\n", customer)
	fmt.Printf("curl -H 'Authorization: Bearer %s' -X POST localhost:8700/runs/RUN/approve/CALL\n", s.staff)
	log.Print(http.ListenAndServe("localhost:8700", s.routes()))
}
