// A call's input is an object, or a string if the test wants those very characters.
export const argumentsOf = ({ input = {} }) => (typeof input === "string" ? input : JSON.stringify(input));

export function objectOf(call) {
  try {
    return JSON.parse(argumentsOf(call));
  } catch {
    return call.input;
  }
}

export const cut = (text = "", size = Infinity) =>
  size >= text.length
    ? [text].filter(Boolean)
    : Array.from({ length: Math.ceil(text.length / size) }, (_, n) => text.slice(n * size, (n + 1) * size));

export const sse = (event) => `${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`;
