import { ModelError } from "./errors.js";

/** What one request may take. */
export interface Limits {
  firstEventSeconds: number;
  idleSeconds: number;
  maxReplyChars: number;
}

/** A model on a small machine can take many minutes to read a long prompt, and a hosted one to think unseen. */
export function limitsFor(params: Partial<Limits>, providerSeconds?: number, baseUrl = ""): Limits {
  const local = /^https?:\/\/(localhost|127\.|10\.|192\.168\.|\[::1\]|[\w-]+(\.local)?[:/])/.test(baseUrl);
  return {
    firstEventSeconds: params.firstEventSeconds ?? providerSeconds ?? (local ? 1800 : 600),
    idleSeconds: params.idleSeconds ?? providerSeconds ?? 600,
    maxReplyChars: params.maxReplyChars ?? 2_000_000,
  };
}

const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** Holds one request to its limits. Only content counts as an event, since keep-alives can go on for ever. */
export class Watchdog {
  readonly #limits: Limits;
  readonly #ref: string;
  readonly #stop: (reason: ModelError) => void;
  #timer: NodeJS.Timeout;
  #chars: number | undefined;

  constructor(limits: Limits, ref: string, stop: (reason: ModelError) => void) {
    this.#limits = limits;
    this.#ref = ref;
    this.#stop = stop;
    this.#timer = this.#wait("firstEventSeconds", "began no reply");
  }

  #wait(limit: "firstEventSeconds" | "idleSeconds", what: string): NodeJS.Timeout {
    const seconds = this.#limits[limit];
    const message = `${this.#ref} ${what} for ${seconds} s. Try again, or raise agents.defaults.params.${limit}.`;
    return setTimeout(
      () => this.#stop(new ModelError("model-timeout", message)),
      Math.min(seconds * 1000, LONGEST_TIMER_MS),
    );
  }

  /** Notes an event with this many characters. */
  saw(chars: number): void {
    if (this.#chars === undefined) {
      this.end();
      this.#timer = this.#wait("idleSeconds", "stalled in mid-reply");
    } else this.#timer.refresh();
    this.#chars = (this.#chars ?? 0) + chars;
    const { maxReplyChars } = this.#limits;
    if (this.#chars <= maxReplyChars) return;
    const message = `${this.#ref} wrote more than ${maxReplyChars} characters in one reply. If that was meant, raise agents.defaults.params.maxReplyChars.`;
    this.#stop(new ModelError("reply-too-long", message));
  }

  end(): void {
    clearTimeout(this.#timer);
  }
}
