package finding

// Doubts about a trial with scheduled faults.
const (
	NoneBeforeFault   Kind = "all of the {} queries before the first fault failed"
	FailedBeforeFault Kind = "{%} of the queries before the first fault failed, so not every failure is the fault's doing."
	StillAiling       Kind = "Queries still failed or were slow when the load ended: lengthen load.duration to see whether that ends."
)
