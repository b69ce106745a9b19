// Package repo holds the tests of the repository as a whole: its layers and its docs.
package repo
