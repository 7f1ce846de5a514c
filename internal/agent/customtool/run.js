// Runs a js tool: standard input is {body, args}. The body is a function's body, or a whole function.
const { body, args } = JSON.parse(require("fs").readFileSync(0, "utf8"));
const AsyncFunction = (async () => {}).constructor;

/** @returns {(args: unknown, require: NodeJS.Require) => Promise<unknown>} */
function compile() {
  if (/^\s*(async\s+)?(function\b|(\(\s*[\w{}, ]*\)|\w+)\s*=>)/.test(body)) {
    try {
      return new AsyncFunction("args", "require", `return (${body.trim().replace(/;$/, "")}\n)(args)`);
    } catch {
      // It only starts with a function.
    }
  }
  return new AsyncFunction("args", "require", body);
}

(async () => compile()(args, require))().then(
  (result) => result !== undefined && console.log(typeof result === "string" ? result : JSON.stringify(result)),
  (error) => {
    console.error(String(error));
    process.exitCode = 1;
  },
);
