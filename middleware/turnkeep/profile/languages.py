"""Noticing statements that the English rules cannot read."""

import re

from turnkeep.profile.fact import Category
from turnkeep.profile.wording import WORD, word_set

# Words shared with other languages, such as "a", "in", "me" and "was", prove nothing.
_ENGLISH = word_set(
    """the and you your that this with what how why who when where which are have has not but for
    from about can could would should please it its they them there some any more make give tell
    write list show explain help thanks thank good great yes okay one two all like need want get
    use find best new now then than out into our his she does did been were just very code create
    i'm it's don't that's let's what's of is my to be or by if at up we hello nice cool sounds"""
)
_ALSO_FOREIGN = word_set("of is my to be or by at we for all her")
_ENGLISH_ENDING = re.compile(r"[a-z]{3}(?:ing|tions?|ed|ly|ness|ity|ful|ous|ght)$")
_FIRST_PERSON = re.compile(
    r"\b(?:ich|meine?|je|j'\w+|mon|yo|soy|tengo|vivo|estoy|gustan?|llamo|mis?|eu|sou|tenho|moro|meu"
    r"|minha|sono|ho|mio|mia|abito|ik|mijn|jag|jeg|minä|olen|jestem|mam|mieszkam|ben|benim|saya|aku"
    r"|tôi|ako|mimi|я|меня|мой|моя|мне|أنا|אני|είμαι)\b|[我私僕俺]|저는|나는|제 |मैं|मुझे|मेर|ฉัน|ผม"
)
_OTHER_SCRIPT = re.compile(r"[^\W\d_a-z\u00c0-\u024f\u1e00-\u1eff]")
_TECHNICAL = re.compile(r"[=<>{}_\\/|@\ufffc]|\w[.(]\w")


def foreign_category(sentence: str) -> Category | None:
    """Sort a statement that is not in English by whether it seems to be about its speaker."""
    lower = sentence.lower()
    if lower.rstrip().endswith(("?", "？", "؟", "吗", "吗。", "か。")):
        return None
    personal = _FIRST_PERSON.search(lower)
    if lower.isascii() or len(_OTHER_SCRIPT.findall(lower)) < max(4, len(lower) // 5):
        words = [word for word in WORD.findall(lower) if not word[0].isdigit()]
        if len(words) < (2 if personal else 3) or _TECHNICAL.search(lower):
            return None
        english = sum(
            (0.4 if word in _ALSO_FOREIGN and (personal or not lower.isascii()) else 1)
            for word in words
            if word in _ENGLISH or _ENGLISH_ENDING.search(word)
        )
        if english > len(words) * 0.15 or lower.startswith(("i ", "i'")):
            return None
    return "foreign_personal" if personal else "foreign"
