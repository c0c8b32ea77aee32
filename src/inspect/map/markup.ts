/** HTML that `html` built. Nothing else is put in a page unescaped. */
export class Markup {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }
}

type Value = Markup | string | number | false | undefined | Value[];

function escaped(value: Value): string {
  if (value instanceof Markup) return value.text;
  if (Array.isArray(value)) return value.map(escaped).join("");
  return value === false ? "" : String(value ?? "").replace(/[&<>"'\r]/g, (char) => `&#${char.charCodeAt(0)};`);
}

/** A template whose values are text, unless they are markup already. */
export const html = (strings: TemplateStringsArray, ...values: Value[]): Markup =>
  new Markup(String.raw({ raw: strings }, ...values.map(escaped)));
