/** The packed o200k vocabulary, in base 64. The build writes it to dist/o200k.cjs. */
declare module "#o200k" {
  const table: string;
  export default table;
}
