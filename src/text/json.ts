/** The value of a JSON text, or undefined where it is not one. */
export function parseJson(text: string, parser: { parse(text: string): unknown } = JSON): unknown {
  try {
    return parser.parse(text);
  } catch {
    return undefined;
  }
}
