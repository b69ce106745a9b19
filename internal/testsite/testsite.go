// Package testsite is a small web shop for a browser to work through: a login, a
// search, a form, a dialog, a frame from another site and a new tab.
package testsite

import (
	"fmt"
	"html"
	"net/http"
	"strings"
	"sync"
)

// Shop notes what its visitors do. The zero value is ready. Serve it on 127.0.0.1;
// its frame comes from the same port on localhost.
type Shop struct {
	mu  sync.Mutex
	log []string
}

// Log returns what has been done, one line each.
func (s *Shop) Log() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return strings.Join(s.log, "\n")
}

func (s *Shop) note(format string, args ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.log = append(s.log, fmt.Sprintf(format, args...))
}

func (s *Shop) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	page := func(title, body string) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		fmt.Fprintf(w, "<!doctype html><title>%s</title><h1>%[1]s</h1>%s", title, body)
	}
	_, loggedOut := r.Cookie("user")
	switch route := r.Method + " " + r.URL.Path; {
	case route == "POST /login" && r.FormValue("password") == "open sesame":
		s.note("login %s", r.FormValue("user"))
		http.SetCookie(w, &http.Cookie{Name: "user", Value: "1"})
		http.Redirect(w, r, "/", http.StatusSeeOther)
	case route == "GET /rating":
		page("Rating", `<label>Comment <input id=c></label> <button onclick="fetch('/rating',{method:'POST',body:c.value}).then(()=>this.after('Thanks'))">Send</button>`)
	case route == "POST /rating":
		var comment string
		_, _ = fmt.Fscan(r.Body, &comment)
		s.note("rating %s", comment)
	case loggedOut != nil:
		page("Log in", `<form method=post action=/login><p><label>User <input name=user></label>
			<p><label for=p>Password</label> <input id=p name=password type=password><p><button>Log in</button></form>`)
	case route == "GET /":
		page("Shop", `<form onsubmit="event.preventDefault(); fetch('/search?q='+encodeURIComponent(q.value)).then(r=>r.text()).then(t=>found.innerHTML=t)">
			<input id=q type=search placeholder=Search></form><ul id=found></ul>`)
	case route == "GET /search":
		for _, item := range []string{"Blue kettle", "Red kettle", "Red teapot"} {
			if strings.Contains(item, r.FormValue("q")) {
				fmt.Fprintf(w, `<li><a href="/item?name=%s">%[1]s</a>`, item)
			}
		}
	case route == "GET /item":
		page(html.EscapeString(r.FormValue("name")), `<form method=post onsubmit="return confirm('Really order?')">
			<label>Size <select name=size><option value=s>Small<option value=l>Large</select></label>
			<label><input type=checkbox name=gift> Gift wrap</label> <button>Order</button></form>`)
	case route == "POST /item":
		s.note("order %s size=%s gift=%s", r.FormValue("name"), r.FormValue("size"), r.FormValue("gift"))
		page("Ordered", `<a href=/receipt target=_blank>Receipt</a><div style="height:1500px"></div>
			<iframe title=Rating style="margin-left:200px;border:9px solid" height=200 src="http://`+strings.Replace(r.Host, "127.0.0.1", "localhost", 1)+`/rating"></iframe>`)
	case route == "GET /receipt":
		page("Receipt", `<p>Receipt number R-7741.<form method=post><button>Email it</button></form>`)
	case route == "POST /receipt":
		s.note("emailed")
		page("Sent", "")
	default:
		http.NotFound(w, r)
	}
}
