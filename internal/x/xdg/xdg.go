// Package xdg finds the user's folder for state.
package xdg

import (
	"fmt"
	"os"
	"path/filepath"
)

// State returns the path of a folder under $XDG_STATE_HOME, or else ~/.local/state, on every system.
func State(name string) (string, error) {
	if dir := os.Getenv("XDG_STATE_HOME"); dir != "" {
		return filepath.Join(dir, name), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("finding a place for dnslab's state: %w: set HOME or XDG_STATE_HOME", err)
	}
	return filepath.Join(home, ".local", "state", name), nil
}
