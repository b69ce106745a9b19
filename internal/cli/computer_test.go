package cli_test

import (
	"net/http/httptest"
	"testing"

	"github.com/toolpost/toolpost/internal/cli/clitest"
	"github.com/toolpost/toolpost/internal/testenv"
	"github.com/toolpost/toolpost/internal/testsite"
	tt "github.com/toolpost/toolpost/internal/tooltest"
)

func TestBuiltinBrowser(t *testing.T) {
	testenv.Program(t, "chromium")
	site := httptest.NewServer(&testsite.Shop{})
	defer site.Close()
	u, host, navigate := clitest.New(t), site.Listener.Addr().String(), `{"action":"navigate","url":"`+site.URL+`"}`
	callBuiltin(u, 0, "browser", navigate, "-T", "browser="+host).Has(`[3 button "Log in"]`)
	callBuiltin(u, 1, "browser", navigate, "-T", "browser").Has("-T browser=" + host)
	callBuiltin(u, 1, "browser", navigate, "-T", "browser", "--browser-path", "none").Has("apt install chromium")
	callBuiltin(u, 3, "browser", `{"action":"click","ref":1}`, "-T", "browser")
	u.Run(0, "tools", "list", "-T", "browser", "--browser-pixels").Has("computer")
}

func TestBuiltinDesktop(t *testing.T) {
	testenv.Program(t, "Xvfb")
	testenv.Program(t, "xterm")
	u := clitest.New(t)
	callBuiltin(u, 0, "computer", `{"action":"type","text":"hello\n","then":[{"action":"wait"}]}`, "--yes", "-T", "desktop=xterm -e sh -c 'cat >typed'")
	tt.Equal(t, tt.Read(t, u.Dir, "typed"), "hello\n")
	callBuiltin(u, 1, "computer", `{"action":"screenshot"}`, "-T", "desktop=no-such-program").Has("no-such-program")
	u.Run(0, "tools", "list", "--json", "-T", "desktop", "--desktop-size", "2560x1440").Has("1280 by 720")
	u.Run(2, "tools", "list", "-T", "desktop", "--desktop-size", "big").Has("1280x800")
}
