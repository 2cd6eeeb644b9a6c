"""The one server to which requests go."""

from base64 import b64encode
from dataclasses import dataclass, field
from urllib.parse import quote, unquote, urlsplit

from lapse.errors import LapseError


@dataclass(frozen=True)
class Upstream:
    origin: str
    path: str
    query: str = field(repr=False)
    login: str = field(repr=False)
    """`USER:PASSWORD` from the URL, if it has that."""

    @classmethod
    def parse(cls, url: str) -> "Upstream":
        # The message leaves the URL out, since it may hold a password.
        refusal = LapseError("--upstream takes an http or https URL, such as https://api.anthropic.com")
        try:
            parts = urlsplit(url)
            is_sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            raise refusal from None
        if not is_sound or " " in parts.netloc:
            raise refusal
        login, _, host = parts.netloc.rpartition("@")
        path = quote(parts.path.rstrip("/"), safe="/%:@")
        return cls(f"{parts.scheme}://{host}", path, parts.query, unquote(login))

    def __str__(self) -> str:
        return self.origin + self.path

    @property
    def authorization(self) -> str:
        return f"Basic {b64encode(self.login.encode()).decode()}" if self.login else ""

    def url_of(self, target: str) -> str:
        """The target must start with a slash, so that it cannot change the host."""
        path, _, query = target.partition("?")
        queries = "&".join(filter(None, (self.query, query)))
        return f"{self}{path}?{queries}" if queries else f"{self}{path}"
