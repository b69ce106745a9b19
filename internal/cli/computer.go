package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/pflag"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/tools/browser"
	"github.com/toolpost/toolpost/tools/desktop"
)

func browserBuiltin(flags *pflag.FlagSet) opener {
	var opts browser.Options
	flags.StringVar(&opts.Path, "browser-path", "", "with -T browser, the `program` of Chromium or Chrome (default: found on PATH)")
	flags.StringVar(&opts.Downloads, "browser-downloads", "", "with -T browser, the `folder` for downloads (default: refuse them)")
	flags.BoolVar(&opts.Pixels, "browser-pixels", false, "with -T browser, add the computer tool, which works the page by screenshots")
	isPath(flags, "browser-downloads")
	return func(_ context.Context, s *setup, hosts string) (toolpost.Toolset, error) {
		opts.Allow = strings.FieldsFunc(hosts, func(r rune) bool { return r == ',' })
		return s.untilExit(browser.New(opts))
	}
}

func desktopBuiltin(flags *pflag.FlagSet) opener {
	var opts desktop.Options
	size := flags.String("desktop-size", "", "with -T desktop, the private display's `WIDTHxHEIGHT` (default 1280x800)")
	flags.StringVar(&opts.Display, "desktop-display", "", "with -T desktop, use this running X11 `display`, such as :0, and all that is on it")
	return func(_ context.Context, s *setup, command string) (toolpost.Toolset, error) {
		if command != "" {
			opts.Program = []string{"/bin/sh", "-c", command}
		}
		if _, err := fmt.Sscanf(*size+"\n", "%dx%d\n", &opts.Size.X, &opts.Size.Y); *size != "" && err != nil {
			return nil, fmt.Errorf("--desktop-size %q: give a width and a height, such as 1280x800", *size)
		}
		return s.untilExit(desktop.New(opts))
	}
}
