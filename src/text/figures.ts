/** `toLocaleString` would load locale data, which takes longer than a whole report. */
export const figure = (value: number): string => String(Math.round(value)).replace(/\B(?=(\d{3})+$)/g, ",");

export const share = (part: number, whole: number): string => `${(whole ? (100 * part) / whole : 0).toFixed(1)}%`;
