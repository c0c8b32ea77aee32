/** The owner's default session, where heartbeats run. A workspace other than the agent's own adds a suffix. */
export const isMainSession = (key: string): boolean => /^main(@[0-9a-f]{8})?$/.test(key);
