package config

import _ "embed"

// The names of the file that is looked for in the current folder, and of its schema.
const (
	Name       = "toolpost.yaml"
	SchemaName = "toolpost.schema.json"
)

// Starter is the commented file that toolpost init writes.
//
//go:embed starter.yaml
var Starter string
