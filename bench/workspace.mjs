import { folder, skillFile } from "./support.mjs";

const WORDS = {
  en: "check the calendar before you book a meeting and keep each reply short so that invoices orders reports travel plans budgets suppliers deadlines reviews backups notes drafts letters tickets receipts stay in order when work gets busy ask first confirm later summarise convert file archive compare",
  ja: "予定を 確認して から 会議を 予約し 返信は 短く 請求書と 注文と 報告書と 旅行の 計画と 予算を 整理する 締め切り 前に 必ず 相談して 要約 変換 保存 比較 します 。",
};

/** Seeded prose, so that every run and every subject gets the same files. */
export function writer(language = "en") {
  const words = WORDS[language].split(" ");
  let seed = 7;
  const next = (below) => {
    seed = (seed * 48_271) % 2_147_483_647;
    return seed % below;
  };
  // A rare word now and then gives search a vocabulary that grows with the text, as real notes have.
  const word = () => (next(12) ? words[next(words.length)] : `ref${next(20_000).toString(36)}`);
  const sentence = (length) => `${Array.from({ length }, word).join(language === "en" ? " " : "")}.`;
  const document = (title, lines) =>
    `# ${title}\n${Array.from({ length: lines }, (_, i) => `${i % 10 ? "" : `\n## ${sentence(2)}\n\n`}- ${sentence(8 + next(10))}\n`).join("")}`;
  return { sentence, document };
}

const LINES = { AGENTS: 150, SOUL: 35, TOOLS: 20, IDENTITY: 4, USER: 10, HEARTBEAT: 20, MEMORY: 25 };

/** At scale 1, about 24,000 characters of files, 25 skills and a year of daily notes. */
export function generateWorkspace({ scale = 1, skills = 25 * scale, notes = 365 * scale, language } = {}) {
  const { sentence, document } = writer(language);
  const files = {};
  for (const [name, lines] of Object.entries(LINES)) files[`${name}.md`] = document(name, lines * scale);
  for (let i = 0; i < skills; i++) {
    const name = `task-${String(i).padStart(5, "0")}`;
    const metadata = i % 3 ? "" : 'metadata: {"openclaw":{"emoji":"x"}}';
    files[`skills/${name}/SKILL.md`] =
      skillFile(name, `${sentence(12)} Use when ${sentence(16)}`, metadata) + document(name, 30);
  }
  for (let day = 0; day < notes; day++) {
    const date = new Date(Date.UTC(2015, 0, 1 + day)).toISOString().slice(0, 10);
    files[`memory/${date}.md`] = document(date, 12);
  }
  return folder(files);
}
