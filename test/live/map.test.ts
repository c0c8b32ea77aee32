import { mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { chromium } from "playwright-core";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { findProgram } from "../../src/disk/paths.js";
import { explainLog } from "../../src/index.js";
import { setUp } from "../inspect/setup.js";
import { folder, put, skillFile } from "../support/files.js";

/** The screenshots are kept, to be looked at. docs/images/context-map.png is light.png. */
const SHOTS = fileURLToPath(new URL("../../.cache/screenshots", import.meta.url));
const QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"];

const executablePath = process.env.PROEM_LIVE_CHROMIUM ?? findProgram("chromium", process.env);
if (!executablePath) throw new Error("Put chromium on PATH, or name it in PROEM_LIVE_CHROMIUM.");
const browser = await chromium.launch({ executablePath, args: QUIET });
afterAll(() => browser.close());
mkdirSync(SHOTS, { recursive: true });

/** Opens a page offline. The test fails if it logs an error, opens a dialog or asks for anything but itself. */
async function open(html, options = {}) {
  const url = pathToFileURL(put(join(folder(), "map.html"), html)).href;
  const page = await browser.newPage({ offline: true, viewport: { width: 1280, height: 800 }, ...options });
  const faults = [];
  page.on("console", (message) => faults.push(message.text()));
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("dialog", (dialog) => faults.push("dialog") && dialog.dismiss());
  page.on("request", (request) => request.url() !== url && faults.push(request.url()));
  onTestFinished(async () => {
    await page.close();
    expect(faults).toEqual([]);
  });
  await page.goto(url);
  return { page, faults, shown: page.locator("#reader article:visible") };
}

const BREADS = ["rye", "spelt", "sourdough", "seeded", "brioche", "focaccia", "baguette", "soda bread"];
const perBread = (write) => BREADS.map(write).join("\n");
const SKILLS = {
  "scale-recipe": "Scale a recipe to a number of loaves, in baker's percentages. Use when a batch size changes.",
  "order-flour": "Draft an order to a mill from the stock sheet. Use when any flour is below two days' need.",
  "allergen-labels": "Write shelf labels with allergens in bold. Use for a new product or a changed recipe.",
  "staff-rota": "Plan next week's shifts around holidays and deliveries. Use on Thursdays.",
  "weekly-review": "Sum up the week's sales, waste and hours, and suggest one change.",
  "price-check": "Work out a product's cost and margin from today's ingredient prices.",
};

/** A bakery's morning, with two updates and a rebase. The model reports what a cache would have done. */
async function bakery() {
  const memory = `# Memory\n\n${perBread((bread, n) => `- The ${bread} sells ${20 + 7 * n} loaves on a weekday and twice that on Saturday. Waste was ${2 + n}% in spring, mostly after three o'clock.\n- The mill sends flour for the ${bread} every ${2 + (n % 3)} weeks, in sacks of 25 kg, and wants ${1 + (n % 4)} days' notice.`)}\n`;
  const { agent, model, save, workspace } = await setUp(
    {
      "AGENTS.md": `# Rules\n\n- Give weights in grams and times on the 24-hour clock.\n- Ask before you send an order or change a price.\n- Never guess about allergens.\n\n${perBread((bread, n) => `## The ${bread}\n\n- Mix at ${14 + n}:00 the day before, and shape at 04:${10 + 5 * n}.\n- Bake at ${210 + 5 * n} °C for ${24 + 3 * n} minutes, with steam for the first ten.\n- Plan the batch from last week's sales, and say so when the weather or a holiday should change it.\n- Put what is left at closing on the waste sheet.\n`)}`,
      "SOUL.md":
        "# Persona\n\nYou are the calm voice of a busy bakery. People read you with flour on their hands, so lead with the number and keep to three lines.",
      "IDENTITY.md": "# Identity\n\nThe bakery's assistant.",
      "USER.md": "# The user\n\nRuns the bakery, starts at four, and likes tables better than prose.",
      "TOOLS.md": "# Tool notes\n\nThe stock sheet is stock.csv. The till exports sales each night to sales/.",
      "HEARTBEAT.md": "- Warn when any flour is below two days' need.",
      "MEMORY.md": memory,
      ...Object.fromEntries(
        Object.entries(SKILLS).map(([name, about]) => [`skills/${name}/SKILL.md`, skillFile(name, about)]),
      ),
      "skills/label-printer/SKILL.md": skillFile(
        "label-printer",
        "Print labels.",
        'metadata: {"openclaw":{"requires":{"bins":["labelctl"]}}}',
      ),
    },
    { defaults: { contextTokens: 32_000 } },
  );
  let past = { sentTokens: 0, cachedTokens: 0 };
  const answer = (reply) => async () => {
    const now = await explainLog(put(join(folder(), "log"), model.requests.map(({ raw }) => raw).join("\n")));
    const usage = { input: now.sentTokens - past.sentTokens, cached: now.cachedTokens - past.cachedTokens };
    past = now;
    return { ...reply, usage };
  };
  model.respond = answer({ text: perBread((bread, n) => `| ${bread} | ${20 + 7 * n} loaves |`) });
  const ask = (message) => agent.run({ message });
  await ask("What do we bake tomorrow?");
  await ask("And on Saturday?");
  save("USER.md", "# The user\n\nRuns the bakery, starts at five, and likes tables better than prose.");
  await ask("Plan the morning again.");
  await ask("/refresh");
  await ask("What about Sunday?");
  save("MEMORY.md", `${memory}- The market stall opens again in April.\n`);
  await ask("How many for the market?");
  await ask("Thanks. Print the list.");
  const map = await agent.contextMap({ session: "main" });
  const root = fileURLToPath(new URL("../..", import.meta.url));
  return { ...map, html: map.html.replaceAll(workspace, "~/bakery").replaceAll(root, "~/proem/"), memory };
}

test("tiles are sized by tokens, lie on their side of the boundary, and show their text and source", async () => {
  const { html, parts, totalTokens, memory } = await bakery();
  const { page, shown } = await open(html);
  const [map, boundary] = [await page.locator(".map").boundingBox(), await page.locator(".boundary").boundingBox()];
  const boxes = await page
    .locator(".tile")
    .evaluateAll((tiles) => tiles.map((tile) => tile.getBoundingClientRect().toJSON()));

  expect(boxes).toHaveLength(parts.length);
  for (const [index, { x, width, height }] of boxes.entries()) {
    expect((width * height) / (map.width * map.height)).toBeCloseTo(parts[index].tokens / totalTokens, 3);
    expect(x + width / 2 < boundary.x + 1).toBe(parts[index].placement === "stable");
  }
  await page.getByRole("button", { name: /^MEMORY.md, / }).click();
  expect(await shown.locator("pre").textContent()).toContain(memory.trim());
  expect(await shown.textContent()).toContain("Source: ~/bakery/MEMORY.md");
  expect(await page.locator(".turns li b").allTextContents()).toEqual([
    "rebase",
    "keep",
    "append",
    "miss, rebase",
    "append",
    "keep",
  ]);
  expect(await page.locator(".turns li").nth(3).textContent()).toContain("a refresh was asked for");
  expect(await page.locator("#notices").textContent()).toContain("labelctl");
});

test("it works by keyboard alone", async () => {
  const { html, parts } = await bakery();
  const { page, shown } = await open(html);
  const press = async (...keys) => {
    for (const key of keys) await page.keyboard.press(key);
    return shown.locator("h3").textContent();
  };
  expect(await press("Tab", "Home", "ArrowRight")).toBe(parts[1].name);
  expect(await press("End", "ArrowUp")).toBe(parts.at(-2).name);
  await press("Tab");
  expect(await page.evaluate(() => document.activeElement.tagName)).toBe("PRE");
  expect(await press("Tab", "Enter")).toBe(await page.locator(".ranking button").first().textContent());
});

test.each([
  ["light", { colorScheme: "light" }],
  ["dark", { colorScheme: "dark" }],
  ["phone", { viewport: { width: 360, height: 740 }, isMobile: true, hasTouch: true }],
])("it is readable and fits the screen: %s", async (name, options) => {
  const { page } = await open((await bakery()).html, { deviceScaleFactor: 1.5, ...options });
  const { overflow, isDark, contrasts } = await page.evaluate(() => {
    const luminance = (colour) => {
      const [r, g, b] = colour.match(/\d+/g).map((value) => ((value / 255 + 0.055) / 1.055) ** 2.4);
      return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
    };
    const styles = [document.body, ...document.querySelectorAll(".tile")].map((element) => getComputedStyle(element));
    return {
      overflow: document.documentElement.scrollWidth - document.documentElement.clientWidth,
      isDark: luminance(styles[0].backgroundColor) < 0.2,
      contrasts: styles.map(({ color, backgroundColor }) => luminance(color) / luminance(backgroundColor)),
    };
  });
  await page.screenshot({ path: join(SHOTS, `${name}.png`), fullPage: true });
  expect({ overflow, isDark }).toEqual({ overflow: 0, isDark: name === "dark" });
  for (const ratio of contrasts) expect(Math.max(ratio, 1 / ratio)).toBeGreaterThan(4.5);
});

test("markup in a file, skill, session or message stays text", async () => {
  const markup = `"'></pre></button></script></style><script>alert(1)</script><img src=x onerror=alert(2)><!-- &amp;`;
  const { agent, cli } = await setUp({
    "SOUL.md": markup,
    "skills/odd/SKILL.md": skillFile(JSON.stringify(markup), "Odd."),
  });
  await agent.run({ session: markup, message: `\n${markup}` });
  const { stdout } = await cli("context", "map", "--session", markup);
  const { page, shown, faults } = await open(readFileSync(stdout.trim(), "utf8"));

  await page.getByRole("button", { name: /^SOUL.md, / }).click();
  expect(await shown.locator("pre").textContent()).toContain(markup);
  expect(await page.locator("pre").allTextContents()).toContain(`\n${markup}`);
  expect(await page.locator("header").textContent()).toContain(markup);
  expect([await page.locator("script").count(), await page.locator("img").count()]).toEqual([1, 0]);
  expect(faults).toEqual([]);

  const ran = await page.evaluate(() => {
    document.body.append(Object.assign(document.createElement("script"), { textContent: "window.ran = true" }));
    return window.ran;
  });
  expect(ran).toBeUndefined();
  await expect.poll(() => faults.join()).toContain("Content Security Policy");
  faults.length = 0;
});

test("a cut file, 260 skills and 40 turns are plain on the first screen, by keyboard and in forced colours", async () => {
  const skills = Array.from({ length: 260 }, (_, n) => [
    `skills/s${n}/SKILL.md`,
    skillFile(`s${n}`, `Does job number ${n}.`),
  ]);
  const { agent, model, save } = await setUp({
    "AGENTS.md": Array.from({ length: 40 }, (_, n) => `## Part ${n}\n${"A rule to keep in mind. ".repeat(35)}`).join(
      "\n",
    ),
    "SOUL.md": `Be warm.\n${"Keep to three lines. ".repeat(150)}`,
    "stock.csv": "rye,7\n".repeat(400),
    ...Object.fromEntries(skills),
  });
  for (let turn = 1; turn <= 40; turn++) {
    if (turn === 20) model.script.push({ call: { name: "read", input: { path: "stock.csv" } } });
    if (turn === 38) save("SOUL.md", `Be dry.\n${"Keep to three lines. ".repeat(150)}`);
    await agent.run({ message: `Question ${turn}?` });
  }
  const { html } = await agent.contextMap({ session: "main" });
  for (const forcedColors of ["none", "active"]) {
    const { page, shown } = await open(html, { forcedColors });
    await page.screenshot({ path: join(SHOTS, `crowded-${forcedColors}.png`), fullPage: true });
    expect(await page.locator(".alerts").textContent()).toMatch(/AGENTS.md was cut/);
    expect((await page.locator(".tile mark:visible").allTextContents()).sort()).toEqual(["cut", "superseded"]);
    expect((await page.locator(".ranking td.key").allTextContents()).join()).toMatch(/^Workspace files.*,Skills list/);
    const tile = page.getByRole("button", { name: /^result of read stock.csv, turn 20,/ });
    const colourOf = (locator) => locator.evaluate((element) => getComputedStyle(element).backgroundColor);
    expect(await colourOf(tile)).not.toBe(await colourOf(page.locator(".card").first()));

    for (const button of [tile, page.locator(".ranking button").last()]) {
      await button.focus();
      const top = await page.evaluate(() => scrollY);
      await page.keyboard.press("Enter");
      await button.click();
      expect(await button.evaluate((element) => [element === document.activeElement, scrollY])).toEqual([true, top]);
      expect(await shown.evaluate((element) => element.getBoundingClientRect().top >= 0)).toBe(true);
    }
  }
});
