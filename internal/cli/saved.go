package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/spf13/pflag"

	"github.com/toolpost/toolpost"
)

// saved is what a run keeps of the command that started it.
type saved struct {
	Dir   string              `json:"dir"`
	Flags map[string][]string `json:"flags"`
	// Model is the settings that shaped the requests, wherever they came from.
	Model map[string]string `json:"model,omitempty"`
}

func annotate(flags *pflag.FlagSet, key string, names []string) {
	for _, name := range names {
		if err := flags.SetAnnotation(name, key, []string{"true"}); err != nil {
			panic(err) // The flag is declared a few lines above.
		}
	}
}

// transient marks flags that hold for one command only.
func transient(flags *pflag.FlagSet, names ...string) { annotate(flags, "transient", names) }

// toolSource marks flags that name tools. Given again, they replace the saved ones.
func toolSource(flags *pflag.FlagSet, names ...string) { annotate(flags, "tools", names) }

// isPath marks flags that name a file to read or write, wherever the run began.
func isPath(flags *pflag.FlagSet, names ...string) { annotate(flags, "path", names) }

func valuesOf(flag *pflag.Flag) []string {
	if list, ok := flag.Value.(pflag.SliceValue); ok {
		return slices.Clone(list.GetSlice())
	}
	return []string{flag.Value.String()}
}

var (
	urlPassword   = regexp.MustCompile(`(://[^/:@\s]*):[^/\s]*@`)
	secretSetting = regexp.MustCompile(`(?i)[?& ][\w-]*(password|key|token|secret)=('[^']*'|[^&\s]*)`)
)

func withoutSecrets(value string) string {
	return secretSetting.ReplaceAllStringFunc(urlPassword.ReplaceAllString(value, "$1@"), func(setting string) string {
		return map[byte]string{'?': "?"}[setting[0]]
	})
}

// save notes the flags that the user has set, without any password in a URL.
// Call it before build, so that a config file's settings are read afresh on resume.
func (s *setup) save() *saved {
	dir, _ := os.Getwd() // Without it, resume stays where it is.
	kept := &saved{Dir: dir, Flags: map[string][]string{}, Model: map[string]string{}}
	s.flags.Visit(func(flag *pflag.Flag) {
		if flag.Annotations["transient"] != nil {
			return
		}
		values := valuesOf(flag)
		for i := 0; i < len(values) && flag.Name != "system"; i++ {
			values[i] = withoutSecrets(values[i])
		}
		kept.Flags[flag.Name] = values
	})
	return kept
}

// mask takes secrets out of the settings that go to the provider as they were typed.
func (kept *saved) mask(secrets []string) {
	for _, name := range []string{"system", "extra", "base-url"} {
		for _, secret := range slices.DeleteFunc(slices.Clone(secrets), func(s string) bool { return s == "" }) {
			for i, value := range kept.Flags[name] {
				kept.Flags[name][i] = strings.ReplaceAll(value, secret, "[secret]")
			}
			if value, ok := kept.Model[name]; ok {
				kept.Model[name] = strings.ReplaceAll(value, secret, "[secret]")
			}
		}
	}
}

// restore sets the flags that a run saved, except those in skip. What the user
// gave this time wins; rules add up.
func (s *setup) restore(records []toolpost.Record, skip ...string) error {
	kept := savedIn(records)
	newTools := false
	var err error
	s.flags.Visit(func(flag *pflag.Flag) {
		newTools = newTools || flag.Annotations["tools"] != nil
		if flag.Annotations["path"] != nil && err == nil {
			err = makeAbsolute(flag)
		}
	})
	if s.flags.Changed("model") { // The old model's address and price are not the new one's.
		skip = append(skip, "base-url", "price", "context-window", "extra")
	}
	if err != nil {
		return err
	}
	for name, values := range kept.Flags {
		flag := s.flags.Lookup(name)
		if flag == nil || slices.Contains(skip, name) || newTools && flag.Annotations["tools"] != nil {
			continue
		}
		if _, isList := flag.Value.(pflag.SliceValue); flag.Changed && !isList {
			continue
		}
		for _, value := range values {
			if flag.Annotations["path"] != nil && !filepath.IsAbs(value) {
				value = filepath.Join(kept.Dir, value)
			}
			if err := s.flags.Set(name, value); err != nil {
				return usage("the run's saved flag --%s: %w", name, err)
			}
		}
	}
	// The run's relative paths, and any toolpost.yaml that was found for it, are in its own folder.
	here, _ := os.Stat(".")
	there, err := os.Stat(kept.Dir)
	switch {
	case kept.Dir == "", err == nil && os.SameFile(here, there), err != nil && newTools:
		return nil
	case err != nil:
		return usage("the run began in a folder that is gone; name its tools again to go on here: %w", err)
	case newTools:
		return usage("to change the run's tools, go on from the folder where it began: %s", kept.Dir)
	}
	return os.Chdir(kept.Dir)
}

func makeAbsolute(flag *pflag.Flag) (err error) {
	values := valuesOf(flag)
	for i := range values {
		if values[i], err = filepath.Abs(values[i]); err != nil {
			return fmt.Errorf("--%s: %w", flag.Name, err)
		}
	}
	if list, ok := flag.Value.(pflag.SliceValue); ok {
		return list.Replace(values)
	}
	return flag.Value.Set(values[0])
}

func savedIn(records []toolpost.Record) (kept saved) {
	for _, r := range slices.Backward(records) {
		if r.Kind == toolpost.KindMeta {
			_ = json.Unmarshal(r.Data, &kept) // A program's own meta has no flags for us.
			break
		}
	}
	return kept
}

func toolSources(flags *pflag.FlagSet) (names []string) {
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Annotations["tools"] != nil {
			names = append(names, flag.Name)
		}
	})
	return names
}
