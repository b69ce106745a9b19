package browser

import (
	"context"
	"errors"
	"fmt"
	"image"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/target"
	"github.com/chromedp/chromedp"

	"github.com/toolpost/toolpost/internal/netguard"
	"github.com/toolpost/toolpost/internal/proc"
)

// The size of every tab.
const width, height = 1280, 800

// chromium is one running browser.
type chromium struct {
	conn
	process   *proc.Process
	output    proc.Tail
	proxy     *proxy
	dir       string
	downloads string
	profile   cdp.BrowserContextID

	state sync.Mutex // guards activity, which events change
	activity

	// Only the call that holds the browser uses these.
	input
	refs []span
}

// flags leave Chromium itself no network: its proxy has a name that cannot be
// resolved. Pages live in a profile of their own, in memory, which has our proxy.
const flags = `--headless --remote-debugging-pipe --no-startup-window --no-first-run --no-default-browser-check --mute-audio
	--proxy-server=socks5://none.invalid:1 --proxy-bypass-list=<-loopback> --disable-quic
	--webrtc-ip-handling-policy=disable_non_proxied_udp --force-webrtc-ip-handling-policy=disable_non_proxied_udp
	--disable-background-networking --disable-component-update --disable-sync --disable-default-apps --disable-extensions
	--disable-component-extensions-with-background-pages --disable-breakpad --disable-domain-reliability --disable-field-trial-config --no-pings
	--disable-features=AutofillServerCommunication,OptimizationHints,Translate,MediaRouter,DialMediaRouteProvider,WebRtcHideLocalIpsWithMdns,HttpsUpgrades,BackForwardCache,PaintHolding
	--disable-background-timer-throttling --disable-backgrounding-occluded-windows --disable-renderer-backgrounding
	--disable-popup-blocking --disable-smooth-scrolling --disable-gpu --password-store=basic --use-mock-keychain`

func findProgram(named string) (string, error) {
	const advice = "Install Chromium or Chrome (apt install chromium, dnf install chromium, brew install --cask google-chrome or winget install Google.Chrome), " +
		"or name its program with --browser-path (Options.Path)"
	if named != "" {
		path, err := exec.LookPath(named)
		if err != nil {
			return "", fmt.Errorf("there is no browser at %s. %s", named, advice)
		}
		return path, nil
	}
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome", "microsoft-edge",
		"/Applications/Google Chrome.app/Contents/MacOS/Google Chrome", "/Applications/Chromium.app/Contents/MacOS/Chromium",
		filepath.Join(os.Getenv("ProgramFiles"), `Google\Chrome\Application\chrome.exe`),
		filepath.Join(os.Getenv("ProgramFiles(x86)"), `Microsoft\Edge\Application\msedge.exe`)} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", errors.New("no browser was found. " + advice)
}

func launch(ctx context.Context, opts *Options, dialer *netguard.Dialer) (*chromium, error) {
	program, err := findProgram(opts.Path)
	if err != nil {
		return nil, err
	}
	b := &chromium{downloads: opts.Downloads}
	b.frames, b.pending, b.saving, b.pointer = map[cdp.FrameID]target.SessionID{}, map[string]bool{}, map[string]string{}, image.Pt(width/2, height/2)
	if b.dir, err = os.MkdirTemp("", "toolpost-browser-"); err == nil {
		b.proxy, err = startProxy(dialer)
	}
	if err == nil {
		err = b.startProcess(program)
	}
	if err == nil {
		err = b.openProfile(ctx)
	}
	if err != nil {
		_ = b.close()                                                                       // Why it did not start matters more.
		return nil, fmt.Errorf("%s did not start: %v\n%s", program, err, b.output.String()) //nolint:errorlint // Nothing was done, whatever the cause.
	}
	return b, nil
}

func (b *chromium) startProcess(program string) error {
	cmd := exec.Command(program, append(strings.Fields(flags), "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--user-data-dir="+b.dir)...)
	if os.Geteuid() == 0 { // Chromium's sandbox refuses to run as root.
		cmd.Args = append(cmd.Args, "--no-sandbox")
	}
	// What it keeps outside its profile goes in the same folder, and is removed with it.
	cmd.Env, cmd.Stderr = proc.Environ(map[string]string{"XDG_CONFIG_HOME": b.dir, "XDG_CACHE_HOME": b.dir}), &b.output
	theirCommands, commands, err := os.Pipe()
	if err != nil {
		return err
	}
	defer theirCommands.Close()
	replies, theirReplies, err := os.Pipe()
	if err != nil {
		return errors.Join(err, commands.Close())
	}
	defer theirReplies.Close()
	givePipes(cmd, theirCommands, theirReplies)
	b.pipe, b.lost, b.waiting = chromedp.NewPipeConn(replies, commands), make(chan struct{}), map[int64]waiter{}
	go b.read(b.onEvent)
	b.process, err = proc.Start(cmd)
	return err
}

func (b *chromium) openProfile(ctx context.Context) error {
	created, err := call(ctx, b, "", target.CreateBrowserContext,
		target.CreateBrowserContextParams{ProxyServer: "socks5://" + b.proxy.listener.Addr().String(), ProxyBypassList: "<-loopback>"})
	if err != nil {
		return err
	}
	b.profile = created.BrowserContextID
	downloads := cdpbrowser.SetDownloadBehaviorParams{Behavior: cdpbrowser.SetDownloadBehaviorBehaviorDeny, BrowserContextID: b.profile, EventsEnabled: new(true)}
	if b.downloads != "" {
		downloads.Behavior, downloads.DownloadPath = cdpbrowser.SetDownloadBehaviorBehaviorAllowAndName, b.downloads
	}
	if err := tell(ctx, b, "", cdpbrowser.SetDownloadBehavior, downloads); err != nil {
		return err
	}
	return tell(ctx, b, "", target.SetAutoAttach, autoAttach())
}

func (b *chromium) close() error {
	if b.pipe != nil {
		b.pipe.Close() // At this Chromium ends, and removes its own temporary files.
		<-b.lost
	}
	if b.process != nil && !b.process.Exits(2*time.Second) {
		b.process.Kill()
	}
	if b.proxy != nil {
		b.proxy.close()
	}
	return os.RemoveAll(b.dir)
}
