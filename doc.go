// Package toolpost is the runtime between a language model and the functions it
// calls.
//
// [Func] makes a [Tool] from a Go function. An [Agent] joins tools to a [Model],
// and [Agent.Run] calls the model and its tools in turn until the model answers.
//
// Every call passes one gate, which checks its arguments, applies the [Policy],
// asks for approval where needed, and bounds its time and its result. A [Gate]
// offers that without an agent. Everything that happens is a [Record]; kept in
// a [Journal], the records let a run pause, survive a crash and go on.
package toolpost
