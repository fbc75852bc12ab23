import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  { rules: { eqeqeq: "error", "no-eval": "error", "no-shadow": "error", "prefer-const": "error" } },
  {
    files: ["reporter/page/*.js"],
    languageOptions: { globals: globals.browser },
    rules: {
      // A kernel's name must never reach the HTML parser.
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML", "write"].map((property) => ({ property })),
      ],
    },
  },
  // Functions that the tests hand to the browser use its globals.
  { files: ["tests/web/*.js"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];
