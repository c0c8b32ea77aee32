import { hash, timingSafeEqual } from "node:crypto";
import { ProemError } from "../text/notice.js";
import { RequestError } from "./errors.js";

export function checkToken(token: string, source: string): void {
  if (!/^[ -~]+$/.test(token))
    throw new ProemError("bad-config", `${source} cannot be sent in a header. Use printable ASCII characters only.`);
}

const digest = (text: string): Buffer => hash("sha256", text, "buffer");

export function authorize(header: string | undefined, token: string): void {
  const given = /^Bearer +(.+)$/i.exec(header ?? "")?.[1] ?? "";
  if (!timingSafeEqual(digest(given), digest(token)))
    throw new RequestError("invalid-api-key", 'Send the server\'s token as "Authorization: Bearer TOKEN".');
}
