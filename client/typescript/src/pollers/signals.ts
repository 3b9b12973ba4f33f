// What a source and a handler can tell the run.

import { type Duration, milliseconds } from "../durations.js";

/** A checkpoint, for `fetch` to yield: once all before it is handled, `token` is saved. A missing one saves nothing. */
export class Resume {
  // Being private, it keeps the compiler from taking any item with a `token` for a checkpoint.
  readonly #token: unknown;

  constructor(token: unknown) {
    this.#token = token;
  }

  get token(): unknown {
    return this.#token;
  }
}

/** For `fetch` to throw when the source refuses its token. It is then called again without one, once in a run. */
export class StartOver extends Error {
  override name = "StartOver";
}

/** For `fetch` or a handler to throw: the run ends without an error, and none starts for a while. */
export class RetryLater extends Error {
  override name = "RetryLater";
  readonly seconds: number;

  /** `after` is a duration, a number of seconds, a time, or the value of a Retry-After header. */
  constructor(after: string | number | Date) {
    super("the source asked for a wait");
    let seconds: number;
    if (after instanceof Date || /\d:\d\d/.test(String(after))) seconds = (new Date(after).getTime() - Date.now()) / 1000;
    else seconds = typeof after === "number" || /^\s*[\d.]+\s*$/.test(after) ? Number(after) : NaN;
    if (!Number.isFinite(seconds)) seconds = milliseconds(after as Duration, "the wait of RetryLater", 0) / 1000;
    // A time that was worked out from the source's clock may have passed already.
    this.seconds = Math.max(seconds, 0);
  }
}
