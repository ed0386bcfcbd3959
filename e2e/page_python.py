"""Python in a blank page, started through the JavaScript API."""

import textwrap

PAGE = '<!doctype html><title>Test</title><link rel="icon" href="data:,"><div id="output"></div>'
_START = """async (options) => {
  const { start } = await import(new URL("webjax/webjax.js", location));
  return start(options);
}"""
_RUN = """(runtime, code) => runtime.run(code, { output: document.querySelector("#output") }).then(
  (value) => ({ value }), (error) => ({ error: error.traceback ?? String(error) }))"""


class PythonFailed(Exception):
    """Its text is the traceback."""


class PagePython:
    def __init__(self, page, **options):
        self.page, self.runtime = page, page.evaluate_handle(_START, options)

    def __call__(self, code):
        """The value of the code's last expression."""
        result = self.runtime.evaluate(_RUN, textwrap.dedent(code))
        if "error" in result:
            raise PythonFailed(result["error"])
        return result["value"]

    def read(self, name):
        encode = "async (runtime, name) => (await runtime.readFile(name)).toHex()"
        return bytes.fromhex(self.runtime.evaluate(encode, name))

    def write(self, name, content):
        decode = "(runtime, [name, hex]) => runtime.writeFile(name, Uint8Array.fromHex(hex))"
        self.runtime.evaluate(decode, [name, content.hex()])

    def close(self):
        self.runtime.evaluate("(runtime) => runtime.dispose()")
