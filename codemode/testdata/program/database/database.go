// Package database starts before the sandbox can take over.
package database

import "os"

func init() {
	if os.Getenv("DATABASE_URL") == "" {
		panic("DATABASE_URL is not set")
	}
	os.Stdout.WriteString("connecting...")
}
