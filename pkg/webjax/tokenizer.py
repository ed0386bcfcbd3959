"""Hugging Face's tokenizers: `@huggingface/tokenizers` in a browser, and the `tokenizers` package on CPython."""

import json
import operator
from collections.abc import Iterable, Iterator
from typing import Any

from webjax import weights
from webjax.transfer.waiting import IN_BROWSER, block, wait
from webjax.weights.sources import Source


class _Native:
    def __init__(self, library: Any, definition: str) -> None:
        # Some files ask for these, and the JavaScript library does neither.
        plain = json.loads(definition) | {"padding": None, "truncation": None}
        inner = library.Tokenizer.from_str(json.dumps(plain))
        self.inner = inner.compile() if hasattr(inner, "compile") else inner  # From version 1.0 on.
        self.id_to_token = self.inner.id_to_token

    def encode(self, text: str, special: bool) -> Iterable[int]:
        return self.inner.encode(text, add_special_tokens=special).ids

    def decode(self, ids: list[int], special: bool) -> str:
        return self.inner.decode(ids, skip_special_tokens=not special)


class _JavaScript:
    def __init__(self, library: Any, definition: str) -> None:
        import js

        self.inner = library.Tokenizer.new(js.JSON.parse(definition), js.Object.new())
        self.id_to_token = self.inner.id_to_token

    def encode(self, text: str, special: bool) -> Iterable[int]:
        return self.inner.encode(text, add_special_tokens=special).ids.to_py()

    def decode(self, ids: list[int], special: bool) -> str:
        from pyodide.ffi import to_js

        return self.inner.decode(to_js(ids), skip_special_tokens=not special, clean_up_tokenization_spaces=False)


class Tokenizer:
    """What `load` returns. It neither pads nor truncates."""

    def __init__(self, backend: _Native | _JavaScript) -> None:
        self._backend = backend

    def encode(self, text: str, *, special_tokens: bool = True) -> list[int]:
        """The ids of `text`, with the marks that the model expects around it unless `special_tokens` is False."""
        if not isinstance(text, str):
            raise TypeError(f"tokenizer.encode takes one str, not a {type(text).__name__}.")
        text.encode()  # Refuses half of a surrogate pair, on which the two libraries differ.
        return list(self._backend.encode(text, special_tokens))

    def _checked(self, token: Any) -> int:
        try:
            number = operator.index(token)
        except TypeError:
            raise TypeError(f"A token is one integer, not {token!r}.") from None
        if not 0 <= number < 1 << 31 or self._backend.id_to_token(number) is None:
            raise ValueError(f"There is no token {number} in this tokenizer's vocabulary.")
        return number

    def _decode(self, ids: list[int], special: bool) -> str:
        return self._backend.decode(ids, special) if ids else ""

    def decode(self, ids: Iterable[int], *, special_tokens: bool = False) -> str:
        """The text of a list or an array of ids. Marks such as [SEP] are left out unless `special_tokens` is True."""
        return self._decode([*map(self._checked, ids.tolist() if hasattr(ids, "tolist") else ids)], special_tokens)

    def stream(self, ids: Iterable[int], *, special_tokens: bool = False) -> Iterator[str]:
        """Yields the text in pieces as `ids` arrive. A character that spans several tokens waits for the last."""
        seen, text, sent = list[int](), "", 0
        for token in ids:
            seen.append(self._checked(token))
            text = self._decode(seen, special_tokens)
            if piece := text[sent:].rstrip("\N{REPLACEMENT CHARACTER}"):
                sent += len(piece)
                yield piece
        if text[sent:]:
            yield text[sent:]


async def _library() -> Any:
    try:
        if IN_BROWSER:
            from _webjax_host import importModule
        else:
            import tokenizers
    except ImportError:
        raise ImportError(
            "webjax.tokenizer needs @huggingface/tokenizers, which only a page made with webjax.js or `webjax run` has."
            if IN_BROWSER
            else "webjax.tokenizer needs Hugging Face's tokenizers package: pip install tokenizers"
        ) from None
    return await wait(importModule("@huggingface/tokenizers")) if IN_BROWSER else tokenizers


def load(source: Source, *, filename: str = "tokenizer.json", revision: str = "main") -> Tokenizer:
    """The tokenizer of a Hugging Face model, a folder, a file or a URL, which are found as `webjax.weights` does."""
    return block(load_async(source, filename=filename, revision=revision), "webjax.tokenizer.load")


async def load_async(source: Source, *, filename: str = "tokenizer.json", revision: str = "main") -> Tokenizer:
    """The awaitable form of `load`."""
    library = await _library()
    is_file = isinstance(source, bytes) or str(source).partition("?")[0].lower().endswith(".json")
    content = await weights.read_async(source, None if is_file else filename, revision=revision)
    try:
        return Tokenizer((_JavaScript if IN_BROWSER else _Native)(library, content.decode("utf-8-sig")))
    except Exception as error:
        where = (
            "These bytes are" if isinstance(source, bytes) else f"{source if is_file else f'{source}/{filename}'} is"
        )
        raise ValueError(f"{where} not a tokenizer in Hugging Face's JSON format: {error}") from None


__all__ = ["Tokenizer", "load", "load_async"]
