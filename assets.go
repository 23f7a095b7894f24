// Package dnslab embeds the lab's files, so that the program runs outside a checkout.
package dnslab

import (
	"embed"
	"io/fs"
)

// Builtin holds the folders that describe the lab and its studies, as the program was built.
//
//go:embed images scripts compose kind cluster studies lessons grafana prometheus examples
var Builtin embed.FS

// Files is what the program reads: Builtin, with the user's edits laid over it before a command starts.
var Files interface {
	fs.ReadFileFS
	fs.ReadDirFS
} = Builtin

// Edited holds each of those edits, by its name in Files.
var Edited map[string]Edit

// Edit is a file of the user's that is read in place of a built-in one, or beside them.
type Edit struct {
	// Path is where the user keeps it.
	Path   string
	SHA256 string
}
