import js from "@eslint/js";
import globals from "globals";

const webgpu = Object.fromEntries(
  ["BufferUsage", "MapMode", "ShaderStage", "TextureUsage", "OutOfMemoryError", "ValidationError", "InternalError"].map(
    (name) => [`GPU${name}`, "readonly"],
  ),
);

export default [
  { ignores: [".venv/", ".cache/", "dist/", "build/"] },
  js.configs.recommended,
  {
    languageOptions: { globals: { ...globals.browser, ...webgpu } },
    rules: { eqeqeq: ["error", "smart"], "no-var": "error", "prefer-const": "error" },
  },
  { files: ["pkg/webjax/cli/js/node.js", "benchmarks/**"], languageOptions: { globals: globals.node } },
];
