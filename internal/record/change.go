package record

// Adapted is what the lab did to run a user's own configuration, and what it therefore cannot show.
type Adapted struct {
	// Edits are sentences, one for each change.
	Edits []string `json:"edits,omitempty"`
	// Untested holds the statements that have no effect in the lab, such as listeners and the addresses of forwarders.
	Untested []string `json:"untested,omitempty"`
	// Limits holds the rate limits that were lifted, and Unknown what the lab had to make up.
	Limits  []string `json:"limits,omitempty"`
	Unknown []string `json:"unknown,omitempty"`
	// Unlike says why queries may be treated otherwise than they were where they were recorded.
	Unlike []string `json:"unlike,omitempty"`
}

// Answers is how the two sides of a change answered the same questions.
type Answers struct {
	// Questions counts the distinct ones. Asked counts them once for each client that they were asked from.
	Questions int `json:"questions"`
	Asked     int `json:"asked"`
	// Unsteady counts those asked to which the first side and its twin did not reply alike. What they agreed on was compared.
	Unsteady int `json:"unsteady,omitempty"`
	// LeftOut counts those asked that a side refused or dropped, and that the loads therefore do without.
	LeftOut int `json:"left_out,omitempty"`
	// Stopped means that the rest were left unasked, once a difference was certain.
	Stopped bool `json:"stopped,omitempty"`
	// Differences has the most common kind first.
	Differences []Difference `json:"differences"`
}

// Difference is one way in which answers differed.
type Difference struct {
	Kind     string    `json:"kind"`
	Count    int       `json:"count"`
	Examples []Example `json:"examples"`
}

// Example is a question with the parts of its two answers that differ. Network is the client's /24 or /56.
type Example struct {
	Question string `json:"question"`
	Network  string `json:"network,omitempty"`
	From     string `json:"from"`
	To       string `json:"to"`
}

// Differing counts the questions asked whose answers differed.
func (a Answers) Differing() (n int) {
	for _, d := range a.Differences {
		n += d.Count
	}
	return n
}

// Profile is where a server spent its CPU time, in a trial apart from those that are measured.
type Profile struct {
	// Tool is perf or pprof.
	Tool string `json:"tool,omitempty"`
	// Stacks counts the samples of each stack. Its functions run from the outermost, with semicolons between.
	Stacks map[string]int `json:"stacks,omitempty"`
	// Problem says why there are none.
	Problem string `json:"problem,omitempty"`
}

// InKernel ends the name of a function of the kernel's, as flame graphs have it.
const InKernel = "_[k]"
