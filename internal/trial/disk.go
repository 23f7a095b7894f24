package trial

import (
	"errors"
	"os"
	"regexp"
	"syscall"
)

var (
	// fileError is how an engine or an agent, whose errors come as text, says that a file found no room.
	fileError = regexp.MustCompile(`\b(?:write|open|openat|mkdir|mkdirat|sync|close|rename|link|symlink|truncate) ` +
		`([^:\n]+): (?:copy_file_range: )?(?:` + syscall.ENOSPC.Error() + `|` + syscall.EDQUOT.Error() + `)`)
	kernelFile = regexp.MustCompile(`^/(?:sys|proc)/`)
)

// DiskFull reports whether an error comes from a full disk or quota. The kernel gives the same errors
// when it runs out of inotify watches, keyrings, namespaces or cgroups, so their words prove nothing:
// either a file could not be written, or an agent has measured its disk.
func DiskFull(err error) bool {
	if err == nil {
		return false
	}
	if match := fileError.FindStringSubmatch(err.Error()); match != nil {
		return !kernelFile.MatchString(match[1])
	}
	noRoom := errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
	return noRoom && !errors.As(err, new(*os.SyscallError))
}
