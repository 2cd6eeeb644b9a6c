"""The one server to which requests go."""

from base64 import b64encode
from dataclasses import dataclass, field
from urllib.parse import quote, unquote, urlsplit

from lapse.errors import LapseError

_LOOPBACK = ("localhost", "127.0.0.1", "::1")


@dataclass(frozen=True)
class Upstream:
    """The parts of the URL that `--upstream` names."""

    origin: str
    path: str
    query: str = field(repr=False)
    login: str = field(repr=False)
    """`USER:PASSWORD` from the URL, if it has that."""
    proxy: str = field(repr=False)
    """The URL of the proxy through which the environment says to reach it, if any."""

    @classmethod
    def parse(cls, url: str) -> "Upstream":
        # The message leaves the URL out, since it may hold a password.
        if not _is_http(url):
            raise LapseError("--upstream takes an http or https URL, such as https://api.anthropic.com")
        parts = urlsplit(url)
        login, _, host = parts.netloc.rpartition("@")
        path = quote(parts.path.rstrip("/"), safe="/%:@")
        origin = f"{parts.scheme}://{host}"
        return cls(origin, path, parts.query, unquote(login), _proxy_for(origin))

    def __str__(self) -> str:
        return self.origin + self.path

    @property
    def logins(self) -> tuple[str, str]:
        """Its own login and its proxy's, which the log must not hold."""
        return self.login, unquote(urlsplit(self.proxy).netloc.rpartition("@")[0])

    @property
    def authorization(self) -> str:
        if not self.login:
            return ""
        return f"Basic {b64encode(self.login.encode()).decode()}"

    def url_of(self, target: str) -> str:
        """Returns a target's URL. The target must start with a slash, so that it cannot change the host."""
        path, _, query = target.partition("?")
        queries = "&".join(filter(None, (self.query, query)))
        if queries:
            return f"{self}{path}?{queries}"
        return f"{self}{path}"


def _is_http(url: str) -> bool:
    try:
        parts = urlsplit(url)
        is_sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        return False
    return bool(is_sound) and " " not in parts.netloc


def _proxy_for(origin: str) -> str:
    """Returns the proxy that HTTPS_PROXY or HTTP_PROXY names, unless NO_PROXY exempts the server."""
    from urllib.request import getproxies, proxy_bypass  # `lapse --help` should not load an HTTP library.

    parts = urlsplit(origin)
    proxy = getproxies().get(parts.scheme)
    # To a proxy on another machine, loopback would be that machine.
    if not proxy or parts.hostname in _LOOPBACK or proxy_bypass(parts.netloc):
        return ""
    if "://" not in proxy:
        proxy = f"http://{proxy}"
    if not _is_http(proxy):
        raise LapseError(f"{parts.scheme.upper()}_PROXY must be an http or https URL, or else be unset")
    return proxy
