package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/toolpost/toolpost/internal/config"
)

func trustStore() (config.TrustStore, error) {
	dir, err := home()
	return config.TrustStore(filepath.Join(dir, "trusted")), err
}

// found returns the first of the named files in this folder, if the user trusts it.
// One that was trusted and has changed is an error, since its rules may be counted on.
func (s *setup) found(names ...string) (string, error) {
	if ignore, _ := s.flags.GetBool("no-config"); ignore {
		return "", nil
	}
	for _, name := range names {
		_, missing := os.Stat(name)
		if resuming := s.flags.Lookup("approve") != nil; missing != nil && !resuming {
			continue
		}
		if absolute, _ := filepath.Abs(name); slices.Contains(filepath.SplitList(os.Getenv(chainVariable)), absolute) {
			return "", nil // We are one of its servers.
		}
		store, err := trustStore()
		if err != nil {
			return "", err
		}
		switch standing := store.Standing(name); {
		case standing == config.Trusted:
			return name, nil
		case standing == config.Changed && missing != nil:
			return "", fmt.Errorf("%s is gone, and with it the run's tools and rules. Put it back, or go on without it with --no-config", name)
		case standing == config.Changed:
			return "", fmt.Errorf("%s, or a file that it names, has changed since you trusted it. Read it and run 'toolpost trust %[1]s', or pass --no-config", name)
		case missing == nil:
			s.warn("%s is ignored, because it is not trusted. Read it and run 'toolpost trust %[1]s' to use it", name)
			return "", nil
		}
	}
	return "", nil
}

func trustCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "trust [FILE]",
		Short: "Let this folder's toolpost.yaml or .mcp.json be used",
		Long: `A toolpost.yaml or .mcp.json can start programs and send your keys anywhere, so
one that is only found in the current folder is ignored until you trust it, and
needs your trust again after it changes. Read it first.`,
		Args: cobra.MaximumNArgs(1),
	}
	revoke := cmd.Flags().Bool("revoke", false, "take the trust back")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		store, err := trustStore()
		if err != nil {
			return err
		}
		names := []string{config.Name, "toolpost.yml", foundServers}
		if len(args) == 0 && *revoke {
			args = names
		} else if i := slices.IndexFunc(names, func(name string) bool { _, err := os.Stat(name); return err == nil }); len(args) == 0 && i >= 0 {
			args = names[i : i+1]
		} else if len(args) == 0 {
			return usage("there is no %s here; 'toolpost init' writes one", config.Name)
		}
		if *revoke {
			for _, name := range args {
				err = errors.Join(err, store.Revoke(name))
			}
			return err
		}
		if err := store.Trust(args[0]); err != nil {
			return exit{exitUsage, err}
		}
		a.note("Trusted %s as it is now.", args[0])
		return nil
	}
	return cmd
}

func initCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "init", Short: "Write a commented toolpost.yaml, and its JSON Schema for editors", Args: cobra.NoArgs}
	schemaOnly := cmd.Flags().Bool("schema", false, "only print the JSON Schema")
	cmd.RunE = func(*cobra.Command, []string) error {
		schema := config.Schema(a.settingFlags())
		if err := schema.Indent(jsontext.WithIndent("  ")); err != nil {
			return err
		} else if *schemaOnly {
			return a.print(string(schema))
		}
		store, err := trustStore()
		if err != nil {
			return err
		}
		file, err := os.OpenFile(config.Name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if errors.Is(err, fs.ErrExist) {
			return usage("%s is already here; 'toolpost init --schema' prints its schema", config.Name)
		} else if err != nil {
			return err
		}
		_, err = file.WriteString(config.Starter)
		if err = errors.Join(err, file.Close(), os.WriteFile(config.SchemaName, append(schema, '\n'), 0o666), store.Trust(config.Name)); err == nil {
			a.note("Wrote %s and %s. After you edit it, run 'toolpost trust'.", config.Name, config.SchemaName)
		}
		return err
	}
	return cmd
}
