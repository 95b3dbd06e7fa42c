// What the server sends. The Go types of the same names say what the fields mean.

/**
 * @typedef {"blocked" | "ready" | "running" | "succeeded" | "failed" | "cancelled" | "skipped"} State
 * @typedef {{graph: string, state: State, tasks: number, edges: number, counts: Partial<Record<State, number>>,
 *   revision: number, cursor: string}} Summary
 * @typedef {{label: string, x: number, y: number, width: number}} Box
 * @typedef {{from: number, to: number, via?: [number, number][], faint?: boolean}} Line
 * @typedef {{width: number, height: number, box_height: number, boxes: Box[], lines: Line[]}} Drawing
 * @typedef {{summary: Summary, max_tasks: number, max_edges: number, drawing?: Drawing, ids?: string[],
 *   states?: State[]}} DrawingView
 * @typedef {{task: string, state: State}} TaskEntry
 * @typedef {{summary: Summary, redraw: boolean, events: (TaskEntry & {cursor: string})[]}} ChangesView
 * @typedef {{task: string, state: State, queue: string, attempt: number, attempts: number, holder?: string,
 *   token?: string, result: string, binary: boolean, reason?: string, why?: string, spawned_by?: string}} TaskView
 * @typedef {{task: TaskView, height: number, time: string, signers: string[], validators: number,
 *   file: string}} ProofView
 * @typedef {{name: string, role: string, up: boolean, ready: boolean, height: number, leader?: string,
 *   operations: number, requests: number, request_ns: number, condition?: string, culprits?: string[],
 *   problem?: string}} Status
 * @typedef {{cluster: string, epoch: number, quorum: number, validators: Status[]}} StatusView
 * @typedef {{evidence: {culprit: string, kind: string, epoch: number, view: number, blocks: string[]}[],
 *   fork?: {double_signers: string[] | null, views: number[]}}} Dossier
 */

export {};
