// Command toolpost lets a language model call tools from a terminal.
package main

import (
	"os"

	"github.com/toolpost/toolpost/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
