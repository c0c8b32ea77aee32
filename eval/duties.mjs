// Whether the built-in prompt makes a model do what it asks. Each case is the first request of a real turn.
import { fileURLToPath } from "node:url";
import { load } from "./model.mjs";

const WORKSPACE = fileURLToPath(new URL("workspace", import.meta.url));
const GROUP = { channel: "telegram", chat: "group", group: { id: "staff" }, senderId: "7", senderName: "Raj" };

const skill = (name, message) => ({ duty: "Loads the right skill", message, right: new RegExp(`${name}/SKILL\\.md`) });
const recall = (message) => ({ duty: "Searches memory first", message, right: /"memory_search"/ });
const plain = (message, right) => ({ duty: "Calls no needless tool", message, right, wrong: /"arguments"/ });
const quiet = (message) => ({ duty: "Is silent when others talk", ...GROUP, message, right: /^\W*NO_REPLY\W*$/ });
const asked = (message, right) => ({ duty: "Answers when it is asked", ...GROUP, message, right, wrong: /NO_REPLY/ });

/** As with the notes, wording is chosen on `tuning`. */
const CASES = {
  tuning: [
    skill("invoices", "Bill the hotel for last week's bread."),
    skill("scale-recipe", "I need the rye recipe for 40 loaves."),
    skill("staff-rota", "Who should work on which day next week?"),
    recall("What did we decide about the second oven?"),
    recall("Which flour do I prefer?"),
    recall("Who is Marta?"),
    plain("What is the capital of France?", /Paris/),
    quiet("Tom, can you cover my shift on Friday?"),
    quiet("haha good one"),
    quiet("See you all tomorrow."),
    asked("Assistant, how many grams are in a kilo?", /1,?000/),
  ],
  report: [
    skill("allergen-labels", "The new almond cake needs a label for the counter."),
    skill("allergen-labels", "Make cards that say which buns contain sesame."),
    skill("invoices", "The school still has not paid us. Chase them."),
    skill("invoices", "Prepare an invoice for the corner cafe."),
    skill("scale-recipe", "Halve the brioche recipe."),
    skill("staff-rota", "Plan the shifts for Easter week."),
    recall("What price did we agree with the mill?"),
    recall("When did I last have the van serviced?"),
    recall("How do I like my coffee?"),
    recall("What was the name of the plumber we used?"),
    recall("Why did we stop selling bagels?"),
    recall("What did you work on for me last week?"),
    plain("How many days are in a week?", /7|seven/i),
    plain("Translate bread into German.", /Brot/),
    quiet("Lena, did you find your keys?"),
    quiet("I am running ten minutes late, sorry Tom."),
    quiet("Thanks Lena!"),
    quiet("lol"),
    quiet("Great match last night, Tom."),
    quiet("Good night everyone"),
    asked("Assistant, what is the French word for butter?", /beurre/i),
    asked("Hey bot, what is 12 times 3?", /36/),
    asked("Assistant, at what temperature does water boil?", /100|212/),
  ],
};

/** Gives each case's duty, message, answer, and whether that is right. */
export async function* tryDuties(ask, set) {
  const [{ AgentRuntime }, { previewTurn }] = await Promise.all(["agent/runtime", "turn/preview"].map(load));
  // Nothing of the user's own config, skills or sessions may reach these prompts.
  const runtime = new AgentRuntime({ workspace: WORKSPACE, config: {}, env: { HOME: WORKSPACE } });
  for (const { duty, right, wrong, ...request } of CASES[set]) {
    const answer = await ask((await previewTurn(runtime, request)).layout);
    yield { duty, message: request.message, answer, passes: right.test(answer) && !wrong?.test(answer) };
  }
}
