// `proem chat` in a real terminal. It needs tmux.
import { execFileSync } from "node:child_process";
import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { BIN } from "../support/cli.js";
import { folder } from "../support/files.js";
import { lastWords, startAgent, until } from "../tools/support.js";

const exec = (command) => ({ call: { name: "exec", input: { command } } });

/** Holds back one of the model's answers until it is opened. */
function gate() {
  const opened = new AbortController();
  const promise = new Promise((resolve) => opened.signal.addEventListener("abort", resolve));
  return { open: () => opened.abort(), answer: (answer) => promise.then(() => answer) };
}

async function openChat(workspace) {
  const socket = join(folder(), "tmux");
  const tmux = (...args) => {
    try {
      return execFileSync("tmux", ["-u", "-f", "/dev/null", "-S", socket, ...args], { encoding: "utf8" });
    } catch (error) {
      throw error.code === "ENOENT" ? new Error("This test needs tmux on PATH.") : error;
    }
  };
  const command = `"${process.execPath}" "${BIN}" chat; echo "Exit $?"; read _`;
  tmux("new-session", "-d", "-x", "60", "-y", "50", "-c", workspace, "sh", "-c", command);
  onTestFinished(() => void tmux("kill-server"));
  const screen = () => tmux("capture-pane", "-p", "-J").replace(/ +$/gm, "").trimEnd();
  const shows = (pattern) => until(() => expect(screen()).toMatch(pattern));
  await shows(/\n>$/);
  const paste = (text) => tmux("set-buffer", text, ";", "paste-buffer", "-p");
  return { screen, shows, paste, keys: (...keys) => tmux("send-keys", ...keys) };
}

test("a reply streams, Ctrl-C stops it, and what was typed meanwhile waits for the prompt", async () => {
  const { model, workspace } = await startAgent();
  const { keys, shows } = await openChat(workspace);
  const slow = gate();
  model.script.push({ text: "Once upon", hang: true }, () => slow.answer({ text: "Fine." }));
  keys("A story.", "Enter");
  await shows(/> A story.\nOnce upon$/);
  keys("C-c");
  await shows(/Once upon\nStopped.\n>$/);
  keys("Next.", "Enter", "Third.", "Enter", "Half");
  await until(() => expect(model.requests).toHaveLength(2));
  slow.open();
  await shows(/> Next.\nFine.\n.*cached.*\n> Third.\nReply 3.\n.*cached.*\n> Half$/);
  keys("C-c", "C-c", "C-c");
  await shows(/Exit 0$/);
});

test("a pasted text is one message, and history lasts in a private file", async () => {
  const { model, workspace } = await startAgent();
  const first = await openChat(workspace);
  first.keys("Fix: ");
  first.paste("one\n\ttwo\nthree\n");
  await first.shows(/> Fix: \[paste 1, 3 lines: one two three\]$/);
  first.keys("Enter");
  await first.shows(/cached.*\n>$/);
  first.keys("C-d");
  await first.shows(/Exit 0$/);

  const second = await openChat(workspace);
  second.keys("Up", "Enter");
  await second.shows(/Reply 2/);
  expect(model.requests.map((request) => lastWords(request).slice(-19))).toEqual(
    Array(2).fill("Fix: one\n\ttwo\nthree"),
  );
  expect(statSync(join(process.env.HOME, ".proem/chat-history.jsonl")).mode & 0o777).toBe(0o600);
});

test("approvals take y, n and /approve, and never a line that was typed ahead", async () => {
  const { model, workspace } = await startAgent();
  const { keys, shows } = await openChat(workspace);
  const slow = gate();
  model.script.push(() => slow.answer(exec("touch a")), exec("touch b"), exec("touch c"));
  keys("Go.", "Enter", "yes", "Enter");
  await until(() => expect(model.requests).toHaveLength(1));
  slow.open();
  for (const [name, answer] of [
    ["a", "n"],
    ["b", "y"],
    ["c", "/approve"],
  ]) {
    await shows(new RegExp(`Approval needed: touch ${name}\\n.*\\nRun it\\? .*session\\]$`));
    keys(answer, "Enter");
  }
  await shows(/> yes\nReply 5/);
  expect(["a", "b", "c"].filter((name) => existsSync(join(workspace, name)))).toEqual(["b", "c"]);
});

test("a sub-agent's question and result leave a half-typed line whole", async () => {
  const { model, workspace } = await startAgent();
  const { keys, shows, screen } = await openChat(workspace);
  const [asks, reports] = [gate(), gate()];
  model.script.push({ call: { name: "sessions_spawn", input: { task: "Touch it." } } });
  model.respond = (request) => {
    if (lastWords(request).endsWith("Touch it.")) return asks.answer(exec("touch made"));
    return lastWords(request).includes("finished") ? reports.answer({ text: "It is made." }) : undefined;
  };
  keys("Delegate.", "Enter");
  await shows(/cached.*\n>$/);
  keys("yes");
  await shows(/> yes$/);
  asks.open();
  await shows(/Approval needed: touch made\n.*\n.*\n> yes$/);
  keys("Enter");
  await shows(/Run it\? .*session\]$/);
  expect(existsSync(join(workspace, "made"))).toBe(false);
  const draft = "A line that is long enough to wrap around in a narrow terminal window";
  keys("y", "Enter");
  await shows(/cached.*\n>$/);
  keys(draft);
  await shows(/window$/);
  reports.open();
  await shows(new RegExp(`Background:\\nIt is made.\\n.*cached.*\\n> ${draft}$`));
  expect(screen().split("A line that")).toHaveLength(2);
});

test("a message can have several lines, and a resumed chat shows its last turns", async () => {
  const { model, workspace } = await startAgent();
  const first = await openChat(workspace);
  first.keys("one", "M-Enter", "two\\", "Enter", "three", "Enter");
  await first.shows(/Reply 1\.\n.*cached.*\n>$/);
  expect(lastWords(model.requests[0])).toMatch(/one\ntwo\nthree$/);
  for (const words of ["Second.", "Third.", "Fourth."]) first.keys(words, "Enter");
  await first.shows(/Reply 4\.\n.*cached.*\n>$/);
  const { screen } = await openChat(workspace);
  expect(screen()).toMatch(/commands\.\n> Second\.\nReply 2\.\n> Third\.\nReply 3\.\n> Fourth\.\nReply 4\.\n>$/);
});
