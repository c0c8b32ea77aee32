import type { Notice } from "../../text/notice.js";
import type { Guidance } from "../advice/guidance.js";
import type { RequestPart } from "../parts.js";

/** One turn of a session, or one request of a log. */
export interface MapRow {
  label: string;
  kind: string;
  cause: string;
  missed: boolean;
  /** One for each request. */
  inputs: { input: number; cacheRead: number }[];
  cacheUnreported?: boolean;
  dollars?: number;
}

/** All that the page shows. */
export interface MapView extends Pick<Guidance, "advice" | "rhythm"> {
  title: string;
  about: string;
  stats: [label: string, value: string][];
  parts: RequestPart[];
  rows: MapRow[];
  /** Where the rows' counts come from. */
  counted: string;
  notices: Notice[];
  footer: string;
}
