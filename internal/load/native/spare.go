package native

import (
	"runtime"
	"runtime/debug"
	"slices"
	"sync"

	"dnslab/internal/load"
)

const (
	// slabSize queries are allocated at once.
	slabSize = 128
	// From manySlabs on, garbage is left to pile up to the headroom, until the queries alone take much of that.
	manySlabs, tooManySlabs = 16_384 / slabSize, 1_500_000 / slabSize
	headroom                = 400 << 20
)

// collector is held by the load that has changed the settings of the process's garbage collector.
var collector sync.Mutex

// spares holds the queries that are not in use.
type spares struct {
	spare []*query
	slabs int
	// resumeCollector is set while collection is put off.
	resumeCollector func()
}

// takeSpare returns a query whose wire may have room for the next.
func (r *run) takeSpare() *query {
	if len(r.spare) == 0 {
		r.addSlab()
	}
	q := r.spare[len(r.spare)-1]
	r.spare = r.spare[:len(r.spare)-1]
	return q
}

func (r *run) addSlab() {
	size := min(len(r.next.wire)+8, 128) // a longer message gets room of its own
	slab, wires := make([]query, slabSize), make([]byte, slabSize*size)
	for i := range slices.Backward(slab) {
		slab[i].wire = wires[i*size:][:0:size]
		r.spare = append(r.spare, &slab[i])
	}
	r.slabs++
	switch {
	case r.slabs == manySlabs && r.spec.Transport == load.UDP:
		r.putOffCollection()
	case r.slabs == tooManySlabs:
		r.collectAsUsual()
	}
}

// putOffCollection keeps a schedule on time when a silent server leaves a million queries outstanding. The
// collector would run each time that they double, free nothing, and take the core for milliseconds on end.
func (s *spares) putOffCollection() {
	if !collector.TryLock() {
		return
	}
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	limit := debug.SetMemoryLimit(-1) // which only reads it
	debug.SetMemoryLimit(min(limit, int64(memory.Sys-memory.HeapReleased)+headroom))
	percent := debug.SetGCPercent(-1)
	s.resumeCollector = func() {
		debug.SetGCPercent(percent)
		debug.SetMemoryLimit(limit)
		collector.Unlock()
	}
}

func (s *spares) collectAsUsual() {
	if s.resumeCollector != nil {
		s.resumeCollector()
		s.resumeCollector = nil
	}
}
