import { sizeOf } from "../cache.mjs";
import { startSubject } from "../subjects.mjs";
import { folder, printTable, startModel, wireBlocks } from "../support.mjs";

const FOUR_TOOLS = ["--mode", "minimal", "--tools", "read,write,edit,exec"];

/** What a program spends on itself: an empty workspace, and a one-word message. */
export async function tokens(subjects) {
  const rows = {};
  for (const [label, name, args] of [
    ...subjects.map((name) => [name, name]),
    ["proem, minimal mode", "proem", FOUR_TOOLS],
  ]) {
    const model = await startModel();
    await startSubject(name, { model, workspace: folder() }).turn({ message: "Hello", args });
    const blocks = wireBlocks(model.requests[0].body);
    const of = (role) => blocks.filter((block) => block.role === role);
    rows[label] = {
      Tools: of("tools").length,
      "System text": sizeOf(of("system")),
      "Tool schemas": sizeOf(of("tools")),
      "Whole request": sizeOf(blocks),
    };
    model.close();
  }
  printTable("Own tokens", rows);
}
