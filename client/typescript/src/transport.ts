import { Endpoint } from "./endpoint.js";
import { InvalidArgumentError, OverloadedError, UnavailableError } from "./errors.js";
import { encode } from "./json.js";
import { after, backoff, link, repeat, sleep } from "./retries.js";
import type { Routes } from "./wire.js";

// Half of the time for which a server remembers a request id, so that the last resend still finds the first.
const LONGEST_RESENDING = 300_000;

export type Route = keyof Routes;
export type Request<R extends Route> = Routes[R]["request"];
export type Reply<R extends Route> = Filled<Routes[R]["reply"]>;

/** A reply has all its scalars and arrays, but for the few that can be unset. */
export type Filled<T> = T extends (infer Member)[]
  ? Filled<Member>[]
  : T extends object
    ? { [K in Always<T>]-?: Filled<NonNullable<T[K]>> } & { [K in Exclude<keyof T, Always<T>>]?: Filled<T[K]> }
    : T;
type Always<T> = Exclude<
  { [K in keyof T]-?: NonNullable<T[K]> extends string | number | boolean | unknown[] ? K : never }[keyof T],
  "expires_at" | "resume_after" | "skipped_history"
>;

export interface Sending {
  namespace?: string | undefined;
  signal?: AbortSignal | undefined;
  /** In milliseconds. It can only shorten the client's. */
  timeout?: number;
  /** For a request that changes nothing, and so needs no id. */
  reads?: boolean;
}

/** Spreads calls over its servers in turn, and resends those that get no answer. */
export class Transport {
  readonly #endpoints: [Endpoint, ...Endpoint[]];
  readonly #headers: Record<string, string>;
  #turn = 0;

  constructor(
    urls: readonly string[],
    token: string,
    send: typeof fetch,
    readonly namespace: string,
    readonly timeout: number,
    /** What this process is called as a holder or a writer. */
    readonly name: string,
  ) {
    const [first, ...others] = urls.map((url) => new Endpoint(url.trim(), send));
    if (!first) throw new InvalidArgumentError("the list of URLs is empty");
    // Otherwise fetch would refuse it, with the token in its message.
    if (/[^ -~]/.test(token)) throw new InvalidArgumentError("the token has characters that no token has; copy it again");
    this.#endpoints = [first, ...others];
    this.#headers = { "content-type": "application/json", "statewell-client": name };
    if (token) this.#headers.authorization = `Bearer ${token}`;
  }

  async send<R extends Route>(route: R, request: Request<R>, sending: Sending): Promise<Reply<R>> {
    const { signal, reads = false, namespace = this.namespace } = sending;
    const body = encode({ ...request, namespace }, "the request").text;
    const headers = reads ? this.#headers : { ...this.#headers, "idempotency-key": crypto.randomUUID() };
    const timeout = Math.min(this.timeout, sending.timeout ?? Infinity, reads ? Infinity : LONGEST_RESENDING);
    const deadline = performance.now() + timeout;
    // A server that has frozen must leave time to ask another.
    const patience = timeout / Math.min(this.#endpoints.length, 3);
    let inDoubt = false;
    for (const pauses = backoff(); ; ) {
      signal?.throwIfAborted();
      const endpoint = this.#next();
      const attempt = new AbortController();
      const unlink = link(signal, attempt);
      const cancel = after(Math.min(patience, deadline - performance.now()), () => attempt.abort(new Error("timed out")));
      let failure: UnavailableError | OverloadedError;
      try {
        const reply = await endpoint.attempt(route, headers, body, attempt.signal);
        endpoint.note(false);
        return reply as Reply<R>;
      } catch (error) {
        signal?.throwIfAborted();
        endpoint.note(error instanceof UnavailableError);
        if (error instanceof UnavailableError) inDoubt ||= !reads && error.outcomeUnknown;
        // Overloaded says "not accepted", which would be false of an earlier attempt that is still in doubt.
        else if (!(error instanceof OverloadedError && inDoubt)) throw error;
        failure = error;
      } finally {
        cancel();
        unlink();
      }
      const pause = pauses();
      // An attempt that starts too late to finish would hide the cause behind a timeout of its own.
      if (performance.now() + pause + Math.min(100, timeout / 10) >= deadline) {
        const doubt = inDoubt ? "; the write may have taken effect" : "";
        throw new UnavailableError(`${failure.message}; gave up after ${timeout / 1000}s${doubt}`, inDoubt);
      }
      await sleep(pause, signal);
    }
  }

  /** Sends through a full queue, and takes no signal, since work that goes unrecorded is done again. */
  record<R extends Route>(route: R, request: Request<R>, namespace?: string, timeout = Infinity): Promise<Reply<R>> {
    const attempt = () => this.send(route, request, { namespace, timeout });
    return repeat(OverloadedError, Math.min(this.timeout, timeout), undefined, attempt);
  }

  /** The next server in turn, passing over those that failed lately unless all did. */
  #next(): Endpoint {
    const awake = this.#endpoints.filter((endpoint) => !endpoint.resting);
    const choice = awake.length > 0 ? awake : this.#endpoints;
    return choice[this.#turn++ % choice.length] ?? this.#endpoints[0];
  }
}
