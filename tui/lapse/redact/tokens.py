"""Finds the secrets that can be told by their own shape: issued tokens, password hashes and private keys."""

import re
from collections.abc import Iterator

from lapse.redact.found import Category, Found, Private
from lapse.redact.looks import is_random

_LONG_WORD = re.compile(r"[\w.-]{20,}+", re.ASCII)
_ISSUED = re.compile(
    r"""(?:(?<![A-Za-z0-9])|(?<=%[0-9A-F]{2}))(?:
      sk-(?=[\w-]{0,100}?[A-Za-z0-9]{16})[\w-]{20,}+
    | [sr]k_(?:live|test)_\w{20,}+ | whsec_\w{24,}+
    | gh[pousr]_\w{30,}+ | github_pat_\w{30,}+ | gl(?:pat|rt|dt|ptt|cbt|sa|c)[_-][\w-]{20,}+
    | A[KS]IA[A-Z0-9]{16}\b | AIza[\w-]{35} | GOCSPX-[\w-]{20,}+ | ya29\.[\w.-]{30,}+
    | xox[a-z]-[\w-]{16,}+ | xapp-\d[\w-]{20,}+ | hv[sbr]\.[\w-]{24,}+ | dp\.(?:st|pt|sa|ct)\.[\w.-]{30,}+
    | (?:xai-|pplx-|gsk_|hf_|npm_|r8_|key-|dapi|do[opr]_v1_|shp(?:at|ss|ca|pa)_|sbp_|ntn_)[A-Za-z0-9]{30,}+
    | (?:pypi-AgE|ATATT|sntry[su]_|nvapi-|tskey-[a-z]{3,8}-|PMAK-|xkeysib-|figd_|sq0(?:atp|csp)-)[\w-]{20,}+
    | SG\.[\w-]{16,32}+\.[\w-]{32,}+ | AGE-SECRET-KEY-[A-Z0-9]{50,}+
    | (?<![_-])eyJ[\w-]{8,}+\.[\w-]{8,}+(?:\.[\w-]++){0,3}+
    )""",
    re.ASCII | re.VERBOSE,
)
# Most issuers follow one custom: their own name, a word for the sort of token, and a random tail.
_CUSTOMARY = re.compile(
    r"(?:[a-z0-9]{2,12}+[_-]){0,2}(?:pat|api|key|tok|token|secret|sk|live|prod)[_-](?:[a-z0-9]{1,8}+[_-])?"
    r"(?P<tail>[A-Za-z0-9]{20,}+)[\w-]*+",
    re.ASCII,
)
_UNLABELLED = re.compile(r"(?:(?P<prefix>[a-z][a-z0-9]{1,9}+)[_-])?(?P<tail>[A-Za-z0-9]{32,100}+)")
_PREFIX_OF_AN_ID = re.compile(r"\w*toolu|call|msg|req|resp|chatcmpl|gen|run|file|thread|asst|sha\d+|pk")
_NAME_OF_AN_ID = re.compile(
    r"(?:id|hash|sha\d*|sum|digest|etag|nonce|signature|address|cursor|data|content|pub(?:lic)?_?key)\W*$",
    re.I,
)
_PUBLIC_KEY_OR_ALPHABET = re.compile(r"^AAAA[BCE]|bcdefg|BCDEFG")
_GLUE = frozenset("+/\\$#@")

_PASSWORD_HASH = re.compile(r"\$(?:2[abxy]|[156y]|apr1|argon2(?:id?|d)|scrypt)\$[\w./+=,$]{20,}+", re.ASCII)

_KEY_BLOCK = re.compile(
    r"-----BEGIN [A-Z0-9 ]{0,24}PRIVATE KEY[A-Z ]{0,8}-----(?P<body>(?:[^-]|-(?!----)){0,16000}+)"
)
_PUTTY_BLOCK = re.compile(
    r"Private-Lines: \d{1,3}(?P<body>[\sA-Za-z0-9+/=]*?)(?=Private-|[^\sA-Za-z0-9+/=]|$)"
)
_KEY_LINE = re.compile(r"[A-Za-z0-9/][A-Za-z0-9+/]{39,}+=*+")
_LAST_KEY_LINE = re.compile(r"""(?<![\w+/])\+?([A-Za-z0-9/][A-Za-z0-9+/]{1,38}+=*+)(?=[\r\n"']| ?$)""")
_LONGEST_KEY_HEADING = 400


def tokens(text: str) -> Iterator[Found]:
    """Finds issued tokens and password hashes."""
    for word in _LONG_WORD.finditer(text):
        start, end = word.start(), word.start() + len(word[0].rstrip("."))
        for issued in _ISSUED.finditer(text, start, end):
            yield Found.of(Category.TOKEN, issued)
        if _is_of_an_unknown_issuer(text, start, end):
            yield Found(start, end, Private(Category.TOKEN, text[start:end]))
    for hashed in _PASSWORD_HASH.finditer(text):
        yield Found.of(Category.PASSWORD, hashed)


def _is_of_an_unknown_issuer(text: str, start: int, end: int) -> bool:
    """Whether a word looks like a key, though it has no known prefix."""
    # Hashes are in one case, and encoded data is longer or glued to more, so neither is taken for a key.
    customary = _CUSTOMARY.fullmatch(text, start, end)
    if customary:
        return is_random(customary["tail"])
    word = _UNLABELLED.fullmatch(text, start, end)
    if not word or _PREFIX_OF_AN_ID.fullmatch(word["prefix"] or ""):
        return False
    before, after, tail = text[max(0, start - 24) : start], text[end : end + 1], word["tail"]
    if before[-1:] in _GLUE or after in ("+", "/", "=") or _NAME_OF_AN_ID.search(before):
        return False
    if _PUBLIC_KEY_OR_ALPHABET.search(tail):
        return False
    is_a_line_of_base64 = len(tail) in (60, 64, 76) and after in ("\r", "\n") and before.endswith(("\n", " "))
    has_all_sorts = all(re.search(sort, tail) for sort in ("[a-z]", "[A-Z]", "[0-9]", "[g-wyzG-Z]"))
    return has_all_sorts and not is_a_line_of_base64 and is_random(tail)


def private_keys(text: str) -> Iterator[Found]:
    """Finds private keys, each line apart, so that a numbered listing or a patch keeps its shape."""
    for block in (*_KEY_BLOCK.finditer(text), *_PUTTY_BLOCK.finditer(text)):
        start, end = block.span("body")
        lines = list(_KEY_LINE.finditer(text, start, end))
        if not lines or lines[0].start() > start + _LONGEST_KEY_HEADING:
            continue
        key = Private(Category.KEY, "".join(line[0] for line in lines))
        for line in lines:
            yield Found(*line.span(), key)
        if text.startswith(("-----END", "Private-MAC"), end):
            for short in _LAST_KEY_LINE.finditer(text, lines[-1].end(), end):
                yield Found(*short.span(1), key)
