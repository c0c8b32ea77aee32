import { ProemError } from "../text/notice.js";

export function checkToken(token: string, source: string): void {
  if (!/^[ -~]+$/.test(token))
    throw new ProemError("bad-config", `${source} cannot be sent in a header. Use printable ASCII characters only.`);
}
