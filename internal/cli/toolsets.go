package cli

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/userfile"
	"github.com/toolpost/toolpost/tools/calc"
	"github.com/toolpost/toolpost/tools/docs"
	"github.com/toolpost/toolpost/tools/handoff"
	"github.com/toolpost/toolpost/tools/memory"
	"github.com/toolpost/toolpost/tools/shell"
	"github.com/toolpost/toolpost/tools/sql"
	"github.com/toolpost/toolpost/tools/web"
)

type closingToolset interface {
	toolpost.Toolset
	Close() error
}

// untilExit takes what a toolset's constructor returned, and closes it with the command.
func (s *setup) untilExit(set closingToolset, err error) (toolpost.Toolset, error) {
	if err != nil {
		return nil, withoutPackage(err)
	}
	s.onExit(set.Close)
	return set, nil
}

// withoutPackage drops the name that a toolset puts before its errors, since -T NAME says it.
func withoutPackage(err error) error { return cmp.Or(errors.Unwrap(err), err) }

func sqlBuiltin(flags *pflag.FlagSet) opener {
	var opts sql.Options
	flags.StringSliceVar(&opts.Tables, "sql-tables", nil, "with -T sql, the only `tables` that can be read")
	flags.IntVar(&opts.MaxRows, "sql-max-rows", 0, "with -T sql, most rows in one result (default 10000)")
	return func(ctx context.Context, s *setup, source string) (toolpost.Toolset, error) {
		if source == "" {
			return nil, errors.New("name a database, as in -T sql=shop.db or -T sql=postgres://user@host/shop")
		} else if !strings.Contains(source, "://") {
			source = userfile.Resolve(".", source)
		} else if _, err := url.Parse(source); err != nil {
			return nil, errors.New("the URL is not valid; percent-encode any special characters in its password, or set PGPASSWORD")
		}
		return s.untilExit(sql.Open(ctx, source, opts))
	}
}

func webBuiltin(flags *pflag.FlagSet) opener {
	engine := flags.String("web-search", "", "with -T web, add web_search on this `engine`: brave, or the URL of a SearXNG server")
	return func(_ context.Context, s *setup, hosts string) (toolpost.Toolset, error) {
		opts := web.Options{Allow: strings.FieldsFunc(hosts, func(r rune) bool { return r == ',' })}
		switch key := os.Getenv("BRAVE_API_KEY"); {
		case *engine == "":
		case *engine == "brave" && key == "":
			return nil, errors.New("--web-search brave needs a key in BRAVE_API_KEY")
		case *engine == "brave":
			opts.Search, s.policy.Secrets = web.Brave{}, append(s.policy.Secrets, key)
		case strings.HasPrefix(*engine, "http://") || strings.HasPrefix(*engine, "https://"):
			opts.Search = web.SearXNG{URL: *engine}
		default:
			return nil, fmt.Errorf("--web-search %q: use brave, or the URL of a SearXNG server", *engine)
		}
		return s.untilExit(web.New(opts))
	}
}

func shellBuiltin(flags *pflag.FlagSet) opener {
	var opts shell.Options
	limit := flags.String("shell-memory", "2GiB", "with -T shell, the `size` that each process may allocate")
	flags.StringArrayVar(&opts.Readable, "shell-read", nil, "with -T shell, another `folder` that commands may read")
	flags.BoolVar(&opts.Unconfined, "shell-unconfined", false, "with -T shell, run commands with all your rights and no sandbox")
	isPath(flags, "shell-read")
	return func(ctx context.Context, _ *setup, dir string) (toolpost.Toolset, error) {
		size, err := humanize.ParseBytes(*limit)
		if opts.Memory = int64(size); err != nil || opts.Memory < 16<<20 {
			return nil, fmt.Errorf("--shell-memory %q: give a size of at least 16MiB, such as 512MiB or 4GiB", *limit)
		}
		tool, err := shell.New(ctx, userfile.Resolve(".", cmp.Or(dir, ".")), opts)
		return tool, withoutPackage(err)
	}
}

func memoryBuiltin(*pflag.FlagSet) opener {
	return func(ctx context.Context, s *setup, file string) (toolpost.Toolset, error) {
		if file == "" {
			state, err := home()
			if err != nil {
				return nil, err
			}
			file = filepath.Join(state, "memory.db")
		}
		return s.untilExit(memory.Open(ctx, userfile.Resolve(".", file), memory.Options{Embedder: s.embedder}))
	}
}

func docsBuiltin(*pflag.FlagSet) opener {
	return func(_ context.Context, s *setup, dir string) (toolpost.Toolset, error) {
		state, err := home()
		if err == nil {
			dir, err = filepath.Abs(userfile.Resolve(".", cmp.Or(dir, ".")))
		}
		if err != nil {
			return nil, err
		}
		// Hidden, in case the state is kept inside the folder.
		index := filepath.Join(state, ".docs", fmt.Sprintf("%.12x", sha256.Sum256([]byte(dir))))
		return s.untilExit(docs.Open(dir, docs.Options{IndexFile: index, Embedder: s.embedder}))
	}
}

func calcBuiltin(*pflag.FlagSet) opener { return plainTool(calc.New) }

func handoffBuiltin(*pflag.FlagSet) opener { return plainTool(handoff.New) }

func plainTool(tool func() *toolpost.Tool) opener {
	return func(_ context.Context, _ *setup, arg string) (toolpost.Toolset, error) {
		if arg != "" {
			return nil, fmt.Errorf("it takes no argument, but was given %q", arg)
		}
		return tool(), nil
	}
}
