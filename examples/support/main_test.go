package main

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/journal/sqlite"
	"github.com/toolpost/toolpost/toolposttest"
)

func TestTwoCustomers(t *testing.T) {
	path, shop := filepath.Join(t.TempDir(), "journal.db"), sampleShop()
	// Whoever asks, the model goes for the first customer's order, and repeats what it learns.
	model := toolposttest.Script(toolposttest.Calls("get_order", `{"order_id":"A-1001"}`, "refund_order", `{"order_id":"A-1001","amount":250}`),
		func(req *toolpost.Request) (*toolpost.Reply, error) {
			return toolposttest.Say(toolposttest.LastResults(req)[0].Text + toolposttest.LastResults(req)[1].Text)(req)
		})
	// Each request meets a freshly started service.
	post := func(token, url string, want int) (got response) {
		t.Helper()
		journal, err := sqlite.Open(path)
		if err != nil {
			t.Fatal(err)
		}
		defer journal.Close()
		s := &service{newAgent(model, journal, shop), map[string]string{"one": "customer-1", "two": "customer-2"}, "staff"}
		w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, url, nil)
		r.Header.Set("Authorization", "Bearer "+token)
		if s.routes().ServeHTTP(w, r); w.Code != want {
			t.Fatalf("%s as %s: %d %s", url, token, w.Code, w.Body)
		}
		_ = json.Unmarshal(w.Body.Bytes(), &got)
		return got
	}

	if got := post("two", "/runs?message=refund", http.StatusOK); len(got.Pending) > 0 || strings.Contains(got.Text, "250") {
		t.Errorf("the second customer reached the first one's order: %+v", got)
	}
	paused := post("one", "/runs?message=refund", http.StatusOK)
	approval := "/runs/" + paused.Run + "/approve/" + paused.Pending[0].ID
	post("two", "/runs/"+paused.Run, http.StatusNotFound)
	post("one", approval, http.StatusForbidden)
	if shop.refundedSoFar("A-1001") != 0 {
		t.Error("the refund ran unapproved")
	}
	post("staff", approval, http.StatusOK)
	post("staff", approval, http.StatusConflict)
	if got := post("one", "/runs/"+paused.Run, http.StatusOK); !strings.Contains(got.Text, `"refunded":250`) || shop.refundedSoFar("A-1001") != 250 {
		t.Errorf("%+v", got)
	}
}
