// Package schema holds what toolpost knows of JSON Schema: it derives a schema
// from a Go type ([For]), checks and repairs arguments against one ([Compile]),
// and rewrites one for a provider ([Dialect]).
package schema
