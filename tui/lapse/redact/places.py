"""Finds the secrets that can be told by where they stand: in a URL, a header, a command or a statement."""

import re
from collections.abc import Iterator

from lapse.redact.found import Category, Found
from lapse.redact.looks import has_letters_and_digits, is_random, is_stand_in

_ARGUMENT = r"""(?:\\*+(?P<quote>["']))?(?P<secret>(?(quote)[^"'\n\\]{3,256}+|(?!-)[^\s"'`\\]{3,256}+))"""
_QUOTED = r"""\\*+["'](?P<secret>[^"'\n\\]{3,256}+)\\*+["']"""
# The rest of one command, which may go on after a backslash.
_LATER = r"(?:[^\n|;&\\]|\\\n?){0,240}?"
_READS_A_SECRET = r"(?:sudo -S|--password-stdin|--with-token|secret (?:set|put))"

# Each of these starts with a literal, which is fast to find.
_PASSWORD_PLACES = (
    r"""://[^\s/:"'\\]{0,128}+:(?P<secret>[^\s/"'\\]{1,256})@(?=[\w\[])""",
    rf"""curl\b{_LATER} (?:-u|--user|--proxy-user)[ =]?\\*+["']?[\w.@-]{{1,64}}+:{_ARGUMENT}""",
    rf"mysql(?:dump|admin|import|sh)?(?= ){_LATER} -p(?!\d++:){_ARGUMENT}",
    rf"mariadb(?:-dump)?(?= ){_LATER} -p{_ARGUMENT}",
    rf"mongo(?:sh|dump|restore|import|export)?(?= ){_LATER} -p (?![\d:]++\s){_ARGUMENT}",
    rf"login(?= ){_LATER} -p (?![\d:]++\s){_ARGUMENT}",
    rf"sshpass -p ?{_ARGUMENT}",
    rf"redis-cli(?= ){_LATER} -a {_ARGUMENT}",
    rf"requirepass {_ARGUMENT}",
    rf"sqlcmd(?= ){_LATER} -P ?{_ARGUMENT}",
    rf"zip(?= ){_LATER} -P {_ARGUMENT}",
    rf"ldap[a-z]{{3,8}}+(?= ){_LATER} -w {_ARGUMENT}",
    rf"htpasswd -[a-zA-Z]{{0,4}}b[a-zA-Z]{{0,4}}+ (?:\S{{1,128}}+ ){{1,2}}{_ARGUMENT}",
    rf"-pass(?:in|out|word)? pass:{_ARGUMENT}",
    rf"machine \S{{1,128}}+\s{{1,16}}+login \S{{1,128}}+\s{{1,16}}+password {_ARGUMENT}",
    rf"""echo (?:-n )?{_ARGUMENT}\\*+["']? ?\|{_LATER}{_READS_A_SECRET}""",
    rf"secret set \S{{1,128}}+ (?:--body|-b) {_ARGUMENT}",
    rf"""echo ["']?\w{{1,32}}+:{_ARGUMENT}["']? ?\| ?(?:sudo )?chpasswd""",
    rf"IDENTIFIED (?:WITH \w{{1,32}}+ )?BY {_QUOTED}",
    rf"identified (?:with \w{{1,32}}+ )?by {_QUOTED}",
    rf"PASSWORD {_QUOTED}",
    rf"ConvertTo-SecureString (?:-String )?{_QUOTED}",
    rf"""uth ?(?:= ?)?\(["'][^"'\n]{{1,64}}+["'], ?{_QUOTED}\)""",
    rf"""\.login\(["'][^"'\n]{{1,64}}+["'], ?{_QUOTED}\)""",
    r":(?P<secret>[^\s:/]{3,128})@tcp\(",
    r":5432:[\w*-]{1,64}+:[\w.-]{1,64}+:(?P<secret>\S{3,128}+)",
)
# What stands in one of these is a token only if it looks generated.
_TOKEN_PLACES = (
    r"earer (?P<secret>[\w.~+/|-]{12,}+=*+)",
    r"""uthorization[\\"'\]:=, ]{1,8}+(?:[\w-]{3,16}+ )?(?P<secret>[\w.~+/|:-]{12,1024}+=*+)""",
    r"Basic (?P<secret>[A-Za-z0-9+/]{12,}+=*+)",
    r"://(?P<secret>[\w-]{20,256}+)(?::[\w-]{0,32}+)?@(?=\w)",
    r"""curl\b[^\n]{0,240}? (?:-u|--user) ["']?(?P<secret>[\w-]{20,256}+):["'\s]""",
    r"hooks\.slack\.com/[a-z]{1,12}+/(?P<secret>[\w/]{20,}+)",
    r"hooks?/(?:[\w@-]{1,80}+/){0,4}(?P<secret>[\w-]{24,}+)(?![\w./-])",
    r":(?<=\d{8}:)(?P<secret>AA[\w-]{30,}+)",
    r"(?:sig|Signature|signature|code)=(?<![^?&;-]sig=)(?<![^?&;]code=)(?P<secret>[\w%+/-]{20,1024}+=*+)",
)
_PASSWORDS = [re.compile(place) for place in _PASSWORD_PLACES]
_TOKENS = [re.compile(place) for place in _TOKEN_PLACES]

_COOKIES = re.compile(r"""ookie[\\"']{0,4}+[:= ][\\"' ]{0,4}+(?P<jar>[^\n"']{1,8192}+)""")
_COOKIE = re.compile(r"=(?P<secret>[\w%.+/|:~-]{12,}+=*+)")
_KUBERNETES_SECRET = re.compile(r"kind: Secret\b")
_KUBERNETES_DATA = re.compile(r"(?:data|Data):\s*?(?P<lines>(?:\n[ \t+]++[\w.-]++: [^\n]++)++)")
_KUBERNETES_VALUE = re.compile(r""": ["']?(?P<secret>[A-Za-z0-9+/]{8,}+=*+)["']?$""", re.MULTILINE)


def in_known_places(text: str) -> Iterator[Found]:
    """Finds passwords and tokens by what stands around them."""
    for place in _PASSWORDS:
        for match in place.finditer(text):
            if not is_stand_in(match["secret"]):
                yield Found.of(Category.PASSWORD, match, "secret")
    candidates = [match for place in _TOKENS for match in place.finditer(text)]
    for header in _COOKIES.finditer(text):
        candidates += _COOKIE.finditer(text, *header.span("jar"))
    for match in candidates:
        if _looks_generated(match["secret"]):
            yield Found.of(Category.TOKEN, match, "secret")
    yield from _in_kubernetes_secrets(text)


def _looks_generated(value: str) -> bool:
    if is_stand_in(value):
        return False
    return is_random(value) or (len(value) >= 24 and value.isalnum() and has_letters_and_digits(value))


def _in_kubernetes_secrets(text: str) -> Iterator[Found]:
    """Finds the values in the manifests of Kubernetes Secrets."""
    # All the data of a Secret is secret, whatever its names are.
    if not _KUBERNETES_SECRET.search(text):
        return
    start = 0
    for manifest in text.split("\n---"):
        end = start + len(manifest)
        if _KUBERNETES_SECRET.search(manifest):
            for data in _KUBERNETES_DATA.finditer(text, start, end):
                for value in _KUBERNETES_VALUE.finditer(text, *data.span("lines")):
                    if is_random(value["secret"]):
                        yield Found.of(Category.TOKEN, value, "secret")
        start = end + len("\n---")
