"""What every text goes through before it is queued or searched with."""

from turnkeep.fence import strip_blocks
from turnkeep.redaction import redact
from turnkeep.text import ELLIPSIS, storable

MAX_CHARACTERS = 100_000
"""The most that is kept of a question, a reply or a note."""

# Redaction sees this much beyond a cut, so that it never meets half of a secret.
_MARGIN = 16_000


def scrub(text: str) -> tuple[str, bool]:
    """The text without blocks or secrets, and whether its middle had to be cut out."""
    text = strip_blocks(storable(text)).strip()
    if len(text) <= MAX_CHARACTERS:
        return redact(text), False
    half = MAX_CHARACTERS // 2 - 2
    start = redact(text[: half + _MARGIN])[:-_MARGIN]
    end = redact(text[-half - _MARGIN :])[_MARGIN:]
    return f"{start[:half]} {ELLIPSIS} {end[-half:]}", True
