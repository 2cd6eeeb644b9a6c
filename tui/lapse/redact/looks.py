"""Tells by its look whether a value was generated, or only stands in for a secret."""

import re

_RUN = re.compile(r"[A-Z]?[a-z]++|[A-Z]+(?![a-z])|[0-9]++")
_PRONOUNCEABLE = re.compile(r"(?=.{3})(?:[^aeiouy]{0,4}+[aeiouy]{1,3}+)++[^aeiouy]{0,4}+", re.IGNORECASE)
_ENOUGH_TO_JUDGE = 200
# A run in a random string is about 2 characters long, and a word in a name 3 or more.
_SHORTEST_MEAN_WORD = 2.8

_STAND_IN = re.compile(
    r"""
      # A variable or a template
      \$[{(] | \$[A-Z_]+\d*(?![a-z\d]) | \$[a-z_][A-Za-z_]*\d?(?:$|[-:.\[]) | \$\d$
    | [#%]?\{ | %[(s] | %\w+%$ | <[\w%<] | \[[\w .-]*\]?$ | \(\w+[ )] | @\w+@$ | __\w+__$ | !\w+$
      # Where the secret is kept
    | (?:~|\.\.?)/ | /[a-z_.-]+(?:/|$) | [A-Z]:\\ | [a-z]+:// | arn:
      # A pattern
    | \^.*[\[(] | \\[a-zA-Z] | .*\[(?:\^|a-z|A-Z|0-9)
      # A mask
    | .*(?:\*\*\*|\.\.\.|…|•|xxxx|XXXX|\$\{|\{\{) | (?i:x+|\W+)$
      # An address, a limit, a message's key
    | 0x[0-9a-fA-F]{1,40}$ | (?:min|max):\d | [a-z]+(?:\.[a-z_]+){2,}$
      # An algorithm
    | (?i:sha|md|base|argon|bcrypt|scrypt|pbkdf|utf|aes|oauth)-?\d{1,3}(?:i?d?$|[_-][a-z])
      # A request to fill it in
    | (?i:your|enter[ _-]|insert[ _-]|replace[ _-]?(?:me|with|this)|change[ _-]?(?:me|it|this))
    """,
    re.VERBOSE,
)
# The types, settings and factory defaults that are found where a secret could be.
_STOCK = re.compile(
    r"(?:none|null|nil|undefined|true|false|yes|string|text|bytes|bool(?:ean)?|number|object|varchar|unknown"
    r"|required|optional|nullable|sometimes|hidden|hashed|encrypted|masked|redacted|disabled|enabled|inherit"
    r"|include|omit|same-origin|read|write|empty|missing|unset|invalid|wrong|value|default|example|placeholder"
    r"|dummy|test(?:ing)?|admin|root|guest|user|pass(?:word|wd)?|secret|token|bearer|basic|postgres|mysql|redis)"
    r"(?:$|[|(,\[])",
    re.IGNORECASE,
)


def is_random(value: str) -> bool:
    """Whether it changes between cases and digits too often for a name, or cannot be pronounced."""
    runs = _RUN.findall(value[:_ENOUGH_TO_JUDGE])
    words = [run for run in runs if run.isalpha()]
    letters = sum(map(len, words))
    if len(runs) >= 4 and len(words) >= 2 and sum(map(len, runs)) < _SHORTEST_MEAN_WORD * len(runs):
        return True
    return letters >= 4 and 2 * sum(len(word) for word in words if _PRONOUNCEABLE.fullmatch(word)) < letters


def has_letters_and_digits(value: str) -> bool:
    return bool(re.search(r"\d", value) and re.search("[A-Za-z]", value))


def is_stand_in(value: str) -> bool:
    """Whether a value only stands for a secret: a variable, a template, a path, a mask or a stock word."""
    head = value[:_ENOUGH_TO_JUDGE]
    return bool(_STAND_IN.match(head) or _STOCK.match(head))
