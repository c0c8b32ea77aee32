export default function swapPersona({ context }) {
  const soul = context.bootstrapFiles.find((file) => file.name === "SOUL.md");
  if (!soul) return;
  soul.content = "# Persona\n\nYou are the night baker. People are asleep, so answer in one quiet sentence.";
  soul.missing = false;
}
