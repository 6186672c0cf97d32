"""What a secret looks like. Each pattern takes linear time, since users write the text."""

import re
from collections.abc import Iterable

REDACTED = "[REDACTED]"

_KEY_FRAGMENTS = (
    *("authorization", "proxyauth", "cookie", "accesstoken", "refreshtoken", "idtoken"),
    *("bearertoken", "apikey", "secret", "password", "credential", "connectionstring"),
    *("sharedaccesssignature", "sas", "privatekey"),
)
_NAMES = (
    "authorization|cookie|access token|refresh token|id token|api key|client secret|password"
    "|credential|connection string|shared access signature|private key"
)
_ANY_NAME = _NAMES.replace(" ", "[-_ ]?")
_LONGEST_WORDS = " ".join(max(name.split(), key=len) for name in _NAMES.split("|"))
_SPACE = r"(?u:\s)"  # Pasted text has no-break spaces.
_QUOTED_KEY = re.compile(r"""(?=["']([\w .-]{1,128}+)\\*+["']\s*+:)""")
# Each pattern has signs, one of which is in any match, and which are far cheaper to look for.
_VALUES = [
    (signs.split(), re.compile(pattern, re.ASCII | re.DOTALL))
    for signs, pattern in (
        ("bearer", rf"(?i)\bBearer{_SPACE}++[\w+/=.~-]{{8}}"),
        ("basic", rf"(?i)\bBasic{_SPACE}++[a-z0-9+/=]{{8}}"),
        ("eyj", r"(?<![\w-])(?=[\w-]*?eyJ[\w-]{8})[\w-]++\.[\w-]{8,}+\.[\w-]{8}"),
        ("=", rf"(?i)(?:Account|SharedAccess)Key{_SPACE}*+="),
        # Across lines too: as JSON they are one line, and the last scan would discard the event.
        ("=", r"(?i)\A(?>.*?(?:Endpoint|Server|Data Source)=)(?>.*?;).*?(?:Key|Password|Secret)="),
        ("=", r"(?i)(?:\A|[?&])(?:sig|se|sp|sv|srt|ss)="),
        ("-----", r"-----BEGIN (?:RSA |EC |OPENSSH )?PRIVATE KEY-----"),
        ("@", r"(?i)https?://[^\s/:@]++:[^\s/@]++@"),
        (_LONGEST_WORDS, rf"""(?i)(?:{_ANY_NAME})["']?{_SPACE}*+[:=]"""),
    )
]
_SIGNS = {sign for signs, _ in _VALUES for sign in signs}


def holds_secret(text: str) -> bool:
    lowered = text.lower()
    return any(map(lowered.__contains__, _SIGNS)) and any(
        any(sign in lowered for sign in signs) and pattern.search(text)
        for signs, pattern in _VALUES
    )


def quotes_secret_key(text: str, more_fragments: Iterable[str]) -> bool:
    """Tools give their results as JSON in a string, where no member is seen as one."""
    # The bar is in no fragment, so none is found across two keys.
    keys = "|".join(map(_plain, set(_QUOTED_KEY.findall(text))))
    return bool(keys) and _has_fragment(keys, more_fragments)


def names_secret(key: str, more_fragments: Iterable[str]) -> bool:
    return _has_fragment(_plain(key), more_fragments)


def _has_fragment(plain: str, more_fragments: Iterable[str]) -> bool:
    fragments = (*_KEY_FRAGMENTS, *filter(None, map(_plain, more_fragments)))
    return any(fragment in plain for fragment in fragments)


def _plain(key: str) -> str:
    return re.sub(r"[^a-z0-9]", "", key.lower())
