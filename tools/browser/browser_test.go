package browser_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image/png"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/testenv"
	tt "github.com/toolpost/toolpost/internal/tooltest"
	"github.com/toolpost/toolpost/tools/browser"
)

// user makes calls, and remembers the results to find refs in.
type user struct {
	t *testing.T
	tt.Caller
	site, seen string
}

func newUser(t *testing.T, tools toolpost.Toolset, site string) *user {
	return &user{t: t, Caller: tt.Open(t, tools), site: site}
}

func (u *user) do(action string, more ...any) string {
	u.t.Helper()
	text := u.OK("browser", append([]any{"action", action}, more...)...)
	u.seen += text
	return text
}

func (u *user) fails(action string, more ...any) string {
	u.t.Helper()
	return u.Fails("browser", append([]any{"action", action}, more...)...)
}

func (u *user) open(html string) string {
	u.t.Helper()
	_, outline, _ := strings.Cut(u.do("navigate", "url", u.site+"/?html="+url.QueryEscape(html)), "\n")
	return outline
}

func (u *user) ref(what string) int { u.t.Helper(); return refIn(u.t, u.seen, what) }

func TestPages(t *testing.T) {
	t.Parallel()
	mux := http.NewServeMux()
	mux.HandleFunc("/", echo)
	mux.HandleFunc("/slow", func(w http.ResponseWriter, _ *http.Request) {
		time.Sleep(500 * time.Millisecond)
		fmt.Fprint(w, "late answer")
	})
	mux.HandleFunc("/missing", http.NotFound)
	mux.HandleFunc("/long", func(w http.ResponseWriter, _ *http.Request) {
		for i := range 3000 {
			fmt.Fprintf(w, `<p id=p%d>Paragraph %[1]d has <a href="#p%d">link %[1]d</a> in it.</p>`, i, 2999-i)
		}
	})
	tools, site := serve(t, mux, browser.Options{Pixels: true})
	u := newUser(t, tools, site)
	check := func(name string, test func(t *testing.T)) {
		t.Run(name, func(t *testing.T) { u.t, u.seen = t, ""; test(t) })
	}

	check("outline", func(t *testing.T) {
		tt.Contains(t, u.fails("snapshot"), "no page is open")
		tt.Equal(t, u.open(`<nav aria-label=Site><ul><li><a href=/><img alt=Home></a></ul></nav><h2>Title</h2><p>Some <b>bold</b> text<p hidden>no<p style=visibility:hidden>no
			<p aria-hidden=true>no<table><tr><th>A<th>B<tr><td><p>1</p><td><button disabled>Go</button></table><pre>a
  b</pre><details><summary>More</summary>no</details><span id=l>Age</span><input aria-labelledby=l value=7 required>
			<div style=cursor:pointer>Card <b>one</b></div><input type=password value=secret title=Pin>`), `navigation "Site":
- [1 link "Home"]
## Title
Some bold text
A | B
1 | [2 button "Go" disabled]
a
  b
[3 button "More" collapsed]
Age[4 textbox "Age" value="7" required]
[5 clickable "Card one"]
[6 password "Pin" value=(hidden)]`)
		tt.Contains(t, u.fails("click", "ref", 2), "disabled")
		tt.Contains(t, u.fails("type", "ref", 3, "text", "x"), "takes no text")
		tt.Contains(t, u.do("read", "ref", 1), "Links to "+site)
		tt.Contains(t, u.do("navigate", "url", site+"/missing"), "(HTTP 404)")
		tt.Contains(t, u.fails("click", "ref", 3), "stale", "snapshot")
		tt.Contains(t, u.do("back"), "## Title")
		tt.Contains(t, u.open(`<form><input name=getAttribute title=A><input name=childNodes title=B></form>After`), `"A"]`, "\"B\"]\nAfter")
	})
	check("fields", func(t *testing.T) {
		u.open(`<input title=A value=old onkeyup="o.innerText='key '+value"><input title=D type=date><textarea title=T></textarea><div contenteditable title=E>x</div>
			<select title=S><option>One</select><label><input type=checkbox hidden onchange="o.innerText='on'">Fancy</label><p id=o>`)
		tt.Contains(t, u.do("type", "ref", u.ref(`textbox "A"`), "text", `"new" 😀!`), `key "new" 😀!`)
		u.do("key", "text", "ctrl+a")
		tt.Contains(t, u.do("key", "text", "shift+q"), `value="Q"`)
		tt.Contains(t, u.do("type", "ref", u.ref(`textbox "A"`), "text", ""), `"A"]`)
		tt.Contains(t, u.do("key", "text", "Tab"), fmt.Sprint("focus is now on ref ", u.ref("date")))
		tt.Contains(t, u.do("type", "ref", u.ref("date"), "text", "2031-02-03"), `value="2031-02-03"`)
		tt.Contains(t, u.fails("type", "ref", u.ref("date"), "text", "3 Feb"), "2030-12-31")
		tt.Contains(t, u.do("type", "ref", u.ref(`textbox "T"`), "text", "a\nb"), `value="a\nb"`)
		tt.Contains(t, u.do("type", "ref", u.ref(`textbox "E"`), "text", "rich"), `value="rich"`)
		tt.Contains(t, u.fails("select", "ref", u.ref("select"), "text", "Two"), `Choose from "One"`)
		tt.Contains(t, u.do("click", "ref", u.ref(`checkbox "Fancy"`)), "checked", "now: on")
		tt.Contains(t, u.fails("key", "text", "ctrl+banana"), "no key")
	})
	check("covered", func(t *testing.T) {
		u.open(`<button onclick="this.remove()">Buy</button><div style="position:fixed;inset:0">Cookies? <button onclick="parentNode.remove()">Fine</button></div>`)
		tt.Contains(t, u.fails("click", "ref", u.ref(`button "Buy"`)), "covered by <div>", "Cookies?")
		u.do("click", "ref", u.ref(`button "Fine"`))
		tt.Contains(t, u.do("click", "ref", u.ref(`button "Buy"`)), "gone: ")
		tt.Contains(t, u.fails("click", "ref", u.ref(`button "Buy"`)), "stale")
	})
	check("styled controls", func(t *testing.T) {
		tt.Contains(t, u.open(`<div role=slider aria-label=Volume aria-valuenow=4></div><p style=height:2000px></p>
			<input id=c type=checkbox style=position:absolute;left:-9999px><label for=c>I take <a href=/missing>all of the terms of sale</a></label>`), `slider "Volume" value="4"`)
		tt.Contains(t, u.do("click", "ref", u.ref("checkbox")), `of sale" checked]`)
	})
	check("a clickable in a clickable", func(t *testing.T) {
		u.open(`<div onclick=0>Row <span onclick=document.body.append(6*7)>delete</span></div>`)
		tt.Contains(t, u.do("click", "ref", u.ref(`clickable "delete"`)), "now: 42")
	})
	check("a pane that scrolls in a still window", func(t *testing.T) {
		u.open(`<h1>App</h1><div id=p style="position:fixed;inset:80px 0 0;overflow:auto"></div><script>for (let i = 0; i < 900; i++) p.innerHTML += '<p>Row ' + i + '.'</script>`)
		tt.Contains(t, u.do("scroll", "text", "bottom"), "Row 899.")
		tt.Contains(t, u.do("scroll", "text", "top"), "Row 0.")
	})
	check("the uppermost modal", func(t *testing.T) {
		u.open(`<dialog id=a><button onclick=b.showModal()>Delete</button></dialog><dialog id=b><button onclick=b.close()>Sure</button></dialog><script>a.showModal()</script>`)
		u.do("click", "ref", u.ref(`button "Delete"`))
		tt.Contains(t, u.do("click", "ref", u.ref(`button "Sure"`)), `button "Delete"`)
	})
	check("dialogs", func(t *testing.T) {
		tt.Contains(t, u.do("navigate", "url", site+"/?html="+url.QueryEscape(`<script>alert("Hello")</script><button onclick="this.after(prompt('Name?'))">Ask</button>`)), `"Hello"`)
		tt.Contains(t, u.fails("snapshot"), "Hello", "accept or dismiss")
		u.do("dismiss")
		u.do("click", "ref", u.ref("button"))
		tt.Contains(t, u.do("accept", "text", "Ada"), "Ada")
		tt.Contains(t, u.fails("accept"), "no dialog")
	})
	check("shadow DOM, frames and pop-ups", func(t *testing.T) {
		u.open(`<div><template shadowrootmode=open><button onclick="this.after('in shadow')"><slot></slot></button></template>Slotted</div>
			<iframe sandbox=allow-scripts srcdoc="<iframe srcdoc='<button onclick=this.after(6*7)>Deep</button>'></iframe>"></iframe>
			<button onclick="window.open('/?html=<button onclick=opener.document.body.append(111*3),window.close()>Shut</button>','w','width=300')">Pop</button>`)
		tt.Contains(t, u.do("click", "ref", u.ref(`button "Slotted"`)), "in shadow")
		tt.Contains(t, u.do("click", "ref", u.ref(`button "Deep"`)), "42")
		tt.Contains(t, u.do("click", "ref", u.ref(`button "Pop"`)), "Tab 2 has opened")
		tt.Contains(t, u.fails("click", "ref", u.ref(`button "Pop"`)), "current tab")
		tt.Contains(t, u.do("click", "ref", u.ref(`button "Shut"`)), "Tab 2 has closed", "333")
	})
	check("settling", func(t *testing.T) {
		u.open(`<button onclick="fetch('/slow').then(r=>r.text()).then(t=>{o.innerText=t;setTimeout(()=>o.innerText='later still',900)})">Go</button><p id=o><p><a href=/slow>Next</a>`)
		tt.Contains(t, u.do("click", "ref", u.ref("button")), "now: late")
		u.do("wait", "text", "later still")
		tt.Contains(t, u.seen, "now: later still")
		tt.Contains(t, u.fails("wait", "text", "never", "seconds", 1), "did not show")
		tt.Contains(t, u.do("click", "ref", u.ref("link")), "/slow\nlate answer")
	})
	check("a long page", func(t *testing.T) {
		first := u.do("navigate", "url", site+"/long")
		tt.Contains(t, first, "Paragraph 0 ", "of 3000")
		tt.Equal(t, len(first) < 4300, true)
		tt.Contains(t, u.do("snapshot", "from", 2001), "\nParagraph 2000 ")
		tt.Contains(t, u.do("snapshot", "find", "2500 HAS link 2500"), "2501: Paragraph 2500")
		tt.Contains(t, u.do("click", "ref", u.ref(`link "link 2500"`)), "#p499\nParagraph 499 ")
		tt.Contains(t, u.do("scroll", "text", "bottom"), "Paragraph 2999 ")
		tt.Contains(t, u.do("read", "find", "paragraph"), "Paragraph 0 has link 0 in it.", "more lines match")
	})
	check("pixels", func(t *testing.T) {
		u.open(`<body style=margin:0;height:3000px><input style="width:200px;height:100px"><p id=o><script>
			for (const type of ['dblclick','contextmenu','mouseup']) addEventListener(type, e => o.append(type+e.clientX+' '))</script>`)
		shot := u.Result("computer", "action", "double_click", "x", 50, "y", 40, "then", toolpost.JSON(`[{"action":"type","text":"héllo"},
			{"action":"drag","x":400,"y":400,"to_x":500,"to_y":400},{"action":"click","x":600,"y":400,"button":"right"},{"action":"scroll","down":3}]`))
		tt.Contains(t, shot.Text, "URL: "+site)
		size, err := png.DecodeConfig(bytes.NewReader(shot.Media[0].Data))
		tt.Must(t, err)
		tt.Equal(t, fmt.Sprint(size.Width, size.Height), "1280 800")
		tt.Contains(t, u.do("snapshot"), `value="héllo"`, "dblclick50", "mouseup500", "contextmenu600")
		tt.Contains(t, u.Fails("computer", "action", "navigate", "url", "file:///no/such/file"), "not a web address")
		tt.Equal(t, len(u.Result("browser", "action", "screenshot").Media), 1)
	})
	check("runs do not share a browser", func(t *testing.T) {
		u.open(`<script>document.cookie="who=first"</script>`)
		const show = `<body><script>document.write("cookie:"+document.cookie+".")</script>`
		tt.Contains(t, u.open(show), "cookie:who=first.")
		tt.Contains(t, newUser(t, tools, site).open(show), "cookie:.")
	})
}

func TestAddressRulesHoldForEveryRequest(t *testing.T) {
	t.Parallel()
	var reached atomic.Int32
	closed := httptest.NewUnstartedServer(http.NotFoundHandler())
	closed.Config.ConnState = func(net.Conn, http.ConnState) { reached.Add(1) }
	closed.Start()
	defer closed.Close()
	udp, err := net.ListenPacket("udp", "127.0.0.1:0")
	tt.Must(t, err)
	defer udp.Close()
	go func() {
		if _, _, err := udp.ReadFrom(make([]byte, 1500)); err == nil {
			reached.Add(1)
		}
	}()
	mux := http.NewServeMux()
	mux.HandleFunc("/", echo)
	mux.HandleFunc("/worker.js", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/javascript")
		fmt.Fprintf(w, "oninstall = e => e.waitUntil(fetch(%q).catch(() => {}))", closed.URL)
	})
	mux.Handle("/away", http.RedirectHandler(closed.URL, http.StatusFound))
	secret := "file://" + filepath.ToSlash(filepath.Join(tt.Write(t, t.TempDir(), "secret.txt", "on disk"), "secret.txt"))
	mux.Handle("/file", http.RedirectHandler(secret, http.StatusFound))
	tools, site := serve(t, mux, browser.Options{})
	u, host := newUser(t, tools, site), closed.Listener.Addr().String()

	for _, address := range []string{closed.URL, site + "/away", strings.Replace(closed.URL, "127.0.0.1", "inner.test", 1)} {
		tt.Contains(t, u.fails("navigate", "url", address), "refused to connect", "-T browser=")
	}
	for _, address := range []string{secret, "view-source:" + site, "chrome://version", "javascript:1"} {
		tt.Contains(t, u.fails("navigate", "url", address), "not a web address")
	}
	tt.Contains(t, u.fails("navigate", "url", site+"/file"), "UNSAFE_REDIRECT")
	u.open(strings.NewReplacer("HOST", host, "UDP", udp.LocalAddr().String(), "FILE", secret).Replace(`<link rel=preconnect href=http://HOST><link rel=prefetch href=http://HOST/p>
		<img src=http://HOST/i><iframe src=http://HOST/f></iframe><iframe src=FILE></iframe><a href=FILE>File</a><script>
		navigator.sendBeacon('http://HOST/b');
		const peer = new RTCPeerConnection({iceServers: [{urls: 'stun:UDP'}, {urls: 'turn:HOST?transport=tcp', username: 'u', credential: 'c'}]});
		new WebTransport('https://UDP');
		peer.createDataChannel(''); peer.setLocalDescription();
		Promise.allSettled([fetch('http://HOST/x'), 
			new Promise(end => new WebSocket('ws://HOST').onclose = end),
			new Promise(end => new Worker(URL.createObjectURL(new Blob(["fetch('http://HOST/w').finally(() => postMessage(0))"]))).onmessage = end),
			navigator.serviceWorker.register('/worker.js').then(() => navigator.serviceWorker.ready),
			new Promise(end => setTimeout(end, 1000))]).then(() => document.body.append('All ' + 'tried'))</script>`))
	u.do("wait", "text", "All tried")
	u.do("click", "ref", u.ref(`link "File"`))
	tt.Contains(t, u.seen, "A request failed: refused to connect to "+host)
	tt.Lacks(t, u.seen, "on disk")
	tt.Equal(t, reached.Load(), 0)

	t.Run("downloads are refused by default", func(t *testing.T) {
		u.open(`<a download=a.txt href="data:,x">Get</a>`)
		u.do("click", "ref", u.ref("link"))
		u.do("wait", "seconds", toolpost.JSON("0.3"))
		tt.Contains(t, u.seen, `download of "a.txt" was refused`, "--browser-downloads")
	})
}

func TestDownloadsAndTheGuard(t *testing.T) {
	t.Parallel()
	dir := tt.Write(t, t.TempDir(), "a.txt", "mine")
	tools, site := serve(t, http.HandlerFunc(echo), browser.Options{Downloads: dir})
	private := toolpost.Func("private", "", func(context.Context, struct{}) (string, error) { return "4711", nil }, toolpost.ReadOnly)
	private.Flow = toolpost.Private
	u := newUser(t, toolpost.Join(tools, private), site)
	u.open(`<a download=a.txt href="data:,theirs">Get</a><input>`)
	u.do("click", "ref", u.ref("link"))
	for tries := 0; tries < 50 && !strings.Contains(u.seen, "Downloaded"); tries++ {
		u.do("wait", "seconds", toolpost.JSON("0.1"))
	}
	tt.Equal(t, tt.Read(t, dir, "a.txt")+tt.Read(t, dir, "a (2).txt"), "minetheirs")

	u.OK("private")
	u.do("snapshot")
	for destination, call := range map[string]toolpost.Call{
		strings.TrimPrefix(site, "http://"): tt.Call("browser", "action", "type", "ref", u.ref("textbox"), "text", "4711"),
		"other.test":                        tt.Call("browser", "action", "navigate", "url", "http://other.test/4711"),
	} {
		_, err := u.Call(t.Context(), call)
		pause, ok := errors.AsType[*toolpost.PauseError](err)
		if !ok || pause.Pending[0].Leak.Destination != destination {
			t.Errorf("%s gave %v", call.Arguments, err)
		}
	}
}

func TestACrashIsReportedAndTheBrowserRestarted(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the wrapper is a shell script")
	}
	dir := t.TempDir()
	wrapper := filepath.Join(dir, "browser")
	tt.Must(t, os.WriteFile(wrapper, fmt.Appendf(nil, "#!/bin/sh\nprintf $$ >%s/pid\nexec %s \"$@\"\n", dir, testenv.Program(t, "chromium")), 0o700))
	temp, err := os.MkdirTemp("", "b") // Short, as Chromium puts a socket there.
	tt.Must(t, err)
	defer os.RemoveAll(temp)
	t.Setenv("TMPDIR", temp)
	mux := http.NewServeMux()
	mux.HandleFunc("/", echo)
	mux.HandleFunc("/crash", func(http.ResponseWriter, *http.Request) {
		pid, _ := strconv.Atoi(tt.Read(t, dir, "pid"))
		if process, err := os.FindProcess(pid); err == nil {
			_ = process.Kill()
		}
	})
	tools, site := serve(t, mux, browser.Options{Path: wrapper})
	u := newUser(t, tools, site)
	u.open(`<a href=/crash>Crash</a>`)
	result := u.Result("browser", "action", "click", "ref", 1)
	tt.Contains(t, result.Text, "crashed", "navigate again")
	tt.Equal(t, result.IsError && result.Uncertain, true)
	tt.Equal(t, u.open(`<a href=/>Back again</a>`), `[2 link "Back again"]`)
	tt.Must(t, tools.Close())
	left, _ := filepath.Glob(filepath.Join(temp, "toolpost-*"))
	tt.Equal(t, len(left), 0)
}

func TestAPageThatHangsCostsOneCall(t *testing.T) {
	t.Parallel()
	tools, site := serve(t, http.HandlerFunc(echo), browser.Options{})
	var timeout time.Duration
	u := newUser(t, toolpost.Edit(tools, func(tool *toolpost.Tool) { tool.Timeout = timeout }), site)
	limit := func(d time.Duration) {
		timeout = d
		_, err := u.Tools(t.Context())
		tt.Must(t, err)
	}
	for _, action := range []string{"hover", "key"} {
		u.open(`<button onmouseover="for (;;);" onkeydown="for (;;);">Spin</button>`)
		limit(2 * time.Second)
		tt.Contains(t, u.fails(action, "ref", u.ref("button"), "text", "Enter"), "timed out")
		limit(time.Minute)
		tt.Equal(t, u.open(`Fine`), "Fine")
	}
}

func TestEndlessDialogsEndWithTheirTab(t *testing.T) {
	t.Parallel()
	tools, site := serve(t, http.HandlerFunc(echo), browser.Options{})
	u := newUser(t, tools, site)
	const nag = `<button onclick="for (;;) alert('Again')">Nag</button>`
	otherSite := strings.Replace(site, "127.0.0.1", "localhost", 1)
	for _, html := range []string{nag, `<iframe src="` + otherSite + "/?html=" + url.QueryEscape(nag) + `"></iframe>`} {
		u.open(html)
		u.do("click", "ref", u.ref("button"))
		tt.Contains(t, u.do("dismiss"), "Again", "close its tab")
		tt.Contains(t, u.do("close"), "has closed")
	}
	tt.Equal(t, u.open(`Fine`), "Fine")
}

func TestNoBrowser(t *testing.T) {
	tools, site := serve(t, http.NotFoundHandler(), browser.Options{Path: filepath.Join(t.TempDir(), "none")})
	tt.Contains(t, newUser(t, tools, site).fails("navigate", "url", site), "apt install chromium", "--browser-path")
}
