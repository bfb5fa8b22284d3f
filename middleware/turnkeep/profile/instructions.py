"""Telling a standing instruction from a request that ends with its answer."""

from turnkeep.profile import vocabulary as v
from turnkeep.profile.wording import Rule, any_of

_REPLY_VERB = any_of(
    """answer reply respond write use give(?!_up) keep be include add show explain format speak talk
    address call refer put start end ask suggest recommend mention send provide cite avoid skip
    assume make apologi[sz]e say tell list convert correct remind check stick default sign offer
    bring sugarcoat leave drop quote round spell treat warn flag point prefer go get cut wrap
    remember"""
)
_REPLIES = "(?:answers|replies|responses|explanations|messages)"
_FROM_NOW_ON = any_of(
    rf"""from_(?:now|here|today)(?:_on(?:wards?)?)?(?=,|$|_(?!to\b|until\b)(?<=on_)) by_default
    (?:going|moving)_forwards? in_(?:the_)?future(?=,|$|_please|_\w+_(?:me|your)) henceforth
    for_all_(?:future|your|my) (?:in|to)_(?:all_(?:of_)?)?(?:your|future|all)_{_REPLIES}
    (?:every|each)_(?:answer|reply|response)
    (?:whenever|every_time|any_?time|when)_you(?!_(?:can|get|have|are)\b)
    (?:whenever|every_time|any_?time|when|if)_i_(?:ask|say|send|paste|share|request)
    unless_i_(?:ask|say|tell|specify) if_you_(?:ever_)?(?:suggest|recommend)
    (?:in|for)_(?:all|any|every)_(?:\w+_){{1,2}}you_(?:write|give|send|suggest)"""
)
_STYLE = any_of(
    """emojis? bullet_points bullets markdown jargon disclaimers em_dashes preambles? small_talk
    spoilers exclamation_marks fluff flattery"""
)
_ADDRESSED = (
    r"(?:(?:can|could|would|will) you |i (?:want|need|would like|would prefer) you (?:to )?"
    r"|you (?:should|must) |(?:make sure|be sure|remember) (?:to|you) )?(?:please )?"
)
_NOT_AN_ORDER = any_of(
    rf"""mind again ever have has been the an? in on at is so too good nice happy great thought
    {v.PAST} \w+ing(?<!bring) \w+[^s]s"""
)
_EVERY_TIME = "(?:always|never|(?:do not|only|never) ever)"
_INSTRUCTION = Rule(
    rf"{_ADDRESSED}(?:{_EVERY_TIME} {_REPLY_VERB}\b"
    r"|(?:stop|quit) (?:using|adding|saying|calling|apologi[sz]ing|suggesting|asking|being"
    r"|giving|ending|telling|starting|putting|recommending|repeating|explaining"
    r"|(?:answering|replying|responding|writing|speaking|talking)(?= (?:to me )?(?:in|like) ))\b"
    rf"|do not {_REPLY_VERB} .{{2,80}} (?:any ?more|any longer)$"
    r"|do not (?:bring up|sugarcoat|lecture|patroni[sz]e|talk down|morali[sz]e|\w.{0,30} with me$)"
    r"|you do not (?:need|have) to (?:keep \w+ing|explain|apologi[sz]e|remind|warn)"
    r"(?! (?:it|th[ia]))"
    rf"|(?:do not )?{_REPLY_VERB} .{{3,80}}(?:, (?:always|ever)$| even (?:if|when) i )"
    rf"|(?:keep|make) (?:your |all |the )*{_REPLIES} "
    rf"|(?:no(?: more)?|do not use|avoid) {_STYLE}(?: ever| with me| anymore)?$"
    r"|(?:do not|you can) call me |(?:call me|address me as|refer to me as) (?!an? |at |back|when"
    r"|if |on |in |later|tomorrow|crazy|old)"
    r"|(?:only )?(?:(?:speak|talk|write) (?:to|with) me|answer me|reply|respond) (?:only )?"
    rf"in {v.LANGUAGE}(?:$| until| this week))"
    rf"|(?=.*\b{_FROM_NOW_ON}\b)"
    r"(?:.*(?:, |\bplease |\byou |\bon |forward |future |\bask for (?:\w+ ){1,3}))?"
    rf"(?:do not |always |never |only |no )?(?:{_REPLY_VERB}|{_STYLE})\b"
    rf"|i (?:prefer|like|want|hate|do not (?:like|want)) (?:\S+ ){{0,3}}(?:{_REPLIES}|{_STYLE})\b"
    r"|i (?:hate|do not like|like|prefer) (?:it )?when you "
    r"|i would (?:appreciate|prefer|rather) (?:it )?(?:if )?you "
    rf"(?:always|never|stopped|(?:did not use|avoided|skipped) {_STYLE})\b"
)
_OPENS_WITH_SCOPE = Rule(rf"{_FROM_NOW_ON}\b")
_ANY_ORDER = Rule(rf"{_ADDRESSED}{_EVERY_TIME} (?!{_NOT_AN_ORDER}\b)[a-z-]+ \w")


def is_instruction(clause: str, *, opens_sentence: bool) -> bool:
    """Later in a sentence, "always" may belong to an earlier subject, so fewer verbs count."""
    return bool(_INSTRUCTION.match(clause) or (opens_sentence and _ANY_ORDER.match(clause)))


def is_scoped_instruction(sentence: str) -> bool:
    """Whether a plain sentence opens with when it applies, and so must be kept in one piece."""
    return _OPENS_WITH_SCOPE.match(sentence) is not None and is_instruction(
        sentence, opens_sentence=True
    )
