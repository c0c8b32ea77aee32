// What the programs that use `cacheFetch` share. Their system text is a file, which they read for each request.
import { readFileSync } from "node:fs";
import { cacheFetch } from "proem/fetch";

export const [url, model, variant] = process.argv.slice(2);
export const apiKey = "dummy-key-for-tests";
export const questions = ["How much rye is left?", "Any news?", "Thanks."];
export const instructions = () => readFileSync("MEMORY.md", "utf8");
export const fetch = cacheFetch({
  onReport: (report) => console.error(`report ${JSON.stringify(report)}`),
  onNotice: ({ message }) => console.error(`proem: ${message}`),
});
