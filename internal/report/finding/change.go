package finding

// Changes.
const (
	AnswersDiffer  Kind = "The answers to {} of {question} differ."
	FailsUnderLoad Kind = "Under load, {%} of the queries to {} were lost or got an error, and {%} of those to {}."
	CostsTheSame   Kind = "The answers agree, and the CPU time for each is the same to within {%}."
	CostsMore      Kind = "The answers agree, but the change gives {%} fewer of them for each second of CPU."
	CostsLess      Kind = "The answers agree, and the change gives {%} more of them for each second of CPU."
	NotSlower      Kind = "The answers agree, and the change is not slower by more than {%}. It may be faster."
	MayBeSlower    Kind = "The answers agree, but this run cannot tell whether the change is slower by more than {%}. " +
		"Give it more time with --within."
	AnswersUnknown Kind = "The answers have not been compared."
	SideInvalid    Kind = "Some trials were invalid."
	NoPercentile   Kind = "There is no {}, since it falls among queries that got no answer."
	NotSaturated   Kind = "Capacity is left out, since the limit of {} was {} and not its own CPU. " +
		"A server with time to spare pays more for each answer, so a difference in cost may be larger than shown."
	OnlyIn         Kind = "{} (only {})"
	Untested       Kind = "The sides also differ in what has no effect in the lab, and so was not tested: {, }."
	Unlike         Kind = "Queries may not reach the views that they did where they were recorded: {; }."
	UnknownDiffers Kind = "The sides differ in what the lab cannot know: {, }."
	LimitsDiffer   Kind = "The sides differ in a rate limit, which the lab lifts for its load: {, }."
	ChangeFails    Kind = "{}: {}"
)
