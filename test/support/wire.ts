const bare = (value) => JSON.stringify(value, (key, inner) => (key === "cache_control" ? undefined : inner));
const partsOf = (content) => (typeof content === "string" ? [{ text: content }] : (content ?? []));

/** A request body of any API as the flat list that a cache sees: tools, system text, then each part of each message. */
export function wireBlocks(body) {
  const block = (role) => (part) => ({ role, text: part.text ?? bare(part) });
  const messages = body.messages ?? body.input ?? body.contents;
  return [
    ...(body.tools ?? []).map(block("tools")),
    ...partsOf(body.system ?? body.systemInstruction?.parts).map(block("system")),
    ...messages.flatMap((message) =>
      message.role
        ? [...partsOf(message.content ?? message.parts), ...(message.tool_calls ?? [])].map(block(message.role))
        : block(message.type)(message),
    ),
  ];
}

export const wireText = (request) =>
  wireBlocks(request.body)
    .map(({ text }) => text)
    .join("\n");

/** The blocks that a request adds to the one before, or undefined if it does not begin with all of that one. */
export function addedBy(before, after) {
  const [a, b] = [wireBlocks(before.body), wireBlocks(after.body)];
  return a.every((block, i) => block.role === b[i]?.role && block.text === b[i].text) ? b.slice(a.length) : undefined;
}
