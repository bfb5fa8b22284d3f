"""Noticing statements that the English rules cannot read."""

import re

from turnkeep.profile.fact import Category
from turnkeep.profile.wording import WORD, Rule, word_set

_ENGLISH = word_set(
    """the and you your that this with what how why who when where which are have has not but from
    about can could would should please it its they them there some any more make give tell write
    list show explain help thanks thank good great yes okay one two like need want get use find best
    new now then than out into our his she does did been were just very code create i'm it's don't
    that's let's what's if up hello nice cool sounds sure thing never always again yeah wow hey too
    much many only over after before each other such well time day people know think see look take
    love keep work way first last next here those these without between through because"""
)
# English too, but they prove it only where nothing speaks for another language.
_SHARED = word_set("a i in on of is my me to be or by at we for all her he was so no an as do am")
_ENGLISH_ENDING = re.compile(
    r"[a-z]{3}(?:ing|tions?|ed|ly|ness|ity|ful|ous|ght|'s|n't)$|(?:ck|ook|ps|nt|ll|mmy)s?$"
)
_ENGLISH_I = re.compile(r"\bI\b")
_FOREIGN = word_set(
    """und ist nicht ein eine der das mit auf für bin habe les des une est et pas avec dans pour
    suis el los las una que por para con del muy pero en de la le um uma com não em il di che gli
    het een niet voor och är att inte og ikke på ja ei się nie jest bir ve için çok dan yang tidak
    ang mga ng sa na ya wa kwa và của là không"""
)
_FIRST_PERSON = Rule(
    r"\b(?:ich|meine?|je|j'\w+|mon|soy|tengo|vivo|estoy|gustan?|llamo|trabajo|mis?|eu|sou|tenho"
    r"|moro|meu|minha|sono|mio|mia|abito|lavoro|\w+yorum"
    r"|ik|mijn|jag|jeg|minä|olen|asun|jestem|mieszkam|benim|saya"
    r"|aku|tôi|ako|mimi|я|меня|мой|моя|мне|أنا|אני|είμαι)\b|[我私僕俺]|저는|나는|제 |मैं|मुझे|मेर|ฉัน|ผม"
)
_HEALTH = Rule(
    r"al{1,2}[eé]rg|alerj|uczul|аллерг|алерг|过敏|過敏|アレルギー|알레르기|حساسية|एलर्जी"
    r"|diab[eèé]t|диабет|糖尿病|당뇨|\basth?ma|астм|哮喘|喘息|[eé]pil[eé]p|эпилеп|c[eé]l[ií]a[cq]|zöliak"
    r"|embarazada|enceinte|schwanger|grávida|incinta|беремен|怀孕|妊娠"
)
_OTHER_SCRIPT = re.compile(r"[^\W\d_a-z\u00c0-\u024f\u1e00-\u1eff]")
_TECHNICAL = re.compile(r"[=<>{}\[\]_\\/|@\ufffc]|\w[.(]\w")
_QUESTION_END = ("?", "？", "؟", "吗", "吗。", "か。")
_CLAUSE_MARKS = "¿,，、،"
_ENOUGH_UNKNOWN_WORDS = 3


def foreign_statement(sentence: str) -> tuple[int, Category] | None:
    """How much of a sentence is a statement in another language, and how personal it seems."""
    asks = sentence.rstrip().endswith(_QUESTION_END)
    if asks:
        opening = sentence.find("¿")
        end = opening if opening >= 0 else max(map(sentence.rfind, _CLAUSE_MARKS))
        sentence = sentence[: max(end, 0)].rstrip(" " + _CLAUSE_MARKS)
    lower = sentence.lower()
    personal = _FIRST_PERSON.search(lower) is not None
    if (asks and not personal) or not _is_foreign(sentence, lower, personal):
        return None
    if personal and _HEALTH.search(lower):
        return len(sentence), "safety"
    return len(sentence), "foreign_personal" if personal else "foreign"


def _is_foreign(sentence: str, lower: str, personal: bool) -> bool:
    if not lower.isascii() and len(_OTHER_SCRIPT.findall(lower)) >= max(4, len(lower) // 5):
        return True
    # Names belong to no language.
    written = WORD.findall(sentence)
    words = [word.lower() for word in written[:1]] + [w for w in written[1:] if w.islower()]
    if len(written) < (2 if personal else 3) or _TECHNICAL.search(lower):
        return False
    english = sum(word in _ENGLISH or bool(_ENGLISH_ENDING.search(word)) for word in words)
    english += len(_ENGLISH_I.findall(sentence))
    foreign = personal + sum(word in _FOREIGN or not word.isascii() for word in words)
    if foreign:
        return foreign > 2 * english
    return not english and _SHARED.isdisjoint(words) and len(words) > _ENOUGH_UNKNOWN_WORDS
