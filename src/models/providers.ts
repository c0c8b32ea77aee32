export interface Provider {
  api: string;
  baseUrl: string;
  /** The first that is set holds the key. */
  keyVariables?: string[];
  /** It works with no key. */
  keyless?: boolean;
  urlVariable?: string;
}

const chat = (baseUrl: string, ...keyVariables: string[]): Provider => ({
  api: "openai-completions",
  baseUrl,
  keyVariables,
});

/** Providers that work with no config. `models.providers` overrides any of this. */
export const PROVIDERS: Record<string, Provider> = {
  anthropic: {
    api: "anthropic-messages",
    baseUrl: "https://api.anthropic.com",
    keyVariables: ["ANTHROPIC_API_KEY"],
    urlVariable: "ANTHROPIC_BASE_URL",
  },
  openai: {
    api: "openai-responses",
    baseUrl: "https://api.openai.com/v1",
    keyVariables: ["OPENAI_API_KEY"],
    urlVariable: "OPENAI_BASE_URL",
  },
  google: {
    api: "google-generative-ai",
    baseUrl: "https://generativelanguage.googleapis.com",
    keyVariables: ["GEMINI_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY", "GOOGLE_API_KEY"],
    urlVariable: "GOOGLE_GEMINI_BASE_URL",
  },
  deepseek: chat("https://api.deepseek.com", "DEEPSEEK_API_KEY"),
  moonshot: chat("https://api.moonshot.ai/v1", "MOONSHOT_API_KEY", "KIMI_API_KEY"),
  mistral: chat("https://api.mistral.ai/v1", "MISTRAL_API_KEY"),
  groq: chat("https://api.groq.com/openai/v1", "GROQ_API_KEY"),
  together: chat("https://api.together.ai/v1", "TOGETHER_API_KEY"),
  cerebras: chat("https://api.cerebras.ai/v1", "CEREBRAS_API_KEY"),
  xai: { api: "openai-responses", baseUrl: "https://api.x.ai/v1", keyVariables: ["XAI_API_KEY"] },
  openrouter: { api: "openrouter", baseUrl: "https://openrouter.ai/api/v1", keyVariables: ["OPENROUTER_API_KEY"] },
  "vercel-ai-gateway": {
    api: "anthropic-messages",
    baseUrl: "https://ai-gateway.vercel.sh",
    keyVariables: ["AI_GATEWAY_API_KEY"],
  },
  litellm: { ...chat("http://127.0.0.1:4000/v1", "LITELLM_API_KEY"), keyless: true },
  lmstudio: { ...chat("http://127.0.0.1:1234/v1", "LM_API_TOKEN"), keyless: true },
  ollama: { api: "ollama", baseUrl: "http://127.0.0.1:11434", keyVariables: ["OLLAMA_API_KEY"], keyless: true },
  llamacpp: { ...chat("http://127.0.0.1:8080/v1"), keyless: true },
  vllm: { ...chat("http://127.0.0.1:8000/v1", "VLLM_API_KEY"), keyless: true },
};

export const KEY_VARIABLES = Object.values(PROVIDERS).flatMap(({ keyVariables = [] }) => keyVariables);
