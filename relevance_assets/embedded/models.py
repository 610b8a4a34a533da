"""What the two models say of a pair of texts, however long the texts are."""

import math
import threading
from collections import Counter
from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar

from relevance_assets.config.embedded import EmbeddedConfig
from relevance_assets.embedded.files import TOKENIZER, ModelFiles, Role, damaged, find
from relevance_assets.embedded.terms import words
from relevance_assets.embedded.text import closest, windows
from relevance_assets.text.languages import LATIN, SAMPLE, language, script, without_names
from relevance_assets.text.sentences import sentence_texts

if TYPE_CHECKING:
    from tokenizers import CompiledTokenizer, Encoding

    from relevance_assets.embedded.network import Network

T = TypeVar("T")
# In tokens. The models take 512, but one sentence of evidence drowns in so long a text.
SHORT_WINDOW, LONG_WINDOW = 128, 192
# English vocabularies hold some hundreds of single letters of other scripts, but no words.
MIN_TOKENS_OF_A_SCRIPT = 1000
SCRIPTS_OF_A_MULTILINGUAL_MODEL = 3


class Unreadable(Exception):
    """An item that the embedded judge cannot judge. The message says why."""


class Match(NamedTuple):
    """How well a text answers a query, and the window of the text that does it best."""

    score: float
    window: str


class Inference(NamedTuple):
    """The probabilities that a text entails, and contradicts, a claim."""

    entailment: float
    contradiction: float


class _Vocabulary(NamedTuple):
    scripts: set[str]  # those that it has words in
    language: str | None  # of its commonest words, if that is not English


class _Once(Generic[T]):
    """Made on the first call. `functools.cache` would let each waiting thread make its own."""

    def __init__(self, make: Callable[[], T]) -> None:
        self._make, self._lock = make, threading.Lock()
        self._made: list[T] = []

    def __call__(self) -> T:
        with self._lock:
            if not self._made:
                self._made.append(self._make())
            return self._made[0]


class CrossEncoder:
    def __init__(self, role: Role, name: str, root: Path) -> None:
        self._files = _Once(partial(find, role, name, root))
        self._tokenizer = _Once(self._load_tokenizer)
        self._network = _Once(self._load_network)
        self._vocabulary = _Once(self._read_vocabulary)
        # The rubrics ask about the same pairs: `answer` repeats all of `faithfulness`.
        self.logits = lru_cache(maxsize=8192)(self._logits)

    @property
    def files(self) -> ModelFiles:
        return self._files()

    def count(self, text: str) -> int:
        return len(self.ids(text))

    def ids(self, text: str) -> list[int]:
        return list(self._encode(text, add_special_tokens=False).ids)

    def unread(self, *texts: str) -> str | None:
        """The script or language of the texts that this model does not read, if they have one.

        Short texts may show their language only together.
        """
        samples = [text[:SAMPLE] for text in texts]
        for name in set(map(script, samples)) - {LATIN}:
            if name not in self._vocabulary().scripts:
                return f"{name} script"
        for code in filter(None, map(language, [*map(without_names, samples), " ".join(samples)])):
            scripts, own = self._vocabulary()
            if len(scripts) < SCRIPTS_OF_A_MULTILINGUAL_MODEL and code != own:
                return f'a language other than English (it looks like "{code}")'
        return None

    def pairs(self, short: str, long: str) -> list[tuple[str, str]]:
        """Windows of the two texts that fit the model together. Every window is in a pair."""
        shorts = windows(short, SHORT_WINDOW, self.count)
        longs = windows(long, LONG_WINDOW, self.count)
        # All pairs would grow with the square of the length: each window meets its closest.
        left, right = ({each: words(each) for each in side} for side in (shorts, longs))
        pairs = [(a, _closest(right, left[a])) for a in left]
        pairs += [(_closest(left, right[b]), b) for b in right]
        return list(dict.fromkeys(pairs))

    def _logits(self, first: str, second: str) -> list[float]:
        encoding = self._encode((first, second), add_special_tokens=True)
        try:
            logits = self._network().logits(encoding.ids, encoding.type_ids)
        except (LookupError, ValueError) as error:
            raise damaged(self.files.where, error) from None
        if not all(map(math.isfinite, logits)):
            raise Unreadable(f"{self.files.where} gave no finite score. Check its weights.")
        return logits

    def _encode(self, text: str | tuple[str, str], add_special_tokens: bool) -> "Encoding":
        # With `encode_special_tokens`, a "[SEP]" in a user's text stays text.
        return self._tokenizer().encode(
            text,
            add_special_tokens=add_special_tokens,
            encode_special_tokens=True,
            padding=None,
            truncation=None,
        )

    def _load_tokenizer(self) -> "CompiledTokenizer":
        from tokenizers import Tokenizer

        try:
            return Tokenizer.from_file(self.files.paths[TOKENIZER]).compile()
        except (OSError, ValueError) as error:
            raise damaged(self.files.where, error) from None

    def _load_network(self) -> "Network":
        from relevance_assets.embedded.network import Network

        return Network(self.files)

    def _read_vocabulary(self) -> _Vocabulary:
        tokenizer = self._tokenizer()
        tokens = [tokenizer.decode([id_]) for id_ in range(tokenizer.get_vocab_size())]
        counts = Counter(map(script, tokens))
        scripts = {name for name, count in counts.items() if count >= MIN_TOKENS_OF_A_SCRIPT}
        long_words = [token.strip() for token in tokens if len(token) > 5 and token.islower()]
        return _Vocabulary(scripts, language(" ".join(long_words[:500])))


def _closest(candidates: dict[str, frozenset[str]], wanted: frozenset[str]) -> str:
    return max(candidates, key=lambda window: len(candidates[window] & wanted))


class Models:
    def __init__(self, config: EmbeddedConfig, root: Path) -> None:
        self.config = config
        self.relevance_model = CrossEncoder("relevance", config.relevance_model, root)
        self.entailment_model = CrossEncoder("entailment", config.entailment_model, root)

    def relevance(self, query: str, text: str) -> Match:
        model = self.relevance_model
        pairs = model.pairs(query, text)
        if pairs[0][1] != text:
            # A window's edges are arbitrary, so the likeliest sentence is also read alone.
            asked, _ = max(pairs, key=lambda pair: model.logits(*pair))
            pairs += model.pairs(asked, closest(sentence_texts(text), asked))
        return max(Match(model.logits(a, b)[0], b) for a, b in pairs)

    def infer(self, text: str, claim: str) -> Inference:
        """For long texts, the highest probabilities of any pair of windows."""
        model = self.entailment_model
        found = []
        for part, window in model.pairs(claim, text):
            logits = model.logits(window, part)
            odds = [math.exp(logit - max(logits)) for logit in logits]
            chance = {name: odds[i] / sum(odds) for i, name in enumerate(model.files.labels)}
            found.append(Inference(chance["entailment"], chance["contradiction"]))
        return Inference(*map(max, zip(*found, strict=True)))

    def is_name(self, word: str) -> bool:
        """Whether a word is mostly written with a capital, as "Paris" is and "Refunds" is not.

        A vocabulary has its commonest spellings in the fewest pieces, and lists them first.
        """
        capital, small = (self.entailment_model.ids(f" {each}") for each in (word, word.lower()))
        return (len(capital), capital) < (len(small), small)

    def can_infer(self, *texts: str) -> bool:
        return self.entailment_model.unread(*texts) is None
