package cli

import "github.com/spf13/cobra"

func commands(a *app) []*cobra.Command {
	return []*cobra.Command{
		runCommand(a),
		chatCommand(a),
		demoCommand(a),
		resumeCommand(a),
		logsCommand(a),
		replayCommand(a),
		toolsCommand(a),
		lintCommand(a),
		evalCommand(a),
		improveCommand(a),
		serveCommand(a),
		initCommand(a),
		trustCommand(a),
		workerCommand(a),
	}
}

func toolsCommands(a *app) []*cobra.Command {
	return []*cobra.Command{
		toolsListCommand(a),
		toolsCallCommand(a),
		toolsSearchCommand(a),
	}
}

// features run in this order: what sets flags, what adds tools, what wraps them.
func features() []feature {
	return []feature{
		configFeature,
		embedderFeature,
		builtinFeature,
		catalogueFeature,
		mcpFeature,
		configToolsFeature,
		overlayFeature,
		policyFeature,
		searchFeature,
		telemetryFeature,
	}
}

func builtins() map[string]builtin {
	return map[string]builtin{
		"openapi": openapiBuiltin,
		"files":   filesBuiltin,
		"sql":     sqlBuiltin,
		"web":     webBuiltin,
		"shell":   shellBuiltin,
		"calc":    calcBuiltin,
		"memory":  memoryBuiltin,
		"docs":    docsBuiltin,
		"handoff": handoffBuiltin,
		"browser": browserBuiltin,
		"desktop": desktopBuiltin,
	}
}
