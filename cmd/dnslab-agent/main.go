//go:build linux

// Command dnslab-agent runs beside each server and in each load pod. dnslab puts it there.
//
//	dnslab-agent keep [COMMAND...]   hold a container, and start a first server if given one
//	dnslab-agent serve               take calls from dnslab on standard input
//	dnslab-agent internet            sign and serve the miniature Internet
//	dnslab-agent echo IDLE           send each query back, and close connections that are idle for so long
//	dnslab-agent stand-in FILE       answer in place of the servers that a user's configuration names
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"

	"dnslab/internal/agent"
	"dnslab/internal/agent/service"
	"dnslab/internal/server/custom/standin"
	"dnslab/internal/server/echo/reflector"
	"dnslab/internal/server/internet/hierarchy"
)

func main() {
	err := errors.New("usage: dnslab-agent keep [COMMAND...] | serve | internet | echo IDLE | stand-in FILE")
	if len(os.Args) > 1 {
		switch os.Args[1] {
		case "keep":
			err = service.Keep(agent.Dir, os.Args[2:])
		case "serve":
			err = serve()
		case "internet":
			err = hierarchy.Serve(context.Background(), agent.Dir, hierarchy.Store)
		case "stand-in":
			err = standin.Serve(os.Args[len(os.Args)-1])
		case "echo":
			err = reflector.Run(os.Args[2:])
		}
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "dnslab-agent:", err)
		os.Exit(1)
	}
}

// serve has the runtime poll for calls. With one core, a blocking read would stop a load for up to 20 ms, until the
// runtime noticed. Input and output may be one socket, whose mode they share.
func serve() error {
	if err := errors.Join(syscall.SetNonblock(0, true), syscall.SetNonblock(1, true)); err != nil {
		return err
	}
	return service.Serve(agent.Dir, os.NewFile(0, "stdin"), os.NewFile(1, "stdout"))
}
