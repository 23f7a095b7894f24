package main

import "github.com/spf13/cobra"

func commands() []*cobra.Command {
	return []*cobra.Command{
		// lab
		upCommand(), downCommand(), statusCommand(), doctorCommand(),

		// studies
		benchCommand(), listCommand(), validateCommand(), schemaCommand(),

		// teaching
		demoCommand(), shellCommand(),

		// results
		reportCommand(),
		compareCommand(),
		modelCommand(),
		sizeCommand(),

		// load
		loadCommand(),

		// workloads
		workloadCommand(),

		// an installed dnslab
		initCommand(), imagesCommand(),
	}
}
