// Package cli is the toolpost command: flags, files and the terminal. Logic that
// a library user would want belongs elsewhere.
//
// tables.go lists the commands, the features and the -T toolsets. Each entry lives
// in a file of its own.
//
// A feature declares flags and returns a stage. Every command that has tools gets
// the flags of all features, and runs their stages in order on one [setup], which
// collects the tools and the policy. Flags are also how settings travel: a config
// file sets them with [setup.preset], and a run saves those that were set, so that
// resume gets them again. Mark with [transient] the flags that must not be saved,
// and with [toolSource] those that name tools.
//
// A stage's error exits with 2. Write for the user through [app.note], and pass
// text from models and tools through [harmless] on its way to a terminal.
//
// The tests run the command in child processes; see package clitest.
package cli
