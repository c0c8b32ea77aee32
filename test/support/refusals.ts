// Proem recovers from some refusals, so a test could pass in spite of one. Each is judged when its test ends.
const refused = [];
const expected = [];

export const noteRefusal = (model, message) => refused.push({ model, message });
export const expectRefusal = (model, pattern) => expected.push({ model, pattern });

/** Throws if a refusal was not expected, or an expected one never came. Either way, it starts afresh. */
export function settleRefusals() {
  const [refusals, hopes] = [refused.splice(0), expected.splice(0)];
  const meets = (refusal, { model, pattern }) => refusal.model === model && refusal.message.search(pattern) >= 0;
  const faults = new Set([
    ...refusals
      .filter((refusal) => !hopes.some((hope) => meets(refusal, hope)))
      .map(({ message }) => `The model refused a request: ${message}`),
    ...hopes
      .filter((hope) => !refusals.some((refusal) => meets(refusal, hope)))
      .map(({ pattern }) => `The model refused nothing with ${pattern}`),
  ]);
  if (faults.size) throw new Error([...faults].join("\n"));
}
