package monitor

import "time"

// Mark has the dashboards show a fault, until end is called and for at least one of their steps.
func (f *Feed) Mark(study, scenario, fault string) (end func()) {
	mark := map[series]float64{series{study: study, scenario: scenario}.named("fault_info").with("fault", fault): 1}
	over := make(chan struct{})
	go func() {
		defer func() { f.send(ended(f.fresh(), mark)) }()
		f.send(at(f.fresh(), mark))
		time.Sleep(time.Second)
		for {
			select {
			case <-over:
				return
			case <-time.After(time.Second / 4):
				f.send(at(f.fresh(), mark))
			}
		}
	}()
	return func() { close(over) }
}
