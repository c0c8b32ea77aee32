import { homedir } from "node:os";
import { expandPath } from "../../disk/paths.js";
import { createStarter } from "../../index.js";
import { word } from "../../text/quote.js";
import { ProemCommand } from "../options.js";
import { print } from "../output.js";

export const command = new ProemCommand("init")
  .argument("[dir]")
  .summary("create a starter workspace")
  .description("Create a starter workspace in a folder, this one by default. It overwrites nothing.")
  .option("--workspace <dir>", "the same as the argument")
  .action((dir: string | undefined, { workspace }: { workspace?: string }) => {
    const folder = expandPath(dir ?? workspace ?? ".", homedir());
    for (const { name, created } of createStarter(folder)) print(`${created ? "created" : "kept   "}  ${name}`);
    print(`\nEdit these files, then see the prompt with: proem render --workspace ${word(folder)}`);
  });
