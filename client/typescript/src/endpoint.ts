import {
  errorOf,
  InvalidArgumentError,
  OverloadedError,
  PermissionDeniedError,
  StatewellError,
  UnauthenticatedError,
  UnavailableError,
} from "./errors.js";
import { decode } from "./json.js";
import type { Problem } from "./wire.js";

const LONGEST_REST = 30_000;
// Node says by these codes that a request never left. Anywhere else, we err towards "unknown".
const NEVER_SENT = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|UND_ERR_CONNECT_TIMEOUT)$|CERT|VERIFY|WRONG_VERSION/;
// For answers that come from a proxy.
const BY_STATUS: Record<number, new (message: string) => StatewellError> = {
  401: UnauthenticatedError,
  403: PermissionDeniedError,
  413: InvalidArgumentError,
  429: OverloadedError,
};

/** One server. */
export class Endpoint {
  readonly #url: string;
  readonly #fetch: typeof fetch;
  #rest = 0;
  #restsUntil = 0;

  constructor(url: string, send: typeof fetch) {
    // The URL is not shown, since it may hold a password.
    if (!/^https?:\/\/[^@?#\s]+$/i.test(url) || !URL.canParse(url)) {
      throw new InvalidArgumentError('url must be that of the HTTP port, with no password: "http://localhost:7412"');
    }
    this.#url = url.replace(/\/+$/, "");
    this.#fetch = send;
  }

  get resting(): boolean {
    return performance.now() < this.#restsUntil;
  }

  /** Has calls prefer other servers after this one has failed, for longer each time. */
  note(failed: boolean): void {
    if (!failed) {
      this.#rest = this.#restsUntil = 0;
    } else if (!this.resting) {
      this.#rest = Math.min(this.#rest * 2 || 1000, LONGEST_REST);
      this.#restsUntil = performance.now() + this.#rest;
    }
  }

  /** Sends a request once. */
  async attempt(route: string, headers: Record<string, string>, body: string, signal: AbortSignal): Promise<unknown> {
    const send = this.#fetch; // A browser's fetch refuses to be called as another object's method.
    let response: Response, text: string;
    try {
      response = await send(`${this.#url}/v1/${route}`, { method: "POST", headers, body, signal, redirect: "manual" });
      text = await response.text();
    } catch (error) {
      throw this.#unreachable(error);
    }
    const { status } = response;
    const type = response.headers.get("content-type") ?? "";
    const answer = type.includes("json") ? this.#parse(text) : undefined;
    if (answer && status === 200) return answer;
    if (answer && type.includes("problem") && "reason" in answer) {
      const { reason, detail, metadata } = answer as Problem;
      throw errorOf({ reason, message: detail, metadata });
    }
    const said = `${this.#url} answered ${status}`;
    if (status >= 500 || status === 408) throw new UnavailableError(said, true);
    const Kind = BY_STATUS[status];
    throw Kind ? new Kind(said) : new StatewellError(`${said}; is it Statewell's HTTP port? If so, upgrade the server`);
  }

  #parse(text: string): object | undefined {
    try {
      const answer = decode(text);
      return typeof answer === "object" && answer !== null ? answer : undefined;
    } catch {
      throw new UnavailableError(`the answer from ${this.#url} is cut short, or is not JSON`, true);
    }
  }

  #unreachable(error: unknown): UnavailableError {
    const { cause, message } = error as { cause?: { code?: string; message?: string }; message?: string };
    const why = cause?.code ?? cause?.message ?? message ?? "aborted";
    const advice = "check that the server is running, that this is its HTTP port, and that both sides agree on TLS";
    return NEVER_SENT.test(why)
      ? new UnavailableError(`cannot connect to ${this.#url} (${why}); ${advice}`)
      : new UnavailableError(`no answer from ${this.#url} (${why}); ${advice}`, true);
  }
}
