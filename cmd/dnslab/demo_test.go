package main

import "testing"

func TestDemo(t *testing.T) { runScripts(t, "testdata/demo", nil) }
