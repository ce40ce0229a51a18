"""Generates text with what export_decoder wrote."""

import operator
from collections.abc import Iterable, Iterator
from ctypes import c_int64
from typing import Any

import numpy as np
from numpy.typing import NDArray

from opwright.loading.folder import Folder
from opwright.loading.native import Native, pointer, reserve
from opwright.loading.sampling import Sampler

Tokens = Iterable[int] | int


class Decoder:
    """A language model, with the KV cache of one text. Calls from several threads take turns.

    Attributes:
      max_length: The most tokens that the text may have.
      vocab_size: The number of token ids, and of logits.
      eos_tokens: The ids with which the model ends a text. Pass them as `stop`.
    """

    def __init__(self, folder: Folder) -> None:
        (self.max_length,) = folder.numbers("MAX_LENGTH")
        (self.vocab_size,) = folder.numbers("VOCABULARY")
        self.eos_tokens = folder.numbers("EOS_TOKENS")
        (self._chunk,) = folder.numbers("MAX_COUNT")
        self._native = Native(folder)
        self._cache = reserve(*folder.numbers("STATE_BYTES"))
        self._held = (self._native.model, pointer(self._cache))
        self._text: list[int] = []

    @property
    def tokens(self) -> list[int]:
        """The text that is in the cache."""
        return list(self._text)

    def reset(self) -> None:
        """Starts a new text."""
        with self._native.lock:
            self._text.clear()

    def step(self, tokens: Tokens) -> NDArray[np.float32]:
        """Adds token ids to the text, and returns the last one's logits.

        If it raises, the text is as it was.
        """
        ids = self._checked(tokens)
        with self._native.lock:
            if len(self._text) + len(ids) > self.max_length:
                raise ValueError(
                    f"{len(ids)} tokens after {len(self._text)} go past max_length, which is "
                    f"{self.max_length}. Call reset(), or export with a larger max_length."
                )
            return self._add(ids)

    def generate(
        self,
        tokens: Tokens,
        max_new_tokens: int,
        *,
        stop: Tokens | None = None,
        temperature: float = 0.0,
        top_k: int | None = None,
        top_p: float = 1.0,
        seed: int | None = None,
    ) -> list[int]:
        """Starts a new text with `tokens`, and returns the ids that follow.

        Args:
          tokens: The prompt.
          max_new_tokens: With the prompt, at most `max_length`.
          stop: An id, or several. The result ends early only with one of these.
          temperature: At 0 each token is the likeliest. Above that it is sampled.
          top_k: Samples among so many of the likeliest tokens.
          top_p: Samples among the fewest likeliest tokens that have this probability together.
          seed: Makes sampling repeatable.
        """
        plan = self._plan(tokens, max_new_tokens, stop)
        sampler = Sampler(temperature, top_k, top_p, seed)
        with self._native.lock:
            self.reset()
            return list(self._continue(*plan, sampler))

    def stream(
        self,
        tokens: Tokens,
        max_new_tokens: int | None = None,
        *,
        stop: Tokens | None = None,
        temperature: float = 0.0,
        top_k: int | None = None,
        top_p: float = 1.0,
        seed: int | None = None,
    ) -> Iterator[int]:
        """As `generate`, but gives each id when it is known; by default until the text is full.

        The start of `tokens` that is in the cache already is not computed again, so a turn of a
        chat costs only its new tokens.
        """
        plan = self._plan(tokens, max_new_tokens, stop)
        return self._continue(*plan, Sampler(temperature, top_k, top_p, seed))

    def _ids(self, tokens: Any) -> list[int]:
        if isinstance(tokens, str | bytes):
            raise TypeError(
                "the tokens are text; supported: token ids. Encode it with a tokenizer."
            )
        given = tokens.tolist() if hasattr(tokens, "tolist") else tokens
        given = list(given) if isinstance(given, Iterable) else [given]
        if len(given) == 1 and isinstance(given[0], list):  # a batch of one, as tokenizers give
            given = given[0]
        for token in given:
            if isinstance(token, bool) or not isinstance(token, int | np.integer):
                raise TypeError(f"a token is {token!r:.60}; supported: the integer ids of one text")
            if not 0 <= token < self.vocab_size:
                raise ValueError(f"a token is {token}; supported: 0 to {self.vocab_size - 1}")
        return list(map(int, given))

    def _checked(self, tokens: Tokens) -> list[int]:
        if not (ids := self._ids(tokens)):
            raise ValueError("the tokens are empty. Pass at least one.")
        return ids

    def _plan(
        self, tokens: Tokens, count: int | None, stop: Tokens | None
    ) -> tuple[list[int], int, set[int]]:
        prompt = self._checked(tokens)
        count = max(self.max_length - len(prompt), 1) if count is None else operator.index(count)
        if count < 0:
            raise ValueError(f"max_new_tokens is {count}; supported: 0 or more")
        if len(prompt) + count > self.max_length:
            raise ValueError(
                f"a prompt of {len(prompt)} tokens and {count} new ones go past max_length, which "
                f"is {self.max_length}. Ask for fewer, or export with a larger max_length."
            )
        return prompt, count, set(self._ids(() if stop is None else stop))

    def _add(self, ids: list[int]) -> NDArray[np.float32]:
        logits = np.empty(self.vocab_size, np.float32)
        # Python sees Ctrl-C between two chunks.
        for start in range(0, len(ids), self._chunk):
            chunk, position = ids[start : start + self._chunk], len(self._text) + start
            given = (c_int64(position), (c_int64 * len(chunk))(*chunk), c_int64(len(chunk)))
            self._native.run("step", *self._held, *given, pointer(logits))
        self._text += ids
        return logits

    def _logits_after(self, text: list[int]) -> NDArray[np.float32]:
        """Keeps as much of the cache as `text` starts with, whoever has used it meanwhile."""
        with self._native.lock:
            if self._text != text[:-1]:
                pairs = list(zip(self._text, text[:-1], strict=False))
                same = next((k for k, (a, b) in enumerate(pairs) if a != b), len(pairs))
                del self._text[same:]
            return self._add(text[len(self._text) :])

    def _continue(
        self, text: list[int], count: int, stops: set[int], sampler: Sampler
    ) -> Iterator[int]:
        for _ in range(count):
            text.append(token := sampler(self._logits_after(text)))
            yield token
            if token in stops:
                break
