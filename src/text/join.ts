type Piece = string | false | 0 | null | undefined;

export const sentences = (...parts: Piece[]): string => parts.filter(Boolean).join(" ");

export const lines = (...parts: Piece[]): string => parts.filter(Boolean).join("\n");

export const paragraphs = (...parts: Piece[]): string => parts.filter(Boolean).join("\n\n");
