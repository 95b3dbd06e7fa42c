// Asking the server, once or again and again.

const period = 1000;

/** An answer other than 200. */
export class Refusal extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/**
 * @template T
 * @param {string} route
 * @param {Record<string, string>} [query]
 * @param {RequestInit} [options]
 * @returns {Promise<T>}
 */
export async function ask(route, query = {}, options = {}) {
  const headers = { Authorization: `Bearer ${sessionStorage.getItem("token")}` };
  const response = await fetch(`data/${route}?${new URLSearchParams(query)}`, { ...options, headers });
  const body = await response.json();
  options.signal?.throwIfAborted();
  if (!response.ok) throw new Refusal(response.status, body.error.message);
  return body;
}

/** @param {unknown} error */
export function explain(error) {
  if (!(error instanceof Refusal)) return "The hsnode that serves this page does not answer.";
  return error.status === 401 ? "Open the whole link that hsnode printed: it holds this page’s token." : error.message;
}

/**
 * Runs step until signal aborts, while the page is in view: at once if it returns true, else after a pause.
 * @param {() => Promise<unknown>} step
 * @param {(error: unknown) => void} failed
 * @param {AbortSignal} [signal]
 */
export async function repeat(step, failed, signal) {
  while (!signal?.aborted) {
    try {
      if (!document.hidden && (await step()) === true) continue;
    } catch (error) {
      if (!signal?.aborted) failed(error);
    }
    await new Promise((resolve) => setTimeout(resolve, period));
  }
}
