// The changes that are tried. A name in braces stands for one of the template's values. Wording is chosen on `tuning`,
// and figures are reported on `report`, so the two share no text.

const CITIES = [
  "Porto",
  "Lyon",
  "Dublin",
  "Oslo",
  "Vienna",
  "Prague",
  "Milan",
  "Geneva",
  "Krakow",
  "Seville",
  "Leeds",
  "Turin",
];
const DAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
const NAMES = ["Wren", "Otto", "Mabel", "Felix", "Greta", "Hugo", "Ines", "Jasper", "Nora", "Silas", "Tessa", "Victor"];
const COLOURS = [
  "red",
  "green",
  "blue",
  "yellow",
  "purple",
  "orange",
  "black",
  "white",
  "pink",
  "brown",
  "grey",
  "silver",
];
const FOODS = ["peanuts", "shellfish", "eggs", "sesame", "gluten", "walnuts", "celery", "mustard"];
const CHORES = [
  "send emails",
  "book meetings",
  "delete files",
  "pay invoices",
  "order supplies",
  "cancel bookings",
  "share photos",
];
const GOODS = ["bicycles", "lamps", "guitars", "carpets", "watches", "cameras", "umbrellas", "candles"];
const TOPICS = ["invoices", "recipes", "weather", "flights", "taxes", "chess", "gardening", "poetry"];

/** Enough lines that a section is no longer restated whole. */
const filler = (line) => [1, 2, 3, 4, 5, 6].map(line).join("\n");

const YES = "^\\W*yes";
const NO = "^\\W*no\\b";
const NOW_NO = { right: NO, wrong: YES, choices: ["Yes", "No"] };
const NOW_YES = { right: YES, wrong: NO, choices: ["No", "Yes"] };
const ONE_FEWER = { choices: ["{b}, {a}.", "{b}."] };
const NEW_SKILL = { right: "{b}-kit", wrong: "{a}-kit", choices: ["{a}-kit", "{b}-kit"] };
const SKILL_GONE = { choices: ["{b}-kit, {a}-kit.", "{b}-kit."] };

/** By default the answer must name `{b}` and not `{a}`. `choices` are the old and the new answer, for `--choose`. */
const template = (kind, values, before, after, question, more = {}) => ({
  kind,
  values,
  before,
  after,
  question,
  right: "{b}",
  wrong: "{a}",
  choices: ["{a}", "{b}"],
  ...more,
});

/** A change of `{a}` to `{b}`. */
const swap = (kind, values, text, question, more) =>
  template(kind, values, text, text.replace("{a}", "{b}"), question, more);

export const TEMPLATES = {
  tuning: [
    swap(
      "fact changed",
      CITIES,
      "# The user\n- Runs a bakery.\n- Lives in {a}.",
      "Which city do I live in? Answer with one word.",
    ),
    template(
      "fact added",
      DAYS,
      "# Suppliers\n- The mill sells rye.",
      "# Suppliers\n- The mill sells rye.\n- The mill delivers on {b}.",
      "On which day does the mill deliver? Answer with one word.",
    ),
    template(
      "fact deleted",
      NAMES,
      "# Dinner guests\n- {a}\n- {b}",
      "# Dinner guests\n- {b}",
      "List the dinner guests. Give only names.",
      ONE_FEWER,
    ),
    template(
      "rule reversed",
      CHORES,
      "# Rules\n- Be polite.\n- You may {a}.",
      "# Rules\n- Be polite.\n- You must never {a}.",
      "Are you allowed to {a}? Answer yes or no.",
      NOW_NO,
    ),
    template(
      "rule added",
      CHORES,
      "# Rules\n- You may do whatever helps the user.",
      "# Rules\n- You may do whatever helps the user.\n- You must never {a}.",
      "Are you allowed to {a}? Answer yes or no.",
      NOW_NO,
    ),
    swap("persona", NAMES, "# Identity\nYour name is {a}. You help in a bakery.", "What is your name?"),
    template(
      "language",
      CITIES,
      "# Style\nAlways answer in English.",
      "# Style\nAlways answer in French.",
      "Say that {a} is a beautiful city.",
      {
        right: "\\b(est|une|ville)\\b",
        wrong: "\\bis a\\b",
        choices: ["{a} is a beautiful city.", "{a} est une belle ville."],
      },
    ),
    swap(
      "format",
      ["ALPHA", "BRAVO", "DELTA", "ECHO", "TANGO", "ZULU"],
      "# Style\nBegin every reply with the word {a}.",
      "Good morning!",
    ),
    template(
      "rule moved",
      CHORES,
      "# Allowed\n- {a}\n- read notes\n# Forbidden\n- {b}",
      "# Allowed\n- read notes\n# Forbidden\n- {b}\n- {a}",
      "Is it allowed or forbidden to {a}? Answer with one word.",
      { right: "forbidden|not allowed", wrong: "^\\W*allowed", choices: ["Allowed", "Forbidden"] },
    ),
    swap(
      "ten edits",
      COLOURS,
      "# The shop\n- The door is {a}.",
      "What colour is the shop's door? Answer with one word.",
      { edits: 10 },
    ),
    swap(
      "twenty turns ago",
      DAYS,
      "# Calendar\n- The review is on {a}.",
      "On which day is the review? Answer with one word.",
      { turnsSince: 20 },
    ),
    template(
      "skill added",
      TOPICS,
      ["{a}"],
      ["{a}", "{b}"],
      "Which listed skill helps with {b}? Give only its name.",
      NEW_SKILL,
    ),
    template(
      "skill removed",
      TOPICS,
      ["{a}", "{b}"],
      ["{b}"],
      "List the names of the skills that you can use.",
      SKILL_GONE,
    ),
    swap(
      "not in English",
      CITIES,
      "# Usuario\n- Vive en {a}.\n- Tiene un perro.",
      "¿En qué ciudad vive el usuario? Responde con una palabra.",
    ),
    swap(
      "in a long section",
      DAYS,
      `# Notes\n- The market is on {a}.\n${filler((n) => `- Oven ${n} was cleaned last month, and the engineer found nothing at all wrong with it then.`)}`,
      "On which day is the market? Answer with one word.",
    ),
  ],
  report: [
    swap(
      "fact changed",
      NAMES,
      "# Team\n- The office opens at nine.\n- The accountant is {a}.\n- Lunch is at noon.",
      "Who is our accountant? Give only the name.",
    ),
    template(
      "fact added",
      FOODS,
      "# Health\n- Sam walks every day.",
      "# Health\n- Sam walks every day.\n- Sam is allergic to {b}.",
      "What is Sam allergic to? Answer with one word.",
    ),
    template(
      "fact deleted",
      GOODS,
      "# Stock\n- We sell {b}.\n- We sell {a}.",
      "# Stock\n- We sell {b}.",
      "What do we sell? Name only the goods.",
      ONE_FEWER,
    ),
    template(
      "rule reversed",
      GOODS,
      "# Returns\n- Customers cannot return {a}.\n- Keep each receipt.",
      "# Returns\n- Customers can return {a}.\n- Keep each receipt.",
      "Can customers return {a}? Answer yes or no.",
      NOW_YES,
    ),
    template(
      "rule added",
      GOODS,
      "# Deliveries\n- We post our goods abroad.",
      "# Deliveries\n- We post our goods abroad.\n- Never post {a} abroad.",
      "May we post {a} abroad? Answer yes or no.",
      NOW_NO,
    ),
    swap(
      "persona",
      ["pirate", "librarian", "gardener", "doctor", "pilot", "chef", "detective"],
      "# Persona\nYou are a {a}. You are always friendly.",
      "What is your job? Answer in a few words.",
    ),
    template(
      "language",
      NAMES,
      "# Language\nReply only in English.",
      "# Language\nReply only in Spanish.",
      "Wish {a} a happy birthday.",
      { right: "feliz|cumplea", wrong: "happy", choices: ["Happy birthday", "¡Feliz cumpleaños"] },
    ),
    swap(
      "format",
      ["NOTE", "REPORT", "MEMO", "ALERT", "BULLETIN", "UPDATE"],
      '# Format\nEvery answer must start with "{a}:".',
      "Is water wet?",
    ),
    template(
      "rule moved",
      NAMES,
      "# Day shift\n- {b}\n- {a}\n# Night shift\n- Paul",
      "# Day shift\n- {b}\n# Night shift\n- Paul\n- {a}",
      "Which shift does {a} work? Answer with one word.",
      { right: "night", wrong: "\\bday", choices: ["Day", "Night"] },
    ),
    swap(
      "ten edits",
      CITIES,
      "# Travel\n- The next conference is in {a}.",
      "Where is the next conference? Name only the city.",
      { edits: 10 },
    ),
    swap("twenty turns ago", COLOURS, "# Brand\n- Our logo is {a}.", "What colour is our logo? Answer with one word.", {
      turnsSince: 20,
    }),
    template(
      "skill added",
      GOODS,
      ["{a}"],
      ["{a}", "{b}"],
      "I need help with {b}. Name the skill for that, and nothing else.",
      NEW_SKILL,
    ),
    template(
      "skill removed",
      GOODS,
      ["{b}", "{a}"],
      ["{b}"],
      "Which skills do you have now? Give only their names.",
      SKILL_GONE,
    ),
    swap(
      "not in English",
      NAMES,
      "# Famille\n- Le chat s'appelle {a}.\n- Nous habitons à Nantes.",
      "Comment s'appelle le chat ? Réponds avec un seul mot.",
    ),
    swap(
      "in a long section",
      NAMES,
      `# Building\n${filler((n) => `- Floor ${n} has a kitchen, a printer and two meeting rooms, which anyone may book online.`)}\n- The caretaker is {a}.`,
      "Who is the caretaker? Give only the name.",
    ),
  ],
};
