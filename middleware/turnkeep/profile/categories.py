"""Deciding whether a plain clause is a fact about its speaker, and of what kind."""

import re

from turnkeep.profile import vocabulary as v
from turnkeep.profile.fact import Category
from turnkeep.profile.wording import any_of

_REPLY_VERB = any_of(
    """answer reply respond write use give keep be include add show explain format speak talk address
    call refer put start end ask suggest recommend mention send provide cite avoid skip assume make
    apologi[sz]e say tell list convert correct remind check stick default sign offer bring sugarcoat"""
)
_FROM_NOW_ON = any_of(
    r"""from_now_on going_forward from_here_on in_(?:the_)?future(?=,|$|_please|_\w+_(?:me|your))
    by_default for_all_(?:future|your|my) in_(?:all|every)_(?:of_)?(?:your_|future_)?
    (?:answers?|repl(?:y|ies)|responses?) (?:whenever|every_time|any_?time|when)_(?:i_ask|you)""".replace(
        "?\n    (?:answers", "?(?:answers"
    )
)
_REPLIES = "(?:answers|replies|responses|explanations|messages)"
_STYLE = any_of(
    "emojis? bullet_points bullets markdown jargon disclaimers em_dashes preambles? small_talk spoilers"
)
_INSTRUCTION = re.compile(
    rf"(?:(?:can|could|would|will) you |i (?:want|need|would like) you to |you (?:should|must) )?"
    rf"(?:please )?(?:(?:always|never|do not ever|only ever|remember to always) {_REPLY_VERB}\b"
    r"|stop (?:using|adding|saying|calling|apologi[sz]ing|suggesting|asking|being|giving|ending)\b"
    rf"|(?:keep|make) (?:your |all |the )*{_REPLIES} |(?:no(?: more)?|do not use) {_STYLE}(?: ever)?$"
    r"|(?:do not|you can) call me |(?:call me|address me as|refer to me as) (?!an? |at |back|when|if"
    r"|on |in |later|tomorrow|crazy|old)"
    rf"|(?:only )?(?:(?:speak|talk|write) (?:to|with) me|answer me|reply|respond) (?:only )?in {v.LANGUAGE}$)"
    rf"|(?=.*\b{_FROM_NOW_ON}\b)(?:.*(?:, |\bplease |\byou |\bon |forward |future ))?"
    rf"(?:do not |always |never |only |no )?(?:{_REPLY_VERB}|{_STYLE})\b"
    rf"|i (?:prefer|like|want|hate|do not (?:like|want)) (?:\S+ ){{0,3}}(?:{_REPLIES}|{_STYLE})\b"
)
_HEALTH = re.compile(rf"\b{v.HEALTH}\b")
_CANNOT_TAKE = re.compile(r"i (?:can|must|should) not (?:eat|have|drink|take|digest|tolerate)\b")
_LEAD = r"(?:(?:now|currently|also|these days|nowadays|lately|today|tomorrow|tonight),? )*"
_SELF = re.compile(
    rf"{_LEAD}(i|we) (?:(?:now|currently|also|both|too|even|do(?! not| \w+ing)) )*(.+)"
)
_NOT = r"(?:(?:do not|no longer|never|always|only|rarely|seldom|hardly|exclusively|tend to|ever) )*"
_AM = r"(?:am|are|have (?:always |never |long )?been) (?:(?:not|no longer|now|also|currently|only|so|too|more|that) )*"
_NO_POINTER = rf"(?! {v.POINTER}\b)"

# Read in order against what follows "I". The first match decides, and None means no fact.
_PREDICATES: tuple[tuple[str, Category | None], ...] = (
    (
        rf"{_NOT}(?:{v.LIKES}|{v.DISLIKES}) (?:it when|when|things|how \w+ (?:tastes|feels))\b",
        "preference",
    ),
    (
        rf"(?:have |would )?{_NOT}(?:{v.LIKES}d?(?<!would like)(?<!would love)(?<![^s] liked)"
        rf"|{v.DISLIKES}d?|prefer(?:red)?|favou?r|avoid|refuse|value|prioriti[sz]e|insist on|oppose"
        rf"|object to|believe in|care (?:about|for)|steer clear|stay away|stick (?:to|with)|rather"
        rf"|try (?:not )?to (?:avoid|eat|buy|keep|stay|limit)|require|boycott)\b{_NO_POINTER} .",
        "preference",
    ),
    (
        r"(?:will|would) (?:never|only|not (?:ever )?(?:eat|buy|wear|use|watch|consider|go|stay|drive|travel|play|read|support|listen|date|fly|attend|purchase|visit))\b",
        "preference",
    ),
    (r"(?:always|never|only) (?:want|need|get|try|look|seek|order|keep|start)\b", "preference"),
    (
        rf"(?:find|consider|appreciate){_NO_POINTER} \S+ .*(?:ing|ful|ive|ous|able|ant|ent|ic|too \w+)\b",
        "preference",
    ),
    (
        r"(?:get|feel|become) (?:\w+ )?(?:(?:sea|car|air|motion ?)?sick|anxious|nauseous|dizzy|bored|overwhelmed|migraines|headaches|uncomfortable)\b(?! today| now|$)",
        "preference",
    ),
    (
        r"(?:can not|can only|must(?: not)?|have to|need to) (?:eat|drink|have|take|digest|tolerate|handle|swim|drive|afford|avoid|follow|wear|walk|hear|concentrate|focus|learn|travel)\b"
        + _NO_POINTER,
        "preference",
    ),
    (
        rf"do not want{_NO_POINTER} (?:any|to (?:eat|buy|own|wear|watch|live|travel|drive|support))",
        "preference",
    ),
    (rf"{_AM}{v.FEELING}\b{_NO_POINTER}", "preference"),
    (
        r"have (?:an? |no |zero )?(?:[\w-]+ ){0,2}(?:aversion|preference|fear|phobia|passion|dislike|distaste|interest|love|soft spot|sweet tooth|policy|objection|tolerance)\b",
        "preference",
    ),
    (
        rf"{_AM}(?:{v.TRAIT}\b|\d\d?(?:$|,| ?(?:years?|yo|y/o|now|and|[mf])\b)|(?:originally )?from |based |located |called |named |fluent |in my (?:\w+ )?\w+ties)",
        "identity",
    ),
    (
        rf"{_AM}(?:an?|the (?=\w+ (?:of|at) )) ?(?!bit\b|little\b|lot\b|tad\b|mess\b|idiot\b)\b\w",
        "identity",
    ),
    (
        rf"{_AM}(?:new to|on an? (?:[\w-]+ ){{1,2}}(?:diet|budget)|in (?:college|school|university|charge of)|responsible for|\d+ ?(?:cm|kg|ft|feet|lbs|'))",
        "detail",
    ),
    (
        rf"{_AM}(?:{v.PROJECT}\b{_NO_POINTER}|on (?:\w+ )?(?:leave|holiday|vacation|sabbatical))",
        "context",
    ),
    (
        r"(?:want|plan|hope|intend|aim|would like|would love) to (?:learn|become|lose|move|retire|quit|adopt|run a (?:half )?marathon)\b(?! (?:about|more|how|th))",
        "context",
    ),
    (r"(?:have )?(?:moved|relocated) (?!(?:back |from .{1,40} )?to |house|here|out|in\b)", None),
    (rf"(?:have )?{v.LIFE_EVENT}\b(?! (?:it|this|that|them|you)\b)", "detail"),
    (rf"{_NOT}(?:have|own)(?: got)? (?:[\w'-]+ ){{0,3}}{v.PASSING_THING}\b", None),
    (
        rf"{_NOT}have (?:got )?(?!to\b|been\b|not\b|never\b|no\b(?! (?:kids|children|car|pets))|{v.POINTER}\b|the\b|{v.PAST}\b|\w+en\b(?<!seven)(?<!ten))\w",
        "detail",
    ),
    (
        rf"{_NOT}(?:live|reside|work|speak|go by|come from|study|teach)\b(?! (?:it|this|that|out)\b) .",
        "identity",
    ),
    (
        rf"{_NOT}(?:am|are|is|have|can|could|will|would|shall|should|may|might|must|and|or|in|to|not|do|a|of|the|for|{v.TALK}|{v.PAST}|\w+ing(?<!sing)(?<!bring))\b",
        None,
    ),
    (
        rf"(?:do not|no longer|never) [a-z]{{3,}}$|{_NOT}[a-z]{{2,}}\b{_NO_POINTER} .|(?:smoke|vape|knit|paint|swim|run)$",
        "detail",
    ),
)
_PREDICATE_RULES = tuple((re.compile(pattern), category) for pattern, category in _PREDICATES)
_WE_VERB = re.compile(
    rf"{_NOT}(?:live|use|own|prefer|run|deploy|keep|eat|are (?:{v.TRAIT}|{v.PROJECT}|based)|(?:have )?{v.LIFE_EVENT}|have (?:\w+ ){{1,2}}{v.RELATION})\b"
)

_OTHER_FORMS: tuple[tuple[str, Category], ...] = (
    (
        r"my (?:(?:all-time|new|least|current|absolute) )?(?:favorite|preferred|go-to) |.{2,60} (?:is|are) (?:now )?my (?:\S+ )?favorite\b(?<!^that is my favorite)",
        "preference",
    ),
    (
        r"my (?:new |full |first |last |legal |current |home |work )?(?:name|nickname|pronouns|birthday|age|e-?mail(?: address)?|phone(?: number)?|number|address|time ?zone|job(?: title)?|title|role|employer|occupation|home(?:town)?|(?:native|first) language|mother tongue) (?:is|are|has changed|changed)\b",
        "identity",
    ),
    (
        rf"(?:my|our) (?:[\w-]+ ){{0,3}}{v.RELATION}\b(?:'s \w+)?,?(?: \w+,?)?? (?!(?:said|says|asked|asks|told|wants?|thinks?|sent|needs?|keeps)\b)(?:is|are|has|have|and i|turn\w+|moved|died|passed|can not|does not|do not|live|love|work|[a-z]+s)\b",
        "detail",
    ),
    (
        r"(?:my|our) (?:[\w-]+ ){0,2}(?:hobby|hobbies|goal|dream|budget|diet|major|car|bike|boat|laptop|phone|editor|stack|os|size|blood type|commute|salary|rent|mortgage|doctor|vet|dentist|landlord|anniversary|skin|hair|house|flat|apartment|office|background|degree) (?:is|are|runs|has|uses)\b(?! (?:not )?(?:\w+ing|broken|slow|dead)\b)",
        "detail",
    ),
    (
        rf"(?!{v.POINTER}\b).{{3,60}} (?:(?:makes?|gives?) me (?:feel )?(?:sick|anxious|nauseous|ill|dizzy|uncomfortable|hives|a rash|headaches|migraines|happy)|(?:is|are) (?:not (?:my thing|for me|my cup of tea)|(?:important|essential) (?:to|for) me|a (?:must|deal-?breaker) for me|my (?:passion|hobby|thing))|(?:annoys?|bores?|scares?|terrif(?:y|ies)|bothers?) me|do(?:es)? not (?:agree with|appeal to|interest|work for) me)\b",
        "preference",
    ),
    (
        rf"(?:as|being) an? (?:[\w-]+ ){{0,3}}(?:{v.TRAIT}|{v.ROLE})\b|as someone (?:who|with) ",
        "identity",
    ),
    (
        rf"(?:[\w-]+ ){{0,2}}(?:{v.TRAIT}|{v.ROLE}) here$|(?:{v.DIET}|left-?handed|keto)(?: now)?$|(?:he|she|they)/(?:him|her|them)\b|(?:the )?name is \w+$|(?:based|living) in \w|(?:name|location|pronouns|age|job|diet): \w",
        "identity",
    ),
    (
        rf"(?:not an?|big|huge) (?:\w+ )?fan\b|(?:{v.DISLIKES}|love|prefer) (?!{v.POINTER}\b|is\b|the\b)\w",
        "preference",
    ),
    (r"(?:moved|relocated) to \w", "detail"),
    (
        r"allergic to \w|(?:\w+ ){1,2}(?:allergy|intolerant)(?: here)?$|allergies: \w|(?:type [12] )?(?:diabetic|c(?:o)?eliac|asthmatic)(?: here)?$|\d+ (?:weeks|months) pregnant",
        "safety",
    ),
)
_OTHER_RULES = tuple(
    (re.compile(_LEAD + f"(?:{pattern})"), category) for pattern, category in _OTHER_FORMS
)
_OWN_HEALTH = re.compile(
    rf"{_LEAD}(?:i (?:also )?(?:am (?!\w+ing (?!from|with))|was diagnosed|have |suffer|take|need (?!to|an? (?!wheel)|help|info|some)|use|carry|get|got diagnosed|can not|must|live with)"
    rf"|(?:my|(?:due to|because of|with) my) (?:\w+ ){{0,2}}{v.HEALTH}|as an? |as someone )"
)
_ABOUT_A_TOPIC = re.compile(
    r"\b(?:questions?|essay|paper|article|curious|about|presentation|exam|patients?|dataset|not sure)\b"
)
_EVENT = re.compile(
    rf"{_LEAD}(?:(?:on|next|this|in) [\w ]{{3,20}},? )?(?:(?:i|we) (?!(?:{v.TALK}|{v.PAST}|would|can|could|should|might|have {v.PAST})\b(?<!start))"
    r"(?!am (?:wondering|looking|asking|trying|thinking|feeling|not sure|so|tired|bored))"
    r"|(?:my|our) [\w' -]{2,40} (?:is|are|starts?|ends?|arrives?|leaves?|lands?|expires?)\b"
    r"|(?:flying|heading|leaving|travell?ing|off) (?:to|for) )"
)
_NAME = re.compile(
    r"\b(?:I'?m|I am) ([A-Z][a-z]+(?: [A-Z][a-z]+)?)(?:$|[,.!]| (?:and|from|by the|btw)\b)"
)
_NOT_A_NAME = re.compile(
    rf"{v.TRAIT}|sorry|fine|good|ok|okay|back|here|done|ready|sure|\w+(?:ing|[^r]ed)|tired|bored|lost|not .*"
)


def categorize(clause: str, original: str) -> Category | None:
    if _INSTRUCTION.match(clause):
        return "instruction"
    category = _by_form(clause) or ("identity" if introduced_name(original) else None)
    if _CANNOT_TAKE.match(clause) and category:
        return "safety"
    if _HEALTH.search(clause) and not _ABOUT_A_TOPIC.search(clause):
        return "safety" if category or _OWN_HEALTH.match(clause) else None
    return category


def is_own_event(clause: str) -> bool:
    """Whether a clause that names a coming day tells of the speaker's plans for it."""
    return _EVENT.match(clause) is not None


def introduced_name(original: str) -> str | None:
    """The name in "I'm Ana". Only its capital tells it from "I'm hungry"."""
    found = _NAME.search(original)
    return found[1].lower() if found and not _NOT_A_NAME.fullmatch(found[1].lower()) else None


def _by_form(clause: str) -> Category | None:
    if (own := _SELF.match(clause)) and (own[1] == "i" or _WE_VERB.match(own[2])):
        return next((kind for rule, kind in _PREDICATE_RULES if rule.match(own[2])), None)
    return next((kind for rule, kind in _OTHER_RULES if rule.match(clause)), None)
