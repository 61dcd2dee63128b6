const js = require("@eslint/js");

module.exports = [
    js.configs.recommended,
    {
        rules: {
            // tsc knows the browser's globals, and reports any other name.
            "no-undef": "off",
            eqeqeq: "error",
            "no-shadow": "error",
            "no-var": "error",
            "prefer-const": "error",
            // Names from a target must never be parsed as markup.
            "no-restricted-properties": [
                "error",
                { property: "innerHTML" },
                { property: "outerHTML" },
                { property: "insertAdjacentHTML" },
            ],
        },
    },
];
