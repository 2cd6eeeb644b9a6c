"""Finds what names a person: email addresses, accounts, and the names of authors."""

import re
from collections.abc import Iterator

from lapse.redact.found import Category, Found, Private

_DOMAIN = re.compile(r"(?:@|%40)(?P<domain>(?:[A-Za-z0-9-]{1,63}+\.){1,8}(?P<top>[A-Za-z]{2,24}+))(?![\w(-])")
_MAILBOX_REVERSED = re.compile(r"(?:(?![0-9A-F]{2}%)[\w.+-]){1,64}(?<=[^\W_])", re.ASCII)
# After `@` may also come a decorator, a matrix, a package's version or a file. Two letters are a country.
_TOP_LEVEL = re.compile(
    r"(?!js|ts|py|md|sh|rs|rb)[a-z]{2}|com|org|net|edu|gov|mil|int|info|biz|dev|app|xyz|tech|cloud|email|online"
    r"|site|store|shop|pro|team|studio|agency|digital|systems|solutions|company|group|network|works|software"
    r"|design|health|media|space|world|live|club|blog|local|lan|internal|corp",
    re.IGNORECASE,
)
_NO_PERSON = re.compile(r"^(?:git|no-?reply|self\.\w+)@|[@.]example\.(?:com|org|net)$|@self\.", re.IGNORECASE)
_SECRET_IN_A_URL = re.compile(r"://(?:[^\s/:]*+:[^\s/]*+|[\w-]{20,}+)$")

_PART = r"[^\W\d_][\w'’.-]{0,30}"
_ANY_NAME = rf"(?P<name>{_PART}(?: {_PART}){{0,3}})"
_FULL_NAME = r"(?P<name>[A-Z][^\W\d_]{1,30}+(?: [A-Z][\w.-]{0,30}+){1,3}+)"
_AUTHORS = [
    re.compile(place)
    for place in (
        rf"Author: {{1,8}}+{_ANY_NAME} <",
        rf"Author: {{1,8}}+{_FULL_NAME}(?=\n|$)",
        rf"Commit(?:ter)?: {{1,8}}+{_ANY_NAME} <",
        rf"From: {_ANY_NAME} <",
        rf"-[Bb]y: {_ANY_NAME} <",
        rf"""author(?:s = \[|": | = )["']{_ANY_NAME} <""",
        rf"Git user: {_ANY_NAME}(?=\n|$)",
        rf"""user\.name \\?["']{_ANY_NAME}\\?["']""",
        rf"user\.name={_FULL_NAME}",
        rf"""GIT_(?:AUTHOR|COMMITTER)_NAME=["']?{_FULL_NAME}""",
    )
]
_NO_PERSONS_ADDRESS = re.compile(r"no-?reply@|[^>\n]{0,64}@example\.|[^@\n]{0,64}>")

_SLASH = r"(?:\\{0,8}+/|\\{1,8}+|%2[Ff]|%5[Cc])"
_IN_A_PATH = rf"(?P<name>\w(?:[\w.-]{{0,62}}\w)?(?:(?: |%20)[A-Z]\w{{1,32}}+(?={_SLASH}))?)"
_HOME_PATHS = {folder: re.compile(folder + _SLASH + _IN_A_PATH) for folder in ("home", "Users", "users")}
_ON_A_DRIVE = re.compile(
    rf"(?:(?:\b|%2F)[A-Za-z](?::|%3[Aa]){_SLASH}{{1,2}}|/(?:mnt/|cygdrive/)?[a-z]/(?=U))[Uu]sers$"
)
_MOUNT = (
    r"/(?:var|usr|export|mnt|[Dd]ata|nfs|Volumes/[\w ]+)|://(?:file|[\w-]+\+[\w.-]+)?|wsl[$.\w]*\\+[\w.-]+"
)
_AT_THE_ROOT = re.compile(
    rf"(?:^|[^\w.~@}})\]*/\\-]|%3[AD]|\s-[A-Z]|(?:^|\s)[ab+@-]|(?:\.\./){{2}}\.\.|{_MOUNT})"
    rf"{_SLASH}(?:home|Users)$"
)
_IN_A_ROUTE = re.compile(
    r"(?:\b(?:GET|POST|PUT|PATCH|DELETE|HEAD)|\b(?:get|post|put|patch|delete|use|all|fetch|push|goto|visit)\("
    r"|(?i:route|mapping|navigate|redirect|handle|url)\w*\(|Route path="
    r"""|\b(?:href|url|route|endpoint)\W{0,2}[=:]|\b(?:to|action|link)(?:=|: (?=["'])))"""
    r"""[\s\\"'`{\[]*/(?:home|Users)$"""
)
_LEADS_TO_A_FILE = re.compile(r"(?:/[\w-]{1,64}+){0,12}+(?:(?<=\w)\.(?!html)|/\.)[A-Za-z]")
_SPEAKS_OF_FOLDERS = re.compile(r'(?i:home|cwd|pwd|dir|folder|root|prefix|cd |ls )|Path|"path"')
_DASHED_HOME = re.compile(r"-(?:home|Users)-(?P<name>[A-Za-z][A-Za-z0-9]{0,63}+)-(?=(?P<rest>[\w-]{0,200}+))")
_BEFORE_DASHED_HOME = re.compile(r"(?:^|[^\w-]|[/\\]-|\b[A-Z]-|-mnt-[a-z])$")
_A_PAGE = re.compile(
    r"index|dashboard|search|about|profile|settings|log(?:in|out)|list|create|new|edit|update|delete|details?|me"
    r"|feed|main|page|overview|welcome|contact|components?|\d+|.*\.(?:html?|php|aspx?|[jt]sx?|css|vue|py|md|json)",
    re.IGNORECASE,
)

_ACCOUNT = r"[A-Za-z_][\w.-]{0,31}+"
_ACCOUNT_PLACES = [
    re.compile(place)
    for place in (
        rf"r[w-][xsS-](?:[r-][w-][xsStT-]){{2}}[@+.]? {{1,8}}+\d{{1,6}}+ {{1,8}}+(?P<name>{_ACCOUNT}) "
        rf"{{1,32}}+(?:(?P<group>{_ACCOUNT}) {{1,32}}+)?\d",
        rf"""USER(?<!\wUSER)(?:NAME)?=["']?(?P<name>{_ACCOUNT})["']?(?=\s|$)""",
        rf"SUDO_USER=(?P<name>{_ACCOUNT})",
        rf"LOGNAME=(?P<name>{_ACCOUNT})",
        rf"uid=\d{{1,10}}+\((?P<name>{_ACCOUNT})\)",
        rf"ssh (?:-\S{{1,64}}+ (?:[^\s@-][^\s@]{{0,128}}+ )?){{0,4}}(?P<name>{_ACCOUNT})@",
        rf"pytest-of-(?P<name>{_ACCOUNT})",
        rf"/(?:run/media|var/mail)/(?P<name>{_ACCOUNT})",
    )
]
_PROMPT = re.compile(
    r"@[A-Za-z][\w.-]{0,63}+(?::[~/][^\s$#]{0,200}+[$#]| [^\s%\]]{1,64}+(?: %|\][$#])| MINGW)(?!\S{3})"
)
_ACCOUNT_REVERSED = re.compile(r"[\w.-]{1,32}+(?<=[A-Za-z])")
# The accounts of systems, services and examples.
_NOBODY = re.compile(
    r"_.*|(?:user|name|person)\d*|(?:user|your|my)[_-]?(?:user)?(?:name)?|you|me|someone|foo|example|x+|root"
    r"|wheel|staff|users|admin(?:istrator)?|shared|public|default|guest|nobody|nogroup|daemon|system|bin|sys|adm"
    r"|www(?:-data)?|linuxbrew|postgres|mysql|redis|nginx|docker|git|ec2-user|unknown",
    re.IGNORECASE,
)


def addresses(text: str) -> Iterator[Found]:
    """Finds email addresses."""
    # Works back from each `@`, which is much faster than trying an address at every word.
    if "@" not in text and "%40" not in text:
        return
    for domain in _DOMAIN.finditer(text):
        at = domain.start()
        mailbox = _MAILBOX_REVERSED.match(text[max(0, at - 67) : at][::-1])
        if not mailbox or not _TOP_LEVEL.fullmatch(domain["top"]):
            continue
        start = at - mailbox.end()
        address = f"{text[start:at]}@{domain['domain']}"
        if not (_NO_PERSON.search(address) or _SECRET_IN_A_URL.search(text[max(0, at - 200) : at])):
            yield Found(start, domain.end(), Private(Category.EMAIL, address))


def authors(text: str) -> Iterator[Found]:
    """Finds people's names in commits, mail headers and Git's settings."""
    for place in _AUTHORS:
        for match in place.finditer(text):
            is_nobody = _NOBODY.fullmatch(match["name"].split()[0]) or match["name"].startswith("Test")
            if not (is_nobody or _NO_PERSONS_ADDRESS.match(text, match.end())):
                yield Found.of(Category.PERSON, match, "name")


def accounts(text: str) -> Iterator[Found]:
    """Finds the names of people's accounts, in home paths and in the output of commands."""
    for found in (*_in_home_paths(text), *_in_output(text)):
        if not _NOBODY.fullmatch(found.private.value):
            yield found


def _in_home_paths(text: str) -> Iterator[Found]:
    for folder, path in _HOME_PATHS.items():
        for match in path.finditer(text):
            if _is_a_home(text[max(0, match.start() - 40) : match.start()], folder, match):
                yield Found.of(Category.ACCOUNT, match, "name")
    # Agents name their folders after the project's path, with a dash for each slash.
    for match in _DASHED_HOME.finditer(text):
        before = text[max(0, match.start() - 6) : match.start()]
        if _BEFORE_DASHED_HOME.search(before) or (before.endswith("-") and match["rest"].endswith("--")):
            yield Found.of(Category.ACCOUNT, match, "name")


def _is_a_home(before: str, folder: str, path: re.Match[str]) -> bool:
    """Whether a path such as /home/NAME is a home folder."""
    # A web application's routes look the same, but for their words and what stands around them.
    if _ON_A_DRIVE.search(before + folder):
        return True
    if not _AT_THE_ROOT.search(before + folder) or _A_PAGE.fullmatch(path["name"]):
        return False
    text, end = path.string, path.end()
    if _IN_A_ROUTE.search(before + folder):
        return bool(_LEADS_TO_A_FILE.match(text, end))
    is_all_of_a_string = before.endswith(('"/', "'/")) and text.startswith(('"', "'", '\\"'), end)
    return folder == "Users" or not is_all_of_a_string or bool(_SPEAKS_OF_FOLDERS.search(before))


def _in_output(text: str) -> Iterator[Found]:
    """Finds accounts in a listing of files, the environment, `id` and a shell's prompt."""
    for place in _ACCOUNT_PLACES:
        for match in place.finditer(text):
            yield Found.of(Category.ACCOUNT, match, "name")
            if match.groupdict().get("group") == match["name"]:
                yield Found.of(Category.ACCOUNT, match, "group")
    for prompt in _PROMPT.finditer(text):
        at = prompt.start()
        name = _ACCOUNT_REVERSED.match(text[max(0, at - 33) : at][::-1])
        if name:
            yield Found(at - name.end(), at, Private(Category.ACCOUNT, name[0][::-1]))
