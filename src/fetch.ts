export { type CacheFetchOptions, cacheFetch } from "./proxy/cache-fetch.js";
export type { ProxyReport } from "./proxy/reports.js";
export type { DocumentStore } from "./store/store.js";
