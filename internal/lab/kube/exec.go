package kube

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"

	"golang.org/x/term"
	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/httpstream"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/remotecommand"
)

func (c *Cluster) executor(pod core.Pod, container string, terminal bool, argv []string) (remotecommand.Executor, error) {
	address, _, err := rest.DefaultServerUrlFor(c.config)
	if err != nil {
		return nil, err
	}
	address = address.JoinPath("/api/v1/namespaces", pod.Namespace, "pods", pod.Name, "exec")
	address.RawQuery = url.Values{
		"container": {container}, "command": argv, "stdin": {"true"}, "stdout": {"true"},
		"stderr": {strconv.FormatBool(!terminal)}, "tty": {strconv.FormatBool(terminal)},
	}.Encode()
	spdy, err := remotecommand.NewSPDYExecutor(c.config, http.MethodPost, address)
	if err != nil || c.direct {
		return spdy, err
	}
	// Many proxies pass only WebSocket, and Kubernetes before 1.30 speaks only SPDY.
	socket, err := remotecommand.NewWebSocketExecutor(c.config, http.MethodGet, address.String())
	if err != nil {
		return nil, err
	}
	return remotecommand.NewFallbackExecutor(socket, spdy, func(err error) bool {
		return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err)
	})
}

// Exec starts a command in a pod's first container and returns its standard input and output. When
// the command ends, reading fails with what it wrote to standard error.
func (c *Cluster) Exec(pod core.Pod, argv ...string) (io.ReadWriteCloser, error) {
	executor, err := c.executor(pod, pod.Spec.Containers[0].Name, false, argv)
	if err != nil {
		return nil, err
	}
	stdin, input := io.Pipe()
	output, stdout := io.Pipe()
	go func() {
		var stderr strings.Builder
		// Closing the input ends the command, and with it this stream.
		err := executor.StreamWithContext(context.Background(), remotecommand.StreamOptions{Stdin: stdin, Stdout: stdout, Stderr: &stderr})
		err = errors.Join(fmt.Errorf("%s in %s ended %s", argv[0], pod.Name, stderr.String()), err)
		stdin.CloseWithError(err)
		stdout.CloseWithError(err)
	}()
	return struct {
		io.Reader
		io.WriteCloser
	}{output, input}, nil
}

// Run runs a command in a container until it ends, and returns its standard output.
func (c *Cluster) Run(ctx context.Context, pod core.Pod, container string, stdin io.Reader, argv ...string) (string, error) {
	executor, err := c.executor(pod, container, false, argv)
	if err != nil {
		return "", err
	}
	var stdout, stderr strings.Builder
	err = executor.StreamWithContext(ctx, remotecommand.StreamOptions{Stdin: stdin, Stdout: &stdout, Stderr: &stderr})
	if ctx.Err() != nil {
		// The streams may still be written to.
		return "", ctx.Err()
	} else if err != nil {
		return "", fmt.Errorf("running %s in %s: %w %s", argv[0], pod.Name, err, strings.TrimSpace(stderr.String()))
	}
	return stdout.String(), nil
}

// Terminal runs a command in a pod's first container, on the user's terminal or standard streams.
func (c *Cluster) Terminal(ctx context.Context, pod core.Pod, argv ...string) error {
	in, out := int(os.Stdin.Fd()), int(os.Stdout.Fd())
	streams := remotecommand.StreamOptions{Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}
	if term.IsTerminal(in) && term.IsTerminal(out) {
		former, err := term.MakeRaw(in)
		if err != nil {
			return err
		}
		defer func() { _ = term.Restore(in, former) }()
		streams.Tty, streams.Stderr = true, nil
		if width, height, err := term.GetSize(out); err == nil {
			streams.TerminalSizeQueue = &firstSize{&remotecommand.TerminalSize{Width: uint16(width), Height: uint16(height)}}
		}
	}
	executor, err := c.executor(pod, pod.Spec.Containers[0].Name, streams.Tty, argv)
	if err != nil {
		return err
	}
	return executor.StreamWithContext(ctx, streams)
}

// firstSize tells a terminal's size once.
type firstSize struct{ size *remotecommand.TerminalSize }

func (f *firstSize) Next() (size *remotecommand.TerminalSize) {
	size, f.size = f.size, nil
	return size
}
