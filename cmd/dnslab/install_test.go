package main

import "testing"

func TestInstalled(t *testing.T) { runScripts(t, "testdata/install", nil) }
