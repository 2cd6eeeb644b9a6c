"""Learns the credentials that requests carry, and removes them wherever they turn up again."""

import re
from base64 import b64decode
from contextlib import suppress
from urllib.parse import quote, unquote, urlsplit

from lapse.recorder.traffic import Headers
from lapse.redact import Redactor

_PLACEHOLDER = "REDACTED_CREDENTIAL"
_SECRET_NAME = re.compile(r"auth|key|token(?!s)|secret|cookie|sig|credential|passw", re.IGNORECASE)
# Local servers take any word as a key. Removing such a word from a conversation would garble it.
_SHORTEST_IN_CONVERSATION, _SHORTEST_IN_ERROR = 8, 3
_LONG_ENOUGH_FOR_A_KEY = 16
_PARTLY_MASKED = re.compile(r"(?<![\w*-])[\w-]*+\*{4,}+[\w-]*+")


class Credentials:
    """The secrets that requests have carried so far, each in several spellings."""

    def __init__(self) -> None:
        self._known: set[str] = set()

    def __len__(self) -> int:
        return len(self._known)

    def learn_login(self, login: str) -> None:
        user, _, password = login.partition(":")
        self._learn(login, password or user)

    def learn_query(self, url: str) -> None:
        for pair in urlsplit(url).query.split("&"):
            name, _, value = pair.partition("=")
            if _SECRET_NAME.search(name) or len(value) >= _LONG_ENOUGH_FOR_A_KEY:
                self._learn(value, unquote(value))

    def learn_headers(self, headers: Headers) -> None:
        for name, value in headers:
            if "cookie" in name:
                crumbs = (crumb.partition("=")[2] for crumb in value.split(";"))
                self._learn(*(crumb for crumb in crumbs if len(crumb) >= _SHORTEST_IN_CONVERSATION))
            elif _SECRET_NAME.search(name):
                scheme, _, secret = value.rpartition(" ")
                self._learn(secret)
                if scheme.lower() == "basic":
                    with suppress(ValueError):
                        self.learn_login(b64decode(secret).decode())

    def removed_from(self, text: str, shortest: int = _SHORTEST_IN_CONVERSATION) -> str:
        """Returns the text with a placeholder for each known secret."""
        found = [secret for secret in self._known if len(secret) >= shortest and secret in text]
        # The longest first, since one secret can hold another.
        for secret in sorted(found, key=len, reverse=True):
            text = text.replace(secret, _PLACEHOLDER)
        return text

    def removed_from_error(self, text: str) -> str:
        """Returns an error's text without secrets, even short or partly masked ones."""
        # A provider that refuses a key tends to quote it, whole or by its two ends.
        return _PARTLY_MASKED.sub(_PLACEHOLDER, self.removed_from(text, _SHORTEST_IN_ERROR))

    def _learn(self, *secrets: str) -> None:
        for secret in secrets:
            self._known |= {secret, quote(secret, safe="", errors="replace"), secret.replace("/", r"\/")}


class TrafficRedactor(Redactor):
    """A redactor that also removes the credentials that were really sent, whatever they look like."""

    def __init__(self) -> None:
        super().__init__()
        self.credentials = Credentials()

    @property
    def learned(self) -> int:
        return super().learned + len(self.credentials)

    def text(self, text: str) -> str:
        return super().text(self.credentials.removed_from(text))
