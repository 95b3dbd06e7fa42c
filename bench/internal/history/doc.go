// Package history records what clients asked and were told, and has Porcupine
// check that some order of it obeys the rules of tasks.
//
// Its model is written from docs/tasks.md and shares no logic with package graph.
// Every graph has two tasks, the second after the first, and is checked by itself.
package history
