import type { ProxyReport } from "../../index.js";
import { dollars, figure, share } from "../../text/figures.js";
import { plural } from "../../text/notice.js";
import { word } from "../../text/quote.js";

/** The proxy's line for each request, and its running total. */
export class ProxyLog {
  readonly #verb: string;
  readonly #total = { requests: 0, renewals: 0, input: 0, cacheRead: 0, dollars: 0, saved: 0, unpriced: 0 };

  constructor(observes?: boolean) {
    this.#verb = observes ? "would save" : "saved";
  }

  line({ model, sent, status, usage, dollars: paid, saved, miss }: ProxyReport): string {
    const total = this.#total;
    const start = `${new Date().toTimeString().slice(0, 8)} ${word(model)} ${sent}:`;
    if (status >= 300) return `${start} the provider answered ${status}`;
    total[sent === "renewal" ? "renewals" : "requests"]++;
    total.input += usage?.input ?? 0;
    total.cacheRead += usage?.cacheRead ?? 0;
    total.dollars += paid ?? 0;
    total.saved += saved ?? 0;
    if (paid === null) total.unpriced++;
    const tokens = usage
      ? `${figure(usage.input)} in (${figure(usage.cacheRead)} cached), ${figure(usage.output)} out`
      : "no tokens reported";
    const money =
      paid === null || saved === null
        ? "price unknown"
        : `${dollars(paid)}, ${this.#verb} ${dollars(saved)} (${dollars(total.saved)} so far)`;
    return `${start} ${tokens}; ${money}; ${share(total.cacheRead, total.input)} cached so far${miss ? `; miss: ${miss}` : ""}`;
  }

  summary(): string {
    const { requests, renewals, input, cacheRead, dollars: paid, saved, unpriced } = this.#total;
    const unknown = unpriced ? `, and ${unpriced} with no known price` : "";
    const money =
      unpriced && !paid ? "price unknown" : `${dollars(paid)}, ${this.#verb} about ${dollars(saved)}${unknown}`;
    return `${plural(requests, "request")} and ${plural(renewals, "renewal")}: ${figure(input)} in, ${share(cacheRead, input)} cached; ${money}`;
  }
}
