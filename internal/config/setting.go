package config

import (
	"fmt"
	"strings"

	"github.com/spf13/pflag"
)

// SettingOf reads a key and its value as toolpost.yaml would have them, for a file in dir.
func SettingOf(flags *pflag.FlagSet, key string, value any, dir string) (Setting, error) {
	flag := flagOf(flags, keyOf(strings.ReplaceAll(key, "_", "-")))
	if flag == nil {
		var known []string
		flags.VisitAll(func(flag *pflag.Flag) { known = append(known, keyOf(flag.Name)) })
		return Setting{}, fmt.Errorf("%s: %w", key, unknownKey(key, known))
	}
	return Setting{flag.Name, (&File{Dir: dir}).resolved(flag, texts(value))}, nil
}
